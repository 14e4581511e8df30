// SPDX-License-Identifier: GPL-2.0-or-later
#include "trace/profile.h"

#include "support/random.h"
#include "support/unit.h"

#define FUNCTIONS 3
#define DEPTH_MAX 6
#define THREADS 3
/* A stack is known by a number with two bits for each frame. */
#define STACKS (1 << 2 * DEPTH_MAX)

static struct rrctl_function one = { .number = 1 }, two = { .number = 2 }, three = { .number = 3 };
static const struct rrctl_function *const functions[FUNCTIONS] = { &one, &two, &three };
static uint64_t written[STACKS];
static size_t lines, deepest;

static int add_up(void *context __attribute__((__unused__)),
		  const struct rrctl_function *const *stack, size_t depth, uint64_t instructions)
{
	size_t key = 0;

	for (size_t i = 0; i < depth; i++)
		key = (key << 2 | stack[i]->number) % STACKS;
	written[key] += instructions;
	deepest = max_u64(deepest, depth);
	lines++;
	return 0;
}

static void enter(struct rrctl_sink sink, struct rrctl_track *track,
		  const struct rrctl_function *function)
{
	assert_false(sink.enter(sink.context, track,
				&(struct rrctl_frame){ .symbol.function = function }));
	track->depth++;
}

static void leave(struct rrctl_sink sink, struct rrctl_track *track)
{
	track->depth--;
	assert_false(sink.leave(sink.context, track, NULL));
}

/* Returns how many lines it took. */
static size_t run_threads(size_t limit)
{
	struct rrctl_error error;
	struct rrctl_profile profile = { add_up, NULL, limit, .error = &error };
	struct rrctl_sink sink = rrctl_profile_sink(&profile);
	struct rrctl_track tracks[THREADS] = { { .tid = 1 }, { .tid = 2 }, { .tid = 3 } };
	uint64_t seed = 1, keys[THREADS] = {}, expected[STACKS] = {};

	memset(written, 0, sizeof(written));
	lines = 0;
	for (int i = 0; i < 50000 || keys[0] || keys[1] || keys[2]; i++) {
		size_t thread = random_below(&seed, THREADS),
		       function = random_below(&seed, FUNCTIONS);
		struct rrctl_track *track = &tracks[thread];
		uint64_t work = random_below(&seed, 100);

		track->instructions += work;
		expected[keys[thread]] += keys[thread] ? work : 0;
		if (i < 50000 && track->depth < DEPTH_MAX && random_below(&seed, 2)) {
			enter(sink, track, functions[function]);
			keys[thread] = keys[thread] << 2 | functions[function]->number;
		} else if (track->depth) {
			leave(sink, track);
			keys[thread] >>= 2;
		}
		assert_true(profile.children.count <= max_u64(limit, 2 * THREADS * DEPTH_MAX));
	}
	assert_false(rrctl_profile_flush(&profile));
	assert_memory_equal(written, expected, sizeof(expected));
	rrctl_profile_deinit(&profile);
	return lines;
}

TEST(the_sums_are_the_same_however_little_it_may_keep)
{
	size_t merged = run_threads(STACKS);

	assert_true(run_threads(50) > merged);
	assert_true(run_threads(1) > merged);
}

TEST(a_deep_recursion_counts_towards_its_upper_part)
{
	struct rrctl_error error;
	struct rrctl_profile profile = { add_up, NULL, STACKS, .error = &error };
	struct rrctl_sink sink = rrctl_profile_sink(&profile);
	struct rrctl_track track = { .tid = 1 };
	uint64_t sum = 0;

	memset(written, 0, sizeof(written));
	for (int i = 0; i < 3 * RRCTL_PROFILE_DEPTH_MAX; i++, track.instructions++)
		enter(sink, &track, &one);
	while (track.depth)
		leave(sink, &track);
	assert_false(rrctl_profile_flush(&profile));
	for (size_t i = 0; i < STACKS; i++)
		sum += written[i];
	assert_int_equal(sum, 3 * RRCTL_PROFILE_DEPTH_MAX);
	assert_int_equal(deepest, RRCTL_PROFILE_DEPTH_MAX);
	rrctl_profile_deinit(&profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_sums_are_the_same_however_little_it_may_keep),
		cmocka_unit_test(a_deep_recursion_counts_towards_its_upper_part),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
