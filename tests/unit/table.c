// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/table.h"

#include "support/random.h"
#include "support/unit.h"

#define KEYS 200

TEST(it_holds_what_an_array_would)
{
	struct rrctl_table table = {};
	uint64_t seed = 1, keys[KEYS];
	struct rrctl_error error;
	bool present[KEYS] = {};

	random_fill(&seed, keys, sizeof(keys));
	keys[0] = 0;
	for (int round = 0; round < 5000; round++) {
		size_t index = random_below(&seed, KEYS), expected = 0, seen = 0;
		const bool *value;

		if (present[index])
			rrctl_table_remove(&table, keys[index]);
		else
			assert_false(rrctl_table_add(&table, keys[index], &present[index], &error));
		present[index] = !present[index];
		for (size_t i = 0; i < KEYS; i++) {
			assert_ptr_equal(rrctl_table_get(&table, keys[i]),
					 present[i] ? &present[i] : NULL);
			expected += present[i];
		}
		rrctl_for_each_value(value, &table)
			seen += *value;
		assert_int_equal(seen, expected);
		assert_int_equal(table.count, expected);
	}
	rrctl_table_deinit(&table, NULL);
}

TEST(a_failed_allocation_is_an_error)
{
	struct rrctl_table table = {};
	struct rrctl_error error;

	rrctl_table_remove(&table, 1);
	assert_int_equal(rrctl_table_add(&table, 1, NULL, &error), -1);
	assert_contains(error.message, "out of memory");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_holds_what_an_array_would),
		cmocka_unit_test(a_failed_allocation_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
