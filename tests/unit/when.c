// SPDX-License-Identifier: GPL-2.0-or-later
#include "when.h"

#include "support/random.h"
#include "support/unit.h"
#include "units.h"

static void assert_when(const char *text, enum rrctl_when_kind kind, uint64_t value)
{
	struct rrctl_when when;

	if (!parse_when(text, &when))
		fail_msg("'%s' is refused", text);
	assert_int_equal(when.kind, kind);
	assert_int_equal(when.value, value);
}

TEST(each_form_is_told_from_the_others)
{
	struct rrctl_when when;

	assert_when("start", RRCTL_WHEN_START, 0);
	assert_when("end", RRCTL_WHEN_END, 0);
	assert_when("crash", RRCTL_WHEN_CRASH, 0);
	assert_when("2025", RRCTL_WHEN_EVENT, 2025);
	assert_when("1min1.5s", RRCTL_WHEN_ELAPSED, 61500000000);
	assert_when("1970-01-02 00:00:01.25 UTC", RRCTL_WHEN_UTC, 86401250000000);
	assert_when("1970-01-01t00:00:00.0000000019+00:00", RRCTL_WHEN_UTC, 1);
	assert_true(parse_when("mark:end: 5s", &when));
	assert_int_equal(when.kind, RRCTL_WHEN_MARK);
	assert_string_equal(when.label, "end: 5s");
}

TEST(what_info_prints_is_read_back)
{
	uint64_t seed = 1;

	for (int i = 0; i < 1000; i++) {
		uint64_t ns = random_below(&seed, BIT(52)) * 1000;

		assert_when(format_utc(ns, true).text, RRCTL_WHEN_UTC, ns);
	}
}

TEST(a_time_that_could_be_misread_is_refused)
{
	static const char *const texts[] = {
		"",
		"1.5",
		"-1",
		"mark",
		"2025-01-31",
		"2025-01-31T12:00:00",
		"2025-01-31T12:00:00+01:00",
		"2025-02-30T12:00:00Z",
		"1969-12-31T23:59:59Z",
		"9999-01-01T00:00:00Z",
		"2025-01-31T12:00:00.Z",
	};
	struct rrctl_when when;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		if (parse_when(texts[i], &when))
			fail_msg("'%s' is accepted", texts[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_form_is_told_from_the_others),
		cmocka_unit_test(what_info_prints_is_read_back),
		cmocka_unit_test(a_time_that_could_be_misread_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
