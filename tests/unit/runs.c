// SPDX-License-Identifier: GPL-2.0-or-later
#include "epoch/runs.h"

#include "support/random.h"
#include "support/unit.h"

#define PAGE RRCTL_PAGE_SIZE
#define PAGES 200
#define ABSENT UINT64_MAX

static struct rrctl_error error;

static uint64_t look_up(struct rrctl_runs runs, uint64_t position)
{
	const struct rrctl_run *run = rrctl_runs_from(runs, position);

	return run && run->start <= position ? rrctl_run_ref(run, position) : ABSENT;
}

TEST(pages_added_in_any_order_are_found)
{
	uint64_t seed = 1;

	for (int round = 0; round < 50; round++) {
		struct rrctl_buffer table __cleanup_buffer = {};
		uint64_t model[PAGES];

		memset(model, 0xff, sizeof(model));
		for (int i = 0; i < PAGES; i++) {
			uint64_t page = random_below(&seed, PAGES);

			if (model[page] != ABSENT)
				continue;
			model[page] = random_below(&seed, 3) ? RRCTL_PAGE_REF(100, page) : 0;
			assert_false(rrctl_runs_add(&table, page * PAGE, model[page], &error));
		}
		assert_true(rrctl_runs_are_valid(rrctl_runs_of(&table), PAGES * PAGE, 1000));
		for (uint64_t page = 0; page < PAGES; page++)
			assert_int_equal(look_up(rrctl_runs_of(&table), page * PAGE), model[page]);
	}
}

TEST(neighbours_merge_but_not_across_chunks)
{
	struct rrctl_buffer stored __cleanup_buffer = {}, zero __cleanup_buffer = {};

	for (uint64_t page = 0; page <= RRCTL_CHUNK_PAGES_MAX; page++) {
		assert_false(
			rrctl_runs_add(&stored, page * PAGE, RRCTL_PAGE_REF(100, page), &error));
		assert_false(rrctl_runs_add(&zero, page * PAGE, 0, &error));
	}
	assert_int_equal(rrctl_runs_of(&stored).count, 2);
	assert_int_equal(rrctl_runs_of(&zero).count, 1);
}

static bool may_follow(struct rrctl_run run)
{
	struct rrctl_run runs[] = { { 0, 0, 2 }, run };

	return rrctl_runs_are_valid((struct rrctl_runs){ runs, 2 }, 10 * PAGE, 100);
}

TEST(bad_tables_are_refused)
{
	assert_true(may_follow((struct rrctl_run){ 2 * PAGE, RRCTL_PAGE_REF(99, 56), 8 }));
	assert_false(may_follow((struct rrctl_run){ 2 * PAGE, RRCTL_PAGE_REF(99, 57), 8 }));
	assert_false(may_follow((struct rrctl_run){ 2 * PAGE, RRCTL_PAGE_REF(100, 0), 1 }));
	assert_false(may_follow((struct rrctl_run){ PAGE, 0, 1 }));
	assert_false(may_follow((struct rrctl_run){ 2 * PAGE + 1, 0, 1 }));
	assert_false(may_follow((struct rrctl_run){ 2 * PAGE, 0, 0 }));
	assert_false(may_follow((struct rrctl_run){ 2 * PAGE, 0, 9 }));
	assert_false(may_follow((struct rrctl_run){ 2 * PAGE, 0, BIT(52) }));
	assert_false(may_follow((struct rrctl_run){ 11 * PAGE, 0, 1 }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pages_added_in_any_order_are_found),
		cmocka_unit_test(neighbours_merge_but_not_across_chunks),
		cmocka_unit_test(bad_tables_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
