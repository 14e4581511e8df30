// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * malloc.c - the functions that the program calls, and their quick way through a bin.
 * C++'s new and delete come here by themselves.
 */
#include <errno.h>
#include <malloc.h>

#include "canary/poison.h"
#include "preload/heap.h"

#define __slow __attribute__((__noinline__))

static __always_inline void set_size(unsigned char *slot, size_t bytes, uint16_t *state,
				     size_t size)
{
	memset(slot + size, RRCTL_CANARY, RRCTL_TAIL_BYTES / 2);
	memset(slot + rrctl_tail_second(bytes, size), RRCTL_CANARY, RRCTL_TAIL_BYTES / 2);
	in_order();
	*state = size + 1;
	in_order();
}

/* The compiler would otherwise work the address out anew for each field, in more instructions. */
static __always_inline struct bin *bin_of(struct cache *cache, size_t class)
{
	struct bin *bin = (void *)cache->bins + class * sizeof(*bin);

	asm("" : "+r"(bin));
	return bin;
}

/* Returns NULL, and changes nothing, if no slot is ready or the next one is damaged. */
static __always_inline void *bin_take(struct bin *bin, size_t size)
{
	size_t bytes = bin->slot_bytes, count = bin->nr_ready;
	unsigned char *slot;
	uint16_t *state;

	if (unlikely(!count))
		return NULL;
	slot = bin->ready[count - 1];
	state = &unit_of(slot)->states[slot_index(slot, bin->reciprocal)];
	if (likely(*state) && unlikely(!rrctl_poison_is_intact(slot, bytes)))
		return NULL;
	bin->nr_ready = count - 1;
	set_size(slot, bytes, state, size);
	if (!slot)
		__builtin_unreachable();
	return slot;
}

/* Returns NULL unless @pointer is a live block with all of its canaries. */
static __always_inline uint16_t *state_if_sound(const struct bin *bin, unsigned char *pointer)
{
	size_t bytes = bin->slot_bytes, index = slot_index(pointer, bin->reciprocal);
	uint16_t *state = &unit_of(pointer)->states[index];
	size_t size = *state - 1UL;

	if (unlikely(index * bytes != (uintptr_t)pointer % RRCTL_UNIT_BYTES ||
		     size > bytes - RRCTL_GUARD_BYTES ||
		     !rrctl_live_slot_is_intact(pointer, bytes, size)))
		return NULL;
	return state;
}

static __always_inline void retire(unsigned char *slot, size_t bytes, uint16_t *state)
{
	rrctl_poison_write(slot, bytes);
	in_order();
	*state |= RRCTL_SLOT_FREED;
}

/* The bin has room. */
static __always_inline void bin_put(struct bin *bin, unsigned char *slot)
{
	size_t turn = bin->turn;
	unsigned char *oldest = bin->quarantine[turn];

	bin->quarantine[turn] = slot;
	bin->turn = (turn + 1) & bin->turn_mask;
	if (likely(oldest))
		bin->ready[bin->nr_ready++] = oldest;
}

static void *allocate_slot(struct bin *bin, size_t size)
{
	void *slot;

	while (!(slot = bin_take(bin, size))) {
		if (bin->nr_ready) {
			slot_report_damage(bin->ready[bin->nr_ready - 1]);
			rrctl_poison_write(bin->ready[bin->nr_ready - 1], bin->slot_bytes);
		} else if (!bin_refill(bin)) {
			errno = ENOMEM;
			break;
		}
	}
	return slot;
}

static void *allocate_from(const struct rival *rival, size_t size, size_t alignment, bool zeroed)
{
	void *block = NULL;

	if (alignment <= RRCTL_SLOT_MIN)
		return zeroed ? rival->calloc(1, size) : rival->malloc(size);
	errno = rival->posix_memalign(&block, alignment, size) ?: errno;
	return block;
}

/* @alignment is a power of two. */
static __slow void *allocate_slowly(size_t size, size_t alignment, bool zeroed)
{
	const struct rival *rival = rival_find();
	unsigned int class = NR_CLASSES;
	struct cache *cache;
	void *block;

	if (rival)
		return allocate_from(rival, size, alignment, zeroed);
	cache = cache_enter();
	if (cache && size <= SMALL_MAX)
		class = class_of(size);
	/* Slots lie at multiples of their size. */
	while (class < NR_CLASSES && (cache->bins[class].slot_bytes & (alignment - 1)))
		class ++;
	block = class < NR_CLASSES ? allocate_slot(&cache->bins[class], size) :
				     large_allocate(cache, size, alignment, zeroed);
	cache_leave(cache);
	return block && zeroed && class < NR_CLASSES ? memset(block, 0, size) : block;
}

static __always_inline void *allocate(size_t size, bool zeroed)
{
	struct cache *cache = idle_cache;
	void *block;

	if (unlikely(!cache || size > SMALL_MAX))
		return allocate_slowly(size, 1, zeroed);
	idle_cache = NULL;
	in_order();
	block = bin_take(bin_of(cache, class_of(size)), size);
	idle_cache = cache;
	if (unlikely(!block))
		return allocate_slowly(size, 1, zeroed);
	return zeroed ? memset(block, 0, size) : block;
}

static void free_slot(struct cache *cache, unsigned char *pointer, unsigned int class)
{
	size_t bytes = class_bytes(class), size;

	if (!slot_find_size(pointer, &size)) {
		slot_report_bad_free(pointer);
		return;
	}
	if (!rrctl_live_slot_is_intact(pointer, bytes, size))
		slot_report_damage(pointer);
	retire(pointer, bytes,
	       &unit_of(pointer)->states[(uintptr_t)pointer % RRCTL_UNIT_BYTES / bytes]);
	if (!cache)
		return;
	if (cache->bins[class].nr_ready == cache->bins[class].ready_max)
		bin_drain(&cache->bins[class]);
	bin_put(&cache->bins[class], pointer);
}

static __slow void free_slowly(void *pointer)
{
	unsigned int kind = unit_kind(pointer);
	struct cache *cache;

	if (kind == UNIT_FOREIGN && rival_find()) {
		rival_find()->free(pointer);
		return;
	}
	cache = rival_find() ? NULL : cache_enter();
	if (is_class(kind))
		free_slot(cache, pointer, kind);
	else
		large_free(cache, pointer);
	cache_leave(cache);
}

static __always_inline void release(void *pointer)
{
	unsigned int class = unit_kind(pointer);
	struct cache *cache = idle_cache;

	if (likely(is_class(class) && cache)) {
		struct bin *bin = bin_of(cache, class);
		uint16_t *state;

		idle_cache = NULL;
		in_order();
		state = state_if_sound(bin, pointer);
		if (likely(state && bin->nr_ready < bin->ready_max)) {
			retire(pointer, bin->slot_bytes, state);
			bin_put(bin, pointer);
			in_order();
			idle_cache = cache;
			return;
		}
		idle_cache = cache;
	}
	if (pointer)
		free_slowly(pointer);
}

/* Returns false unless @pointer is a live block. */
static bool find_size(const void *pointer, size_t *size)
{
	const struct rrctl_region *region;

	if (is_class(unit_kind(pointer)))
		return slot_find_size(pointer, size);
	region = large_find(pointer);
	*size = region ? region->size : 0;
	return region;
}

static void *move(void *pointer, size_t old_size, size_t size)
{
	void *block = allocate(size, false);

	if (block) {
		memcpy(block, pointer, min_u64(old_size, size));
		release(pointer);
	}
	return block;
}

static __slow void *resize_slowly(void *pointer, size_t size)
{
	unsigned int kind = unit_kind(pointer);
	size_t old_size;

	if (kind == UNIT_FOREIGN && rival_find())
		return rival_find()->realloc(pointer, size);
	if (!pointer)
		return allocate(size, false);
	if (size && find_size(pointer, &old_size)) {
		if (!is_class(kind) && large_resize(large_find(pointer), size))
			return pointer;
		return move(pointer, old_size, size);
	}
	/* A bad pointer is reported here. Its contents are lost, but the program may go on. */
	free_slowly(pointer);
	return size ? allocate(size, true) : NULL;
}

static void *resize(void *pointer, size_t size)
{
	unsigned int class = unit_kind(pointer);
	const struct cache *cache = idle_cache;
	uint16_t *state = NULL;
	size_t bytes;

	if (is_class(class) && cache && size)
		state = state_if_sound(&cache->bins[class], pointer);
	if (!state)
		return resize_slowly(pointer, size);
	bytes = cache->bins[class].slot_bytes;
	if (size > bytes - RRCTL_GUARD_BYTES || size + RRCTL_SLOT_MIN < bytes / 2)
		return move(pointer, *state - 1, size);
	set_size(pointer, bytes, state, size);
	return pointer;
}

void *allocate_aligned(size_t size, size_t alignment)
{
	return allocate_slowly(size, alignment, false);
}

void *malloc(size_t size)
{
	return allocate(size, false);
}

void *calloc(size_t nmemb, size_t size)
{
	return allocate(product(nmemb, size), true);
}

void free(void *ptr)
{
	release(ptr);
}

void *realloc(void *ptr, size_t size)
{
	return resize(ptr, size);
}

/* What was asked for, since the canaries begin there. */
size_t malloc_usable_size(void *ptr)
{
	size_t size;

	if (unit_kind(ptr) == UNIT_FOREIGN && rival_find())
		return rival_find()->malloc_usable_size(ptr);
	return find_size(ptr, &size) ? size : 0;
}
