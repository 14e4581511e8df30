/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The heap of --heap-check, as the preloaded allocator makes it and as rrctl finds it in a checkpoint.
 *
 * It is made of regions, each of whole units and with a head. A region holds one large block, or is
 * a single unit of equal slots:
 *
 *   live slot   | the block | tail | unused | guard |
 *   freed slot  | poison       | as it was  | guard |
 *
 * Tail, poison and guard are all canaries. A guard also lies before the next slot. Sizes and states
 * are in the head, out of an overflow's way.
 *
 * A checkpoint may catch the allocator at any instruction. So it writes canaries first, and then the
 * one word that says that they are there.
 */
#ifndef RRCTL_CANARY_LAYOUT_H
#define RRCTL_CANARY_LAYOUT_H

#include "util/base.h"

/* Above AddressSanitizer's shadow, and below where the kernel puts anything by itself. */
#define RRCTL_HEAP_START 0x300000000000ULL
#define RRCTL_HEAP_BYTES BIT(42)
#define RRCTL_UNIT_BYTES BIT(18)
#define RRCTL_HEAP_PAGE 4096ULL
#define RRCTL_REGION_SEAL 0x7061656863727201ULL

/* Text never has it, and as a pointer it faults. */
#define RRCTL_CANARY 0xf9
#define RRCTL_CANARY_WORD (RRCTL_CANARY * 0x0101010101010101ULL)
#define RRCTL_GUARD_BYTES 8
#define RRCTL_TAIL_BYTES 16
#define RRCTL_POISON_BYTES 128 /* also a large block's guard and tail */

#define RRCTL_SLOT_MIN 16
#define RRCTL_SLOT_MAX 32768
/* The last page stays empty, so that an overflow does not reach the next head at once. */
#define RRCTL_SLOTS_END (RRCTL_UNIT_BYTES - RRCTL_HEAP_PAGE)
/* A slot's state is 0 until its first use. Then it is the block's size plus one, and this bit. */
#define RRCTL_SLOT_FREED 0x8000

enum rrctl_region_use {
	RRCTL_REGION_IDLE,
	RRCTL_REGION_SLOTS,
	RRCTL_REGION_LIVE,
	RRCTL_REGION_FREED,
};

struct rrctl_region {
	uint64_t seal; /* RRCTL_REGION_SEAL, exclusive-or its address */
	uint32_t units;
	uint32_t use; /* enum rrctl_region_use */

	uint64_t offset; /* of a large block */
	uint64_t size;

	uint32_t
		slot_bytes; /* slot N begins at N times this; the first few make way for the head */
	uint32_t first_slot;
	uint32_t end_slot; /* of those that have their guards */

	/* The allocator's own. */
	uint32_t nr_spare;
	uint64_t dirty_bytes; /* beyond which all is zero */
	struct rrctl_region *next, **link;
	uint64_t spare[RRCTL_UNIT_BYTES / RRCTL_SLOT_MIN / 64];

	uint16_t states[];
};

static inline uint64_t rrctl_canary_load(const unsigned char *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return word ^ RRCTL_CANARY_WORD;
}

/* A tail is two words, which overlap each other and the guard where there is no more room. */
static inline size_t rrctl_tail_second(size_t slot_bytes, size_t size)
{
	return min_u64(size + RRCTL_TAIL_BYTES / 2, slot_bytes - RRCTL_GUARD_BYTES);
}

static inline bool rrctl_live_slot_is_intact(const unsigned char *slot, size_t slot_bytes,
					     size_t size)
{
	return !rrctl_canary_load(slot - RRCTL_GUARD_BYTES) && !rrctl_canary_load(slot + size) &&
	       !rrctl_canary_load(slot + rrctl_tail_second(slot_bytes, size)) &&
	       !rrctl_canary_load(slot + slot_bytes - RRCTL_GUARD_BYTES);
}

#endif /* RRCTL_CANARY_LAYOUT_H */
