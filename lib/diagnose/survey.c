// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * survey.c - finds the blocks that are older than the recording, in glibc's heaps.
 *
 * A heap is a mapping in which a chain of chunk sizes leads exactly to the end. The headers do not
 * have the size that was asked for, and a chunk in a thread's cache or a fast bin looks used.
 */
#include <sys/mman.h>

#include "diagnose/heap.h"

#define WINDOW_BYTES (1 << 16)
#define CHUNK_ALIGN 16
#define CHUNK_MIN 32
#define PREVIOUS_IN_USE 1
#define IS_MAPPED 2
#define SIZE_FLAGS 7
/* The heaps of other arenas than the first begin at a multiple of this, with a head. */
#define ARENA_ALIGN (64 << 20)
#define ARENA_HEAD_MAX 4096

struct survey {
	struct rrctl_heap *heap;
	struct rrctl_space *space;
	int64_t count;
	uint64_t window_addr;
	size_t window_size;
	uint64_t window[WINDOW_BYTES / sizeof(uint64_t)];
};

/* Returns 0 if there is none. */
static uint64_t head_of(struct survey *survey, uint64_t chunk)
{
	if (chunk - survey->window_addr >= survey->window_size) {
		survey->window_addr = chunk;
		survey->window_size = ALIGN_DOWN(
			rrctl_space_read(survey->space, chunk, survey->window, WINDOW_BYTES),
			CHUNK_ALIGN);
		if (!survey->window_size)
			return 0;
	}
	return survey->window[(chunk - survey->window_addr) / sizeof(uint64_t) + 1];
}

static bool leads_to(struct survey *survey, uint64_t chunk, uint64_t end)
{
	if (!(head_of(survey, chunk) & PREVIOUS_IN_USE))
		return false;
	while (chunk < end) {
		uint64_t head = head_of(survey, chunk), size = head & ~SIZE_FLAGS;

		if ((head & IS_MAPPED) || size < CHUNK_MIN || size % CHUNK_ALIGN ||
		    size > end - chunk)
			return false;
		chunk += size;
	}
	return true;
}

static int add_chunks(struct survey *survey, uint64_t chunk, uint64_t end)
{
	for (;;) {
		uint64_t next = chunk + (head_of(survey, chunk) & ~SIZE_FLAGS);
		struct rrctl_block block = { .addr = chunk + CHUNK_ALIGN,
					     .size = next - chunk - sizeof(uint64_t),
					     .is_glibc = true };

		/* The last one is the unused rest. */
		if (next >= end || next <= chunk)
			return 0;
		block.is_freed = !(head_of(survey, next) & PREVIOUS_IN_USE);
		/* What the replay has seen by now is more exact. */
		if (rrctl_shadow_at(&survey->heap->shadow, block.addr) == RRCTL_SHADE_UNKNOWN) {
			if (rrctl_heap_add(survey->heap, &block))
				return -1;
			survey->count += !block.is_freed;
		}
		chunk = next;
	}
}

static int try_heap(struct survey *survey, uint64_t start, uint64_t end)
{
	uint64_t last = start + (start % ARENA_ALIGN ? 0 : ARENA_HEAD_MAX - CHUNK_MIN);

	for (uint64_t chunk = start; chunk <= last; chunk += CHUNK_ALIGN) {
		if (leads_to(survey, chunk, end))
			return add_chunks(survey, chunk, end);
	}
	return 0;
}

int64_t rrctl_heap_survey(struct rrctl_heap *heap, struct rrctl_space *space)
{
	struct survey *survey __cleanup_free = calloc(1, sizeof(*survey));
	struct rrctl_span span;

	if (!survey)
		return rrctl_fail_memory(heap->error);
	survey->heap = heap;
	survey->space = space;
	rrctl_for_each_span(span, &space->mapped, 0, UINT64_MAX) {
		if (span.prot == (PROT_READ | PROT_WRITE) && !span.flags &&
		    try_heap(survey, span.start, span.end))
			return -1;
	}
	return survey->count;
}
