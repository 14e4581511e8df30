// SPDX-License-Identifier: GPL-2.0-or-later
/* The shadow against a plain model, and the heap and the call stacks that diagnose keeps. */
#include "diagnose/pass.h"
#include "support/random.h"
#include "support/unit.h"

#define BASE 0x7f0000000000ULL
#define GRANULES (5 * RRCTL_SHEET_BYTES / RRCTL_GRANULE)
#define __cleanup_heap __cleanup(rrctl_heap_clear)

static struct rrctl_error error;

static bool model_allows(const uint8_t *model, uint64_t offset)
{
	uint8_t shade = model[offset / RRCTL_GRANULE];

	return shade == RRCTL_SHADE_UNKNOWN ||
	       (shade <= RRCTL_SHADE_LIVE && offset % RRCTL_GRANULE < shade);
}

TEST(the_shadow_agrees_with_an_array)
{
	struct rrctl_shadow shadow __cleanup(rrctl_shadow_deinit) = {};
	static uint8_t model[GRANULES];
	uint64_t seed = 1;

	for (int round = 0; round < 3000; round++) {
		uint64_t start = random_below(&seed, GRANULES), allowed = 0;
		uint64_t count =
			min_u64(random_below(&seed, round % 8 ? 6 : GRANULES), GRANULES - start);
		uint8_t shade = random_below(&seed, count > 1 ? 4 : RRCTL_NR_SHADES);

		shade += count > 1 && shade ? RRCTL_SHADE_LIVE - 1 : 0;
		memset(model + start, shade, count);
		start *= RRCTL_GRANULE;
		assert_false(rrctl_shadow_paint(&shadow, BASE + start,
						BASE + start + count * RRCTL_GRANULE, shade,
						&error));
		start -= random_below(&seed, min_u64(start, 40) + 1);
		count = min_u64(random_below(&seed, round % 5 ? 64 : 2 * RRCTL_SHEET_BYTES),
				GRANULES * RRCTL_GRANULE - start);
		while (allowed < count && model_allows(model, start + allowed))
			allowed++;
		assert_int_equal(rrctl_shadow_allowed(&shadow, BASE + start, count), allowed);
	}
	assert_false(rrctl_shadow_paint(&shadow, 0, BASE * 2, RRCTL_SHADE_UNKNOWN, &error));
	assert_int_equal(shadow.sheets.count, 0);
	assert_int_equal(rrctl_shadow_allowed(&shadow, -8, UINT64_MAX), UINT64_MAX);
}

static void allocate(struct rrctl_heap *heap, uint64_t addr, uint64_t size)
{
	assert_false(rrctl_heap_add(
		heap, &(struct rrctl_block){ addr, size, .allocation.tid = 1, .is_glibc = true }));
}

static void release(struct rrctl_heap *heap, uint64_t addr)
{
	assert_int_equal(rrctl_heap_judge(heap, addr), RRCTL_RELEASE_FINE);
	assert_false(rrctl_heap_release(heap, addr, (struct rrctl_deed){ .tid = 1 }));
}

/* Chunks are laid out anew over old ones, as after a merger. */
TEST(a_live_block_is_allowed_and_its_edges_are_not)
{
	struct rrctl_heap heap __cleanup_heap = { .error = &error, .is_whole = true };
	uint64_t seed = 2;

	for (int round = 0; round < 50; round++) {
		uint64_t addrs[40], sizes[40], next = BASE + 16;

		for (size_t i = 0; i < ARRAY_SIZE(addrs); i++) {
			addrs[i] = next;
			sizes[i] = random_below(&seed, 200);
			next += max_u64(ALIGN_UP(sizes[i] + 8, 16), 32);
		}
		for (size_t i = 0; i < ARRAY_SIZE(addrs); i++)
			allocate(&heap, addrs[i * 7 % 40], sizes[i * 7 % 40]);
		for (size_t i = 0; i < ARRAY_SIZE(addrs); i++) {
			uint64_t addr = addrs[i], size = sizes[i];

			assert_int_equal(rrctl_shadow_allowed(&heap.shadow, addr, size + 1), size);
			assert_int_equal(rrctl_shadow_allowed(&heap.shadow, addr - 1, 1), 0);
			assert_int_equal(rrctl_heap_blame(&heap, addr + size, addr)->addr, addr);
			assert_int_equal(rrctl_heap_judge(&heap, addr + 8), RRCTL_RELEASE_INVALID);
			release(&heap, addr);
			assert_int_equal(rrctl_shadow_allowed(&heap.shadow, addr + size / 2, 1), 0);
			assert_int_equal(rrctl_heap_blame(&heap, addr + size / 2, 0)->addr, addr);
			assert_int_equal(rrctl_heap_judge(&heap, addr), RRCTL_RELEASE_AGAIN);
		}
	}
}

TEST(in_mid_run_an_unknown_block_may_be_freed_once)
{
	struct rrctl_heap heap __cleanup_heap = { .error = &error };

	allocate(&heap, BASE + 16, 24);
	assert_int_equal(rrctl_shadow_allowed(&heap.shadow, BASE + 48, 24), 24);
	release(&heap, BASE + 48);
	assert_int_equal(rrctl_heap_judge(&heap, BASE + 48), RRCTL_RELEASE_AGAIN);
	assert_int_equal(rrctl_heap_judge(&heap, BASE + 81), RRCTL_RELEASE_INVALID);
}

TEST(a_forged_block_is_left_out)
{
	struct rrctl_heap heap __cleanup_heap = { .error = &error, .is_whole = true };

	allocate(&heap, BASE, UINT64_MAX - 8);
	allocate(&heap, -16, 100);
	assert_int_equal(heap.blocks.count, 0);
	assert_false(heap.is_whole);
}

static void assert_stack(struct rrctl_buffer *calls, const uint64_t *expected, size_t size)
{
	struct rrctl_depot depot __cleanup(rrctl_depot_deinit) = {};
	struct rrctl_buffer addrs __cleanup_buffer = {};
	uint32_t stack, again;

	for (size_t i = 0; i < rrctl_buffer_count(calls, struct rrctl_call); i++)
		((struct rrctl_call *)calls->data)[i].stack = 0;
	assert_false(rrctl_calls_keep(calls, expected[0], &depot, &stack, &error));
	assert_false(rrctl_calls_keep(calls, expected[0], &depot, &again, &error));
	assert_int_equal(stack, again);
	assert_false(rrctl_depot_list(&depot, stack, &addrs, &error));
	assert_int_equal(addrs.size, size);
	assert_memory_equal(addrs.data, expected, size);
}

#define ASSERT_STACK(calls, ...) \
	assert_stack(calls, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

TEST(calls_end_by_the_stack_pointer_and_tail_calls_do_not_pile_up)
{
	struct rrctl_buffer calls __cleanup_buffer = {};

	assert_false(rrctl_calls_push(&calls, 1, 1000, false, &error));
	assert_false(rrctl_calls_push(&calls, 2, 900, false, &error));
	for (uint64_t site = 10; site < 100; site++)
		assert_false(rrctl_calls_push(&calls, site, 900, true, &error));
	assert_false(rrctl_calls_push(&calls, 3, 880, true, &error));
	ASSERT_STACK(&calls, 7, 99, 12, 11, 10, 2, 1);
	assert_false(rrctl_calls_push(&calls, 4, 900, false, &error));
	ASSERT_STACK(&calls, 7, 4, 1);
	rrctl_calls_unwind(&calls, 1008);
	ASSERT_STACK(&calls, 7);
}

/* Mostly near one heap, so that blocks meet. */
static uint64_t forge_word(uint64_t *seed)
{
	switch (random_below(seed, 8)) {
	case 0:
		return random_next(seed) | BIT(40 + random_below(seed, 24));
	case 1:
		return -random_below(seed, 64);
	case 2:
	case 3:
		return random_below(seed, 100);
	default:
		return BASE + 8 * random_below(seed, 64);
	}
}

TEST(forged_notes_do_no_harm)
{
	static struct rrctl_routine routines[RRCTL_ROUTINE_MEMCHR + 1];
	struct rrctl_diagnosis diagnosis __cleanup(rrctl_diagnosis_deinit) = {};
	struct rrctl_pass pass __cleanup(rrctl_pass_deinit) = {
		.diagnosis = &diagnosis,
		.error = &error,
		.symbols = rrctl_symbols_create(NULL, &error),
		.heap.error = &error,
	};
	struct rrctl_note note = {};
	uint64_t seed = 3;

	pass.running = calloc(1, sizeof(*pass.running));
	pass.running->tid = 1;
	assert_false(rrctl_table_add(&pass.runners, 1, pass.running, &error));
	for (size_t i = 0; i < 3 * ARRAY_SIZE(routines); i++) {
		struct rrctl_probe probe = { i, .size = 1 << i % 6, .kind = i % RRCTL_PROBE_ENTRY,
					     .writes = i % 4 };

		if (i < ARRAY_SIZE(routines)) {
			routines[i] = (struct rrctl_routine){ "routine", i };
			probe = (struct rrctl_probe){ i, .routine = &routines[i],
						      .kind = RRCTL_PROBE_ENTRY,
						      .is_in_libc = i % 2 };
		}
		assert_false(
			rrctl_buffer_append(&pass.probes.probes, &probe, sizeof(probe), &error));
	}
	for (int round = 0; round < 30000; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(note.words); i++)
			note.words[i] = forge_word(&seed);
		if (round % 2 && pass.running->errand.routine)
			note.words[1] = pass.running->errand.sp;
		note.low = forge_word(&seed);
		note.tag = random_below(&seed, 3 * ARRAY_SIZE(routines));
		assert_false(rrctl_pass_read(&pass, &note, 1));
	}
	assert_true(diagnosis.allocations > 10 && (diagnosis.caveats & RRCTL_CAVEAT_TOO_MANY));
	note.tag = 3 * ARRAY_SIZE(routines);
	assert_int_equal(rrctl_pass_read(&pass, &note, 1), -1);
	assert_contains(error.message, "overwritten");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_shadow_agrees_with_an_array),
		cmocka_unit_test(a_live_block_is_allowed_and_its_edges_are_not),
		cmocka_unit_test(in_mid_run_an_unknown_block_may_be_freed_once),
		cmocka_unit_test(a_forged_block_is_left_out),
		cmocka_unit_test(forged_notes_do_no_harm),
		cmocka_unit_test(calls_end_by_the_stack_pointer_and_tail_calls_do_not_pile_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
