// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * heap.c - paints blocks and their surroundings.
 *
 * The heap is the one that the program really had, so there are no red zones but what its allocator
 * leaves between blocks: for glibc, the padding and the next chunk's size; under --heap-check, its guards.
 */
#include "diagnose/heap.h"

#include "canary/layout.h"
#include "epoch/format.h"

#define BLOCKS_MAX (1 << 26)
#define BLOCK_SIZE_MAX (1ULL << 36)
#define CHUNK_HEAD 8
#define CHUNK_ALIGN 16
#define CHUNK_MIN 32
/* A block further away than this is not taken to be the one that was meant. */
#define REACH 4096

void rrctl_heap_clear(struct rrctl_heap *heap)
{
	rrctl_table_deinit(&heap->blocks, free);
	rrctl_shadow_deinit(&heap->shadow);
	heap->is_whole = false;
}

static int paint(struct rrctl_heap *heap, uint64_t start, uint64_t end, uint8_t shade)
{
	return rrctl_shadow_paint(&heap->shadow, start, end, shade, heap->error);
}

/* Where the next chunk's block begins, at the earliest. */
static uint64_t next_block(const struct rrctl_block *block)
{
	return block->addr + max_u64(ALIGN_UP(block->size + CHUNK_HEAD, CHUNK_ALIGN), CHUNK_MIN);
}

/* If every block is known, a neighbouring chunk that is none of them is unused. */
static int fence(struct rrctl_heap *heap, uint64_t start, uint64_t end, uint64_t near)
{
	for (uint64_t at = start; heap->is_whole && at < end; at += RRCTL_GRANULE) {
		/* Another page may be another mapping. */
		if (at / RRCTL_PAGE_SIZE == near / RRCTL_PAGE_SIZE &&
		    rrctl_shadow_at(&heap->shadow, at) == RRCTL_SHADE_UNKNOWN &&
		    paint(heap, at, at + RRCTL_GRANULE, RRCTL_SHADE_RED))
			return -1;
	}
	return 0;
}

static int paint_block(struct rrctl_heap *heap, const struct rrctl_block *block)
{
	uint64_t addr = block->addr, end = addr + block->size, next = next_block(block);
	uint64_t down = ALIGN_DOWN(end, RRCTL_GRANULE), up = ALIGN_UP(end, RRCTL_GRANULE);

	if (block->is_freed)
		return paint(heap, addr, max_u64(up, addr + RRCTL_GRANULE), RRCTL_SHADE_FREED);
	if (paint(heap, addr, down, RRCTL_SHADE_LIVE) || paint(heap, down, up, end - down))
		return -1;
	if (addr - RRCTL_HEAP_START < RRCTL_HEAP_BYTES && !block->is_glibc)
		return paint(heap, addr - RRCTL_GUARD_BYTES, addr, RRCTL_SHADE_RED) ?:
			       paint(heap, up, up + RRCTL_GUARD_BYTES, RRCTL_SHADE_RED);
	if (!block->is_glibc)
		return block->size ? 0 : paint(heap, addr, addr + RRCTL_GRANULE, RRCTL_SHADE_RED);
	return paint(heap, addr - CHUNK_HEAD, addr, RRCTL_SHADE_RED) ||
			       paint(heap, up, next, RRCTL_SHADE_RED) ||
			       fence(heap, next, next + CHUNK_MIN - CHUNK_HEAD, next - 1) ||
			       fence(heap, addr - CHUNK_MIN, addr - CHUNK_HEAD, addr) ?
		       -1 :
		       0;
}

static bool is_plausible(uint64_t addr)
{
	return addr >= RRCTL_PAGE_SIZE && addr < RRCTL_ADDRESS_END && !(addr % RRCTL_GRANULE);
}

int rrctl_heap_add(struct rrctl_heap *heap, const struct rrctl_block *block)
{
	struct rrctl_block *kept = rrctl_table_get(&heap->blocks, block->addr);

	if (!is_plausible(block->addr) || block->size > BLOCK_SIZE_MAX) {
		heap->is_whole = false;
		return 0;
	}
	if (!kept) {
		if (heap->blocks.count == BLOCKS_MAX)
			return rrctl_fail(heap->error, "the process has too many blocks to check");
		kept = malloc(sizeof(*kept));
		if (rrctl_table_add(&heap->blocks, block->addr, kept, heap->error)) {
			free(kept);
			return -1;
		}
	}
	*kept = *block;
	kept->order = ++heap->order;
	return paint_block(heap, kept);
}

struct rrctl_block *rrctl_heap_live(struct rrctl_heap *heap, uint64_t addr)
{
	struct rrctl_block *block = rrctl_table_get(&heap->blocks, addr);

	return block && !block->is_freed ? block : NULL;
}

enum rrctl_release rrctl_heap_judge(struct rrctl_heap *heap, uint64_t addr)
{
	const struct rrctl_block *block = rrctl_table_get(&heap->blocks, addr);
	uint8_t shade;

	if (block && !block->is_freed)
		return RRCTL_RELEASE_FINE;
	shade = rrctl_shadow_at(&heap->shadow, addr);
	if (block && shade == RRCTL_SHADE_FREED)
		return RRCTL_RELEASE_AGAIN;
	return heap->is_whole || shade != RRCTL_SHADE_UNKNOWN || !is_plausible(addr) ?
		       RRCTL_RELEASE_INVALID :
		       RRCTL_RELEASE_FINE;
}

int rrctl_heap_release(struct rrctl_heap *heap, uint64_t addr, struct rrctl_deed deed)
{
	const struct rrctl_block *live = rrctl_heap_live(heap, addr);
	struct rrctl_block block = live ? *live : (struct rrctl_block){ .addr = addr };

	block.is_freed = true;
	block.release = deed;
	return rrctl_heap_add(heap, &block);
}

static bool holds(const struct rrctl_block *block, uint64_t addr)
{
	return addr - block->addr <
	       (block->is_freed ? ALIGN_UP(block->size ?: 1, RRCTL_GRANULE) : block->size);
}

/* Lower is likelier. An access just behind a block's end is likelier than one before a start. */
static uint64_t remoteness(const struct rrctl_block *block, uint64_t addr, uint32_t base)
{
	uint64_t distance = addr < block->addr ? block->addr - addr :
						 addr - min_u64(addr, block->addr + block->size);

	if (distance > REACH)
		return UINT64_MAX;
	if ((uint32_t)block->addr != base)
		distance += REACH;
	return 2 * (distance + (block->is_freed ? CHUNK_MIN : 0)) + (addr < block->addr);
}

const struct rrctl_block *rrctl_heap_blame(struct rrctl_heap *heap, uint64_t addr, uint32_t base)
{
	const struct rrctl_block *block, *holder = NULL, *nearest = NULL;
	uint64_t least = UINT64_MAX;

	rrctl_for_each_value(block, &heap->blocks) {
		uint64_t remote = remoteness(block, addr, base);

		if (holds(block, addr)) {
			if (!holder || block->order > holder->order)
				holder = block;
		} else if (remote < least) {
			least = remote;
			nearest = block;
		}
	}
	if (holder && !holder->is_freed)
		return holder;
	/* An overflow may well end in a freed neighbour, and a stale pointer in a new header. */
	if (holder && nearest && !nearest->is_freed && (uint32_t)nearest->addr == base)
		return nearest;
	if (holder && (rrctl_shadow_at(&heap->shadow, addr) == RRCTL_SHADE_FREED ||
		       (uint32_t)holder->addr == base))
		return holder;
	return nearest ?: holder;
}
