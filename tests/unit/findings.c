// SPDX-License-Identifier: GPL-2.0-or-later
#include "control/findings.h"

#include <string.h>

#include "support/random.h"
#include "support/unit.h"

#define TEXT(...) rrctl_finding_describe(&(struct rrctl_finding){ __VA_ARGS__ }).text

TEST(a_finding_is_told_with_its_fields)
{
	assert_string_equal(TEXT(RRCTL_FOUND_WRITTEN, 3, 1, 0, "/log$b"),
			    "1 byte written to descriptor 3 (/log$b)");
	assert_string_equal(TEXT(RRCTL_FOUND_SENT, -1, 20, 0, ""),
			    "20 bytes sent to other descriptors");
	assert_string_equal(TEXT(RRCTL_FOUND_CALL, 87, 0, 2, ""),
			    "whatever it did by calling unlink, and 2 more like it");
}

TEST(every_kind_has_a_name_and_a_text_that_fits)
{
	uint64_t seed = 1;

	for (uint32_t kind = 0; kind <= RRCTL_OBSTACLE_MIDWAY + 1; kind++) {
		bool is_known = kind <= RRCTL_FOUND_SHARED_FILE ||
				(kind >= RRCTL_OBSTACLE_FIRST && kind <= RRCTL_OBSTACLE_MIDWAY);
		struct rrctl_finding finding = { kind, random_next(&seed), random_next(&seed),
						 UINT64_MAX, "" };
		struct rrctl_finding_text result;

		memset(finding.name, 'n', sizeof(finding.name));
		result = rrctl_finding_describe(&finding);
		assert_int_equal(is_known, !!strcmp(rrctl_finding_kind_name(&finding), "unknown"));
		assert_non_null(strstr(result.text, "more like it"));
		assert_null(strchr(result.text, '$'));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_finding_is_told_with_its_fields),
		cmocka_unit_test(every_kind_has_a_name_and_a_text_that_fits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
