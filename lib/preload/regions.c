// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * regions.c - gets memory from the kernel, and gives it back.
 * A region keeps its place and its length for ever, so that its head is always where rrctl looks.
 */
#include <errno.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "preload/heap.h"

#define NR_POOLS 52
#define IDLE_BYTES_MAX (64 << 20)
#define DOUBTFUL_BYTES (64 << 20)
#define PLACES_TRIED 64

/* The idle regions of one length. */
struct pool {
	struct rrctl_region *first;
	bool is_in_demand; /* one has been used again */
};

pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
unsigned char heap_units[RRCTL_HEAP_BYTES / RRCTL_UNIT_BYTES];

static struct pool pools[NR_POOLS];
static size_t idle_bytes;
static uint64_t next_unit; /* atomic */

void regions_init(void)
{
	uint32_t random = 0;

	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) == sizeof(random))
		__atomic_fetch_add(&next_unit, random % (sizeof(heap_units) / 4), __ATOMIC_RELAXED);
}

/* 1, 2, 3, 4, 6, 8, 12 and so on. */
static size_t pool_units(size_t pool)
{
	return pool ? (size_t)(3 - pool % 2) << (pool - 1) / 2 : 1;
}

static size_t pool_for(size_t bytes)
{
	size_t pool = 0;

	while (pool_units(pool) * RRCTL_UNIT_BYTES < bytes)
		pool++;
	return pool;
}

/* Our mappings reserve nothing, so the kernel is asked apart whether it would promise that much. */
static bool is_plausible(size_t bytes)
{
	void *trial;

	if (bytes < DOUBTFUL_BYTES)
		return true;
	trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return trial != MAP_FAILED && !munmap(trial, bytes);
}

static struct rrctl_region *map_units(size_t units)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
	    saved = errno;

	/* The program may have mapped something of its own in the way. */
	for (size_t tried = 0, step = units; tried < PLACES_TRIED; tried++, step += step / 4 + 1) {
		uint64_t end = __atomic_add_fetch(&next_unit, step, __ATOMIC_RELAXED);
		void *place = (void *)(RRCTL_HEAP_START + (end - units) * RRCTL_UNIT_BYTES);

		if (end <= sizeof(heap_units) &&
		    mmap(place, units * RRCTL_UNIT_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0) ==
			    place) {
			errno = saved;
			return place;
		}
		if (end > sizeof(heap_units) || errno != EEXIST) {
			__atomic_compare_exchange_n(&next_unit, &end, end - step, false,
						    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
			break;
		}
	}
	return NULL;
}

void region_set_kind(struct rrctl_region *region, unsigned int kind)
{
	heap_units[((uintptr_t)region - RRCTL_HEAP_START) / RRCTL_UNIT_BYTES] = kind;
}

/* Returns an idle one of at least @bytes, or NULL. */
struct rrctl_region *region_map(size_t bytes)
{
	size_t units = pool_units(pool_for(bytes));
	struct rrctl_region *region = is_plausible(bytes) ? map_units(units) : NULL;

	if (!region)
		return NULL;
	memset(&heap_units[((uintptr_t)region - RRCTL_HEAP_START) / RRCTL_UNIT_BYTES], UNIT_INNER,
	       units);
	region_set_kind(region, UNIT_HEAD);
	region->units = units;
	region->dirty_bytes = RRCTL_HEAP_PAGE;
	region->seal = RRCTL_REGION_SEAL ^ (uintptr_t)region;
	return region;
}

struct rrctl_region *region_reuse(size_t bytes)
{
	struct pool *pool = &pools[pool_for(bytes)];
	struct rrctl_region *region = pool->first;

	if (region) {
		pool->first = region->next;
		pool->is_in_demand = true;
		idle_bytes -= region->dirty_bytes;
	}
	return region;
}

/* Pages that nobody will want again would only be saved with the next checkpoint. */
bool region_is_worth_keeping(const struct rrctl_region *region)
{
	return pools[pool_for(region->units * RRCTL_UNIT_BYTES)].is_in_demand &&
	       idle_bytes + 2 * region->dirty_bytes <= IDLE_BYTES_MAX;
}

void region_shrink(struct rrctl_region *region, size_t kept_bytes)
{
	size_t start = ALIGN_UP(kept_bytes, RRCTL_HEAP_PAGE);
	int saved = errno;

	/* It fails for pages that are locked. */
	if (start < region->dirty_bytes &&
	    !madvise((char *)region + start, region->units * RRCTL_UNIT_BYTES - start,
		     MADV_DONTNEED))
		region->dirty_bytes = start;
	errno = saved;
}

void region_release(struct rrctl_region *region)
{
	struct pool *pool = &pools[pool_for(region->units * RRCTL_UNIT_BYTES)];

	region->use = RRCTL_REGION_IDLE;
	in_order();
	region_set_kind(region, UNIT_HEAD);
	if (!region_is_worth_keeping(region))
		region_shrink(region, RRCTL_HEAP_PAGE);
	idle_bytes += region->dirty_bytes;
	region->next = pool->first;
	pool->first = region;
}
