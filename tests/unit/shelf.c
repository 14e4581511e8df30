// SPDX-License-Identifier: GPL-2.0-or-later
#include "shelf.h"

#include "support/random.h"
#include "support/unit.h"

#define FAILURES 4
#define FILES_MAX 40

static struct shelved make(const char *program, const char *cause, uint64_t time, uint64_t bytes)
{
	struct shelved file = { .modified_ns = time, .bytes = bytes };

	shelf_name(&file, program, cause, time * NS_PER_SECOND, 7);
	return file;
}

TEST(a_name_is_safe_whatever_the_program_calls_itself)
{
	assert_string_equal(make("-../a b\033", "SIGSEGV", 86400, 0).name,
			    "____a_b_.SIGSEGV.19700102T000000.000Z.7.rrctl");
	assert_true(shelf_is_ours(make("", "oom", 0, 0).name));
	assert_false(shelf_is_ours("crash.rrctl"));
	assert_false(shelf_is_ours(".a.oom.19700102T000000.000Z.7.rrctl"));
}

TEST(repeats_go_before_older_files)
{
	struct shelved files[] = { make("a", "oom", 1, 10), make("a", "exit1", 2, 10),
				   make("a", "exit11", 3, 10), make("a", "exit1", 4, 10) };

	assert_int_equal(shelf_choose(files, ARRAY_SIZE(files), 40), 0);
	assert_int_equal(shelf_choose(files, ARRAY_SIZE(files), 25), 2);
	assert_int_equal(files[0].modified_ns, 4);
	assert_int_equal(files[1].modified_ns, 1);
	assert_int_equal(shelf_choose(files, ARRAY_SIZE(files), 0), 3);
}

TEST(a_crash_loop_never_pushes_out_its_first_export)
{
	uint64_t seed = 1;

	for (int round = 0; round < 500; round++) {
		size_t count = FAILURES + random_below(&seed, FILES_MAX - FAILURES), going,
		       kept = 0;
		uint64_t room = 10 * FAILURES + random_below(&seed, 100), bytes = 0;
		struct shelved files[FILES_MAX];

		for (size_t i = 0; i < count; i++) {
			char program[] = { 'a' + (i < FAILURES ? i : random_below(&seed, FAILURES)),
					   0 };

			files[count - 1 - i] = make(program, "oom", i, 1 + random_below(&seed, 10));
		}
		going = shelf_choose(files, count, room);
		for (size_t i = going; i < count; i++) {
			bytes += files[i].bytes;
			kept += files[i].modified_ns < FAILURES;
		}
		assert_int_equal(kept, FAILURES);
		assert_true(bytes <= room && (!going || bytes + files[going - 1].bytes > room));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_is_safe_whatever_the_program_calls_itself),
		cmocka_unit_test(repeats_go_before_older_files),
		cmocka_unit_test(a_crash_loop_never_pushes_out_its_first_export),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
