// SPDX-License-Identifier: GPL-2.0-or-later
/* check.c - finds damaged canaries, and decides which block's doing that was. */
#include "canary/check.h"

#include <inttypes.h>
#include <stdio.h>

#include "canary/poison.h"

static const char *const kind_names[RRCTL_NR_DAMAGE_KINDS] = {
	"overflow", "underflow", "use-after-free", "double-free", "invalid-free",
};

bool rrctl_damages_add(struct rrctl_damages *damages, const struct rrctl_damage *damage)
{
	size_t count = damages->count;

	if (count >= RRCTL_DAMAGES_MAX)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct rrctl_damage *known = &damages->list[i];

		if (known->kind == damage->kind && known->block == damage->block &&
		    (damage->block || known->addr == damage->addr))
			return false;
	}
	damages->list[count] = *damage;
	damages->count = count + 1;
	return true;
}

void rrctl_damage_label(const struct rrctl_damage *damage, char label[RRCTL_DAMAGE_LABEL_SIZE])
{
	snprintf(label, RRCTL_DAMAGE_LABEL_SIZE,
		 RRCTL_DAMAGE_PREFIX "%s addr=0x%" PRIx64 " block=0x%" PRIx64 " size=%" PRIu64,
		 kind_names[damage->kind], damage->addr, damage->block, damage->size);
}

bool rrctl_damage_parse(const char *label, struct rrctl_damage *damage)
{
	char kind[16];

	if (sscanf(label,
		   RRCTL_DAMAGE_PREFIX "%15s addr=%" SCNx64 " block=%" SCNx64 " size=%" SCNu64,
		   kind, &damage->addr, &damage->block, &damage->size) != 4)
		return false;
	for (damage->kind = 0; damage->kind < RRCTL_NR_DAMAGE_KINDS; damage->kind++) {
		if (!strcmp(kind, kind_names[damage->kind]))
			return true;
	}
	return false;
}

static bool slots_are_valid(const struct rrctl_region *region)
{
	uint64_t bytes = region->slot_bytes;

	return bytes >= RRCTL_SLOT_MIN && bytes <= RRCTL_SLOT_MAX && !(bytes % RRCTL_SLOT_MIN) &&
	       region->first_slot && region->first_slot <= region->end_slot &&
	       region->end_slot * bytes <= RRCTL_SLOTS_END;
}

bool rrctl_region_is_valid(const struct rrctl_region *region, uint64_t addr)
{
	uint64_t bytes = region->units * RRCTL_UNIT_BYTES;

	if (region->seal != (RRCTL_REGION_SEAL ^ addr) || !bytes || bytes > RRCTL_HEAP_BYTES)
		return false;
	switch (region->use) {
	case RRCTL_REGION_SLOTS:
		return slots_are_valid(region);
	case RRCTL_REGION_LIVE:
	case RRCTL_REGION_FREED:
		return region->offset >= RRCTL_HEAP_PAGE && region->offset < bytes &&
		       region->size < bytes &&
		       region->offset + region->size + RRCTL_POISON_BYTES <= bytes;
	default:
		return region->use == RRCTL_REGION_IDLE;
	}
}

/* Returns @end if all are intact. */
static size_t first_damaged(const void *bytes, size_t start, size_t end)
{
	while (start < end && ((const unsigned char *)bytes)[start] == RRCTL_CANARY)
		start++;
	return start;
}

/* Places are offsets in the region. */
struct slot {
	size_t start;
	size_t size; /* of its block */
	bool is_live;
	bool is_freed;
};

static inline struct slot slot_at(const struct rrctl_region *region, size_t index)
{
	bool exists = index >= region->first_slot && index < region->end_slot;
	unsigned int state = exists ? region->states[index] : 0;
	struct slot slot = { index * region->slot_bytes, .size = (state & ~RRCTL_SLOT_FREED) - 1 };

	if (slot.size <= region->slot_bytes - RRCTL_GUARD_BYTES) {
		slot.is_freed = state & RRCTL_SLOT_FREED;
		slot.is_live = !slot.is_freed;
	}
	return slot;
}

static bool blame(const struct rrctl_region *region, struct slot slot, size_t place,
		  struct rrctl_damage *damage)
{
	uint64_t addr = region->seal ^ RRCTL_REGION_SEAL;

	*damage = (struct rrctl_damage){ RRCTL_DAMAGE_USE_AFTER_FREE, addr + place,
					 addr + slot.start, slot.size };
	if (slot.is_live)
		damage->kind = place < slot.start ? RRCTL_DAMAGE_UNDERFLOW : RRCTL_DAMAGE_OVERFLOW;
	return true;
}

static bool check_poison(const struct rrctl_region *region, struct slot slot,
			 struct rrctl_damage *damage)
{
	size_t end =
		slot.start + min_u64(region->slot_bytes - RRCTL_GUARD_BYTES, RRCTL_POISON_BYTES);
	size_t place = slot.is_freed ? first_damaged(region, slot.start, end) : end;

	return place < end && blame(region, slot, place, damage);
}

/* Of the canaries between slot @index and the block before it. The nearer block gets the blame. */
static bool check_gap(const struct rrctl_region *region, size_t index, struct rrctl_damage *damage)
{
	struct slot below = slot_at(region, index - 1), above = slot_at(region, index);
	size_t guard = above.start - RRCTL_GUARD_BYTES, tail = below.start + below.size;
	size_t first = first_damaged(region, guard, above.start), intact = 0;
	const unsigned char *end = (const unsigned char *)region + above.start;

	while (intact < RRCTL_GUARD_BYTES && *--end == RRCTL_CANARY)
		intact++;
	if (below.is_live) {
		size_t tail_end = min_u64(tail + RRCTL_TAIL_BYTES, guard);
		size_t place = first_damaged(region, tail, tail_end);

		first = place < tail_end ? place : first;
	}
	if (first == above.start)
		return false;
	if (below.is_live &&
	    (!above.is_live || intact == RRCTL_GUARD_BYTES || first - tail <= intact))
		return blame(region, below, first, damage);
	if (check_poison(region, below, damage))
		return true;
	if (above.is_live || above.is_freed)
		return blame(region, above, first, damage);
	return below.is_freed && blame(region, below, first, damage);
}

static bool is_entered_from_below(const struct rrctl_region *region, size_t index)
{
	return ((const unsigned char *)region)[index * region->slot_bytes - 1] != RRCTL_CANARY;
}

bool rrctl_slot_find_damage(const struct rrctl_region *region, size_t index,
			    struct rrctl_damage *damage)
{
	/* A long overflow crosses whole slots. */
	while (index > region->first_slot &&
	       rrctl_canary_load((const void *)region + index * region->slot_bytes -
				 RRCTL_GUARD_BYTES) &&
	       is_entered_from_below(region, index - 1))
		index--;
	return check_gap(region, index, damage) ||
	       check_poison(region, slot_at(region, index), damage) ||
	       check_gap(region, index + 1, damage);
}

bool rrctl_slots_next_damage(const struct rrctl_region *region, size_t *index,
			     struct rrctl_damage *damage)
{
	size_t bytes = region->slot_bytes;

	for (size_t i = max_u64(*index, region->first_slot); i < region->end_slot; i++) {
		struct slot slot = slot_at(region, i);
		const unsigned char *start = (const unsigned char *)region + slot.start;

		if (slot.is_live ? rrctl_live_slot_is_intact(start, bytes, slot.size) :
				   !slot.is_freed || rrctl_poison_is_intact(start, bytes))
			continue;
		*index = i + 1;
		if (!rrctl_slot_find_damage(region, i, damage))
			continue;
		while (*index < region->end_slot && is_entered_from_below(region, *index) &&
		       is_entered_from_below(region, *index + 1))
			++*index;
		return true;
	}
	return false;
}

bool rrctl_large_find_damage(const struct rrctl_region *region, const unsigned char *guard,
			     const unsigned char *rest, struct rrctl_damage *damage)
{
	struct slot block = { region->offset, region->size,
			      .is_live = region->use == RRCTL_REGION_LIVE };
	size_t place = first_damaged(guard, 0, RRCTL_POISON_BYTES);

	if (place < RRCTL_POISON_BYTES)
		return blame(region, block, block.start - RRCTL_POISON_BYTES + place, damage);
	place = first_damaged(rest, 0, RRCTL_POISON_BYTES);
	return place < RRCTL_POISON_BYTES &&
	       blame(region, block, rrctl_large_watched(region) + place, damage);
}
