// SPDX-License-Identifier: GPL-2.0-or-later
/* merge.c - the output of processes that replay one by one comes out in the recorded order. */
#include "replay/merge.h"
#include "support/random.h"
#include "support/unit.h"

#define __cleanup_merge __cleanup(rrctl_merge_deinit)
#define PIECE_MAX 4096

/* Leads each piece of output. */
struct mark {
	uint64_t time_ns;
	uint64_t serial;
	uint64_t size;
};

struct sink {
	struct mark last;
	uint64_t count;
	char text[16];
};

static struct rrctl_error error;

static int collect(void *context, enum rrctl_stream stream, const void *data, size_t size,
		   struct rrctl_error *failure)
{
	struct sink *sink = context;

	if (stream == RRCTL_STREAM_STDERR)
		return rrctl_fail(failure, "refused");
	strncat(sink->text, data, size);
	return 0;
}

static void put(struct rrctl_merge *merge, uint64_t time_ns, const char *text)
{
	assert_false(
		rrctl_merge_put(merge, time_ns, RRCTL_STREAM_STDOUT, text, strlen(text), &error));
}

TEST(output_is_shown_as_soon_as_nothing_can_precede_it)
{
	struct rrctl_merge merge __cleanup_merge;
	struct sink sink = {};

	rrctl_merge_init(&merge, collect, &sink);
	assert_false(rrctl_merge_begin(&merge, 0, 10, &error));
	put(&merge, 5, "a");
	put(&merge, 15, "c");
	put(&merge, 7, "d");
	put(&merge, 30, "f");
	assert_string_equal(sink.text, "a");
	assert_false(rrctl_merge_begin(&merge, 10, UINT64_MAX, &error));
	put(&merge, 12, "b");
	assert_string_equal(sink.text, "ab");
	put(&merge, 15, "e");
	assert_string_equal(sink.text, "abcde");
	assert_false(rrctl_merge_end(&merge, 29, &error));
	assert_string_equal(sink.text, "abcde");
	assert_false(rrctl_merge_end(&merge, UINT64_MAX, &error));
	assert_string_equal(sink.text, "abcdef");
}

TEST(nothing_is_shown_past_a_piece_that_was_refused)
{
	struct rrctl_merge merge __cleanup_merge;
	struct sink sink = {};

	rrctl_merge_init(&merge, collect, &sink);
	assert_false(rrctl_merge_begin(&merge, 0, 1, &error));
	assert_false(rrctl_merge_put(&merge, 5, RRCTL_STREAM_STDERR, "a", 1, &error));
	assert_false(rrctl_merge_begin(&merge, 1, 2, &error));
	put(&merge, 6, "b");
	assert_int_equal(rrctl_merge_end(&merge, UINT64_MAX, &error), -1);
	assert_false(rrctl_merge_end(&merge, UINT64_MAX, &error));
	assert_string_equal(sink.text, "");
}

static int check_order(void *context, enum rrctl_stream stream, const void *data, size_t size,
		       struct rrctl_error *unused)
{
	struct sink *sink = context;
	struct mark mark;

	(void)unused;
	memcpy(&mark, data, sizeof(mark));
	assert_int_equal(size, mark.size);
	assert_int_equal(stream, RRCTL_STREAM_STDOUT + mark.serial % 2);
	assert_int_equal(((const uint8_t *)data)[size - 1], mark.serial % 256);
	assert_true((compare_u64(mark.time_ns, sink->last.time_ns) ?:
			     compare_u64(mark.serial, sink->last.serial)) > 0);
	sink->last = mark;
	sink->count++;
	return 0;
}

/* Returns whether it needed a file. */
static bool merge_random_tree(uint64_t *seed, uint64_t spread_ns)
{
	struct rrctl_merge merge __cleanup_merge;
	uint64_t start_ns = 0, serial = 0;
	static char bytes[PIECE_MAX];
	struct sink sink = {};

	rrctl_merge_init(&merge, check_order, &sink);
	for (int process = 0; process < 200; process++) {
		uint64_t next_ns = start_ns + random_below(seed, spread_ns);
		struct mark mark = { .time_ns = start_ns };

		assert_false(rrctl_merge_begin(&merge, start_ns, next_ns, &error));
		for (uint64_t left = random_below(seed, 40); left; left--) {
			mark.time_ns += random_below(seed, 50);
			mark.serial = ++serial;
			mark.size = PIECE_MAX - random_below(seed, PIECE_MAX - sizeof(mark));
			memset(bytes, serial % 256, mark.size);
			memcpy(bytes, &mark, sizeof(mark));
			assert_false(rrctl_merge_put(&merge, mark.time_ns,
						     RRCTL_STREAM_STDOUT + serial % 2, bytes,
						     mark.size, &error));
			assert_true(merge.tail.size <= RRCTL_MERGE_MEMORY_BYTES);
		}
		start_ns = next_ns;
	}
	assert_false(rrctl_merge_end(&merge, UINT64_MAX, &error));
	assert_int_equal(sink.count, serial);
	return merge.fd >= 0;
}

TEST(any_tree_comes_out_whole_and_sorted_in_bounded_memory)
{
	uint64_t seed = 1;

	for (uint64_t spread_ns = 1; spread_ns < 200; spread_ns *= 3)
		assert_true(merge_random_tree(&seed, spread_ns));
	for (uint64_t spread_ns = 300; spread_ns < 1000; spread_ns += 100)
		merge_random_tree(&seed, spread_ns);
	assert_false(merge_random_tree(&seed, 100000));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(output_is_shown_as_soon_as_nothing_can_precede_it),
		cmocka_unit_test(nothing_is_shown_past_a_piece_that_was_refused),
		cmocka_unit_test(any_tree_comes_out_whole_and_sorted_in_bounded_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
