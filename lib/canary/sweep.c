// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * sweep.c - checks the canaries in a checkpoint that the module holds.
 * It reads the first page of each unit, and the rest only of those that have changed.
 */
#include "canary/sweep.h"

#define WINDOW_BYTES RRCTL_SAVER_SCRATCH_SIZE
#define WINDOW_UNITS (WINDOW_BYTES / RRCTL_UNIT_BYTES)

_Static_assert(RRCTL_UNIT_BYTES == 64 * RRCTL_PAGE_SIZE, "a word of a window's bitmaps is a unit");
_Static_assert(sizeof(struct rrctl_region) + RRCTL_POISON_BYTES <= RRCTL_PAGE_SIZE, "a head fits");

/* Returns the bytes, which lie in one window, in the saver's scratch memory; or NULL. */
static const void *fetch(struct rrctl_sweep *sweep, uint64_t addr, size_t size)
{
	uint64_t start = ALIGN_DOWN(addr, WINDOW_BYTES);
	struct rrctl_pages window = { sweep->part, RRCTL_PAGES_CHOSEN, .addr = start };
	size_t first = (addr - start) / RRCTL_PAGE_SIZE;
	size_t last = (addr - start + size - 1) / RRCTL_PAGE_SIZE;
	int found;

	for (size_t i = first; i <= last; i++)
		window.present[i / 64] |= BIT(i % 64);
	found = rrctl_saver_pages(sweep->saver, &window);
	if (found < 0)
		return NULL;
	for (size_t i = first; i <= last; i++) {
		if (!found || window.addr != start || !(window.present[i / 64] & BIT(i % 64)))
			memset(sweep->saver->scratch + i * RRCTL_PAGE_SIZE, 0, RRCTL_PAGE_SIZE);
	}
	return sweep->saver->scratch + (addr - start);
}

static int copy_canaries(struct rrctl_sweep *sweep, uint64_t addr, unsigned char *copy)
{
	for (size_t done = 0, size; done < RRCTL_POISON_BYTES; done += size, addr += size) {
		const void *bytes;

		size = min_u64(RRCTL_POISON_BYTES - done, WINDOW_BYTES - addr % WINDOW_BYTES);
		bytes = fetch(sweep, addr, size);
		if (!bytes)
			return -1;
		memcpy(copy + done, bytes, size);
	}
	return 0;
}

static int sweep_large(struct rrctl_sweep *sweep, const struct rrctl_region *head, uint64_t addr)
{
	unsigned char guard[RRCTL_POISON_BYTES], rest[RRCTL_POISON_BYTES];
	struct rrctl_damage damage;

	if (copy_canaries(sweep, addr + head->offset - sizeof(guard), guard) ||
	    copy_canaries(sweep, addr + rrctl_large_watched(head), rest))
		return -1;
	if (rrctl_large_find_damage(head, guard, rest, &damage))
		rrctl_damages_add(sweep->damages, &damage);
	return 0;
}

static int sweep_slots(struct rrctl_sweep *sweep, const struct rrctl_region *head, uint64_t addr)
{
	const struct rrctl_region *region = fetch(sweep, addr, head->end_slot * head->slot_bytes);
	struct rrctl_damage damage;

	if (!region)
		return -1;
	/* The process could have put shared memory there. */
	if (memcmp(region, head, sizeof(*head)))
		return 0;
	for (size_t index = 0; rrctl_slots_next_damage(region, &index, &damage);)
		rrctl_damages_add(sweep->damages, &damage);
	return 0;
}

static int sweep_region(struct rrctl_sweep *sweep, const struct rrctl_region *head, uint64_t addr,
			bool has_changed)
{
	if (head->use == RRCTL_REGION_IDLE || (head->units == 1 && !has_changed))
		return 0;
	return head->use == RRCTL_REGION_SLOTS ? sweep_slots(sweep, head, addr) :
						 sweep_large(sweep, head, addr);
}

/* Regions begin at @next or later. */
static int sweep_window(struct rrctl_sweep *sweep, const struct rrctl_pages *window, uint64_t *next)
{
	struct rrctl_region heads[WINDOW_UNITS];

	for (size_t i = 0; i < WINDOW_UNITS; i++)
		memcpy(&heads[i], sweep->saver->scratch + i * RRCTL_UNIT_BYTES, sizeof(*heads));
	for (size_t i = 0; i < WINDOW_UNITS; i++) {
		uint64_t addr = window->addr + i * RRCTL_UNIT_BYTES;

		if (addr < *next || !(window->present[i] & 1) ||
		    !rrctl_region_is_valid(&heads[i], addr))
			continue;
		sweep->has_heap = true;
		*next = addr + heads[i].units * RRCTL_UNIT_BYTES;
		if (sweep_region(sweep, &heads[i], addr, window->present[i] != window->same[i]))
			return -1;
	}
	return 0;
}

int rrctl_sweep_run(struct rrctl_sweep *sweep)
{
	for (uint64_t next = RRCTL_HEAP_START;;) {
		struct rrctl_pages window = { sweep->part, RRCTL_PAGES_CHOSEN,
					      .addr = ALIGN_DOWN(next, WINDOW_BYTES),
					      .base_id = sweep->base_id };
		int found;

		for (size_t i = 0; i < WINDOW_UNITS; i++)
			window.present[i] = 1;
		found = rrctl_saver_pages(sweep->saver, &window);
		if (found <= 0 || window.addr >= RRCTL_HEAP_START + RRCTL_HEAP_BYTES)
			return found < 0 ? -1 : 0;
		if (sweep_window(sweep, &window, &next))
			return -1;
		next = max_u64(next, window.addr + WINDOW_BYTES);
	}
}
