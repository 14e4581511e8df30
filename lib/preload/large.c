// SPDX-License-Identifier: GPL-2.0-or-later
/* large.c - blocks that have a region each, and one quarantine for all threads. */
#include <errno.h>

#include "preload/heap.h"

#define QUARANTINE_BLOCKS 16
#define QUARANTINE_BYTES (1 << 20)

/* Oldest first, under heap_lock. */
static struct rrctl_region *quarantine, **quarantine_end = &quarantine;
static size_t quarantine_blocks, quarantine_bytes;

static unsigned char *block_of(struct rrctl_region *region)
{
	return (unsigned char *)region + region->offset;
}

static void check(struct rrctl_region *region)
{
	unsigned char *guard = block_of(region) - RRCTL_POISON_BYTES;
	struct rrctl_damage damage;

	if (rrctl_large_find_damage(region, guard, (void *)region + rrctl_large_watched(region),
				    &damage)) {
		report_damage(&damage);
		memset(guard, RRCTL_CANARY, RRCTL_POISON_BYTES);
		/* Nobody knows how far it went. */
		region->dirty_bytes = region->units * RRCTL_UNIT_BYTES;
	}
}

static void set_size(struct rrctl_region *region, size_t size)
{
	memset(block_of(region) + size, RRCTL_CANARY, RRCTL_POISON_BYTES);
	in_order();
	region->size = size;
	region->dirty_bytes =
		max_u64(region->dirty_bytes, region->offset + size + RRCTL_POISON_BYTES);
}

void *large_allocate(struct cache *cache, size_t size, size_t alignment, bool zeroed)
{
	struct rrctl_region *region = NULL;
	size_t bytes;

	alignment = max_u64(alignment, RRCTL_HEAP_PAGE);
	bytes = alignment + size + RRCTL_POISON_BYTES;
	if (size < RRCTL_HEAP_BYTES && alignment < RRCTL_HEAP_BYTES) {
		if (cache) {
			pthread_mutex_lock(&heap_lock);
			region = region_reuse(bytes);
			pthread_mutex_unlock(&heap_lock);
		}
		region = region ?: region_map(bytes);
	}
	if (!region) {
		errno = ENOMEM;
		return NULL;
	}
	region->offset = alignment - (uintptr_t)region % alignment;
	if (zeroed && region->dirty_bytes > region->offset)
		memset(block_of(region), 0, min_u64(size, region->dirty_bytes - region->offset));
	memset(block_of(region) - RRCTL_POISON_BYTES, RRCTL_CANARY, RRCTL_POISON_BYTES);
	set_size(region, size);
	in_order();
	region->use = RRCTL_REGION_LIVE;
	return block_of(region);
}

static struct rrctl_region *region_around(const void *pointer)
{
	char *unit = (char *)unit_of(pointer);

	while (unit_kind(unit) == UNIT_INNER)
		unit -= RRCTL_UNIT_BYTES;
	return unit_kind(unit) == UNIT_HEAD ? (void *)unit : NULL;
}

/* Returns NULL unless @pointer is a live block. */
struct rrctl_region *large_find(const void *pointer)
{
	struct rrctl_region *region = region_around(pointer);

	if (!region || !rrctl_region_is_valid(region, (uintptr_t)region))
		return NULL;
	return region->use == RRCTL_REGION_LIVE && block_of(region) == pointer ? region : NULL;
}

/* Returns false if the block has to move. */
bool large_resize(struct rrctl_region *region, size_t size)
{
	if (size > region->units * RRCTL_UNIT_BYTES - region->offset - RRCTL_POISON_BYTES ||
	    size < region->size / 2)
		return false;
	check(region);
	set_size(region, size);
	return true;
}

static void report_bad_free(const unsigned char *pointer)
{
	struct rrctl_damage damage = { RRCTL_DAMAGE_INVALID_FREE, .addr = (uintptr_t)pointer };
	struct rrctl_region *region = region_around(pointer);

	if (region && region->offset && (size_t)(pointer - block_of(region)) <= region->size) {
		damage.block = (uintptr_t)block_of(region);
		damage.size = region->size;
		if (damage.addr == damage.block)
			damage.kind = RRCTL_DAMAGE_DOUBLE_FREE;
	}
	report_damage(&damage);
}

static void confine(struct rrctl_region *region)
{
	if (!region_is_worth_keeping(region))
		region_shrink(region, region->offset + RRCTL_POISON_BYTES);
	region->next = NULL;
	*quarantine_end = region;
	quarantine_end = &region->next;
	quarantine_blocks++;
	quarantine_bytes += region->dirty_bytes;

	while (quarantine != region &&
	       (quarantine_blocks > QUARANTINE_BLOCKS || quarantine_bytes > QUARANTINE_BYTES)) {
		struct rrctl_region *oldest = quarantine;

		quarantine = oldest->next;
		quarantine_blocks--;
		quarantine_bytes -= oldest->dirty_bytes;
		check(oldest);
		region_release(oldest);
	}
}

/* Takes any pointer that does not lead into slots. */
void large_free(struct cache *cache, void *pointer)
{
	struct rrctl_region *region = large_find(pointer);

	if (!region) {
		report_bad_free(pointer);
		return;
	}
	check(region);
	memset(pointer, RRCTL_CANARY, RRCTL_POISON_BYTES);
	in_order();
	region->use = RRCTL_REGION_FREED;
	in_order();
	if (!cache) {
		region_shrink(region, region->offset + RRCTL_POISON_BYTES);
		return;
	}
	pthread_mutex_lock(&heap_lock);
	confine(region);
	pthread_mutex_unlock(&heap_lock);
}
