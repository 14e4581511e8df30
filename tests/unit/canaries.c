// SPDX-License-Identifier: GPL-2.0-or-later
/* canaries.c - damages regions of random slots, and holds the findings to what was done. */
#include "canary/check.h"

#include "support/random.h"
#include "support/unit.h"

#define ADDR RRCTL_HEAP_START
#define SLOTS 12
#define ROUNDS 3000

static const size_t slot_sizes[] = { 16, 32, 48, 64, 80, 128, 160, 1024, 8192 };

static size_t size_of(const struct rrctl_region *region, size_t index)
{
	return (region->states[index] & ~RRCTL_SLOT_FREED) - 1;
}

static unsigned char *start_of(struct rrctl_region *region, size_t index)
{
	return (unsigned char *)region + index * region->slot_bytes;
}

/* Whatever is no canary is zero. Returns the index of one slot, which is as @freed says. */
static size_t fill(struct rrctl_region *region, uint64_t *seed, bool freed)
{
	size_t bytes = slot_sizes[random_below(seed, ARRAY_SIZE(slot_sizes))];
	size_t first = RRCTL_HEAP_PAGE / bytes + 1, chosen = first + random_below(seed, SLOTS);

	memset(region, 0, (first + SLOTS) * bytes);
	*region = (struct rrctl_region){ RRCTL_REGION_SEAL ^ ADDR, 1,	  RRCTL_REGION_SLOTS,
					 .slot_bytes = bytes,	   first, first + SLOTS };
	for (size_t i = first; i <= first + SLOTS; i++)
		memset(start_of(region, i) - RRCTL_GUARD_BYTES, RRCTL_CANARY, RRCTL_GUARD_BYTES);
	for (size_t i = first; i < first + SLOTS; i++) {
		size_t size = random_below(seed, bytes - RRCTL_GUARD_BYTES + 1);

		region->states[i] = size + 1;
		if (i == chosen ? freed : !random_below(seed, 3)) {
			region->states[i] |= RRCTL_SLOT_FREED;
			memset(start_of(region, i), RRCTL_CANARY,
			       min_u64(bytes, RRCTL_POISON_BYTES));
		} else {
			memset(start_of(region, i) + size, RRCTL_CANARY,
			       min_u64(bytes - size, RRCTL_TAIL_BYTES));
		}
	}
	return chosen;
}

static struct rrctl_damages find_all(const struct rrctl_region *region)
{
	struct rrctl_damages damages = {};
	struct rrctl_damage damage;

	for (size_t index = 0; rrctl_slots_next_damage(region, &index, &damage);)
		rrctl_damages_add(&damages, &damage);
	return damages;
}

/* Writes @count bytes at @offset from the block, which must be the one finding. */
static void assert_found(struct rrctl_region *region, size_t index, long offset, size_t count,
			 enum rrctl_damage_kind kind)
{
	uint64_t block = ADDR + index * region->slot_bytes;
	struct rrctl_damages damages = find_all(region);

	assert_true(rrctl_region_is_valid(region, ADDR));
	assert_int_equal(damages.count, 0);
	memset(start_of(region, index) + offset, 'x', count);
	damages = find_all(region);
	assert_int_equal(damages.count, 1);
	assert_int_equal(damages.list[0].kind, kind);
	assert_int_equal(damages.list[0].addr, block + offset);
	assert_int_equal(damages.list[0].block, block);
	assert_int_equal(damages.list[0].size, size_of(region, index));
}

TEST(an_overflow_of_any_length_is_one_finding_at_its_first_byte)
{
	struct rrctl_region *region __cleanup_free = malloc(RRCTL_UNIT_BYTES);
	uint64_t seed = 1;

	for (int i = 0; i < ROUNDS; i++) {
		size_t index = fill(region, &seed, false);
		size_t count = 1 + random_below(&seed, i % 2 ? 20 : 4 * region->slot_bytes);

		assert_found(region, index, size_of(region, index), count, RRCTL_DAMAGE_OVERFLOW);
	}
}

TEST(an_underflow_within_the_guard_names_the_block_above)
{
	struct rrctl_region *region __cleanup_free = malloc(RRCTL_UNIT_BYTES);
	uint64_t seed = 2;

	for (int i = 0; i < ROUNDS; i++) {
		size_t index = fill(region, &seed, false);
		long count = 1 + random_below(&seed, RRCTL_GUARD_BYTES - 1);

		assert_found(region, index, -count, count, RRCTL_DAMAGE_UNDERFLOW);
	}
}

TEST(every_byte_of_poison_is_watched)
{
	struct rrctl_region *region __cleanup_free = malloc(RRCTL_UNIT_BYTES);
	uint64_t seed = 3;

	for (int i = 0; i < ROUNDS; i++) {
		size_t index = fill(region, &seed, true);
		size_t bytes = min_u64(region->slot_bytes - RRCTL_GUARD_BYTES, RRCTL_POISON_BYTES);

		assert_found(region, index, random_below(&seed, bytes), 1,
			     RRCTL_DAMAGE_USE_AFTER_FREE);
	}
}

/* A head is the recorded program's to write. AddressSanitizer watches the reads. */
TEST(a_wrecked_head_leads_nowhere_outside_its_region)
{
	struct rrctl_region *region __cleanup_free = calloc(1, RRCTL_UNIT_BYTES);
	uint64_t seed = 4;
	int valid = 0;

	for (int i = 0; i < ROUNDS; i++) {
		struct rrctl_damages damages = {};

		fill(region, &seed, false);
		random_fill(&seed, &region->states[region->first_slot], SLOTS);
		random_fill(&seed, (char *)&region->slot_bytes + random_below(&seed, 12), 1);
		if (rrctl_region_is_valid(region, ADDR)) {
			damages = find_all(region);
			valid++;
		}
		for (size_t j = 0; j < damages.count; j++)
			assert_in_range(damages.list[j].addr, ADDR, ADDR + RRCTL_UNIT_BYTES - 1);
	}
	assert_in_range(valid, 1, ROUNDS - 1);
}

TEST(a_label_reads_back)
{
	struct rrctl_damage damage = { RRCTL_DAMAGE_USE_AFTER_FREE, 0x1a, 0x10, 24 }, again;
	char label[RRCTL_DAMAGE_LABEL_SIZE];

	rrctl_damage_label(&damage, label);
	assert_string_equal(label, "heap-check: use-after-free addr=0x1a block=0x10 size=24");
	assert_true(rrctl_damage_parse(label, &again));
	assert_true(again.kind == damage.kind && again.addr == 0x1a && again.block == 0x10);
	assert_int_equal(again.size, 24);
	assert_false(rrctl_damage_parse("heap-check: leak addr=0x1 block=0x1 size=1", &again));
	assert_false(rrctl_damage_parse(RRCTL_UNCHECKED_PREFIX "overflow", &again));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_overflow_of_any_length_is_one_finding_at_its_first_byte),
		cmocka_unit_test(an_underflow_within_the_guard_names_the_block_above),
		cmocka_unit_test(every_byte_of_poison_is_watched),
		cmocka_unit_test(a_wrecked_head_leads_nowhere_outside_its_region),
		cmocka_unit_test(a_label_reads_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
