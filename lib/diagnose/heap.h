/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_DIAGNOSE_HEAP_H
#define RRCTL_DIAGNOSE_HEAP_H

/* The blocks that the program has got from its allocator. */

#include "diagnose/shadow.h"
#include "replay/space.h"

/* Who did something, and when. */
struct rrctl_deed {
	uint64_t event; /* the last before it */
	uint32_t tid;	/* 0 if it is not in the recording */
	uint32_t stack; /* in the depot */
};

struct rrctl_block {
	uint64_t addr;
	uint64_t size; /* if its allocation is not known, that of its chunk, or 0 */
	struct rrctl_deed allocation;
	struct rrctl_deed release;
	uint64_t order; /* of the latest of those, among all blocks' */
	bool is_freed;
	bool is_glibc; /* so its chunk's bounds are known */
};

/* It begins with only the first field set. */
struct rrctl_heap {
	struct rrctl_error *error;
	bool is_whole;		   /* every block is known */
	struct rrctl_table blocks; /* the last at each address */
	uint64_t order;
	struct rrctl_shadow shadow;
};

enum rrctl_release {
	RRCTL_RELEASE_FINE,
	RRCTL_RELEASE_AGAIN,
	RRCTL_RELEASE_INVALID,
};

void rrctl_heap_clear(struct rrctl_heap *heap);

/* Replaces any block at that address. */
int rrctl_heap_add(struct rrctl_heap *heap, const struct rrctl_block *block);
struct rrctl_block *rrctl_heap_live(struct rrctl_heap *heap, uint64_t addr);
enum rrctl_release rrctl_heap_judge(struct rrctl_heap *heap, uint64_t addr);
int rrctl_heap_release(struct rrctl_heap *heap, uint64_t addr, struct rrctl_deed deed);

/*
 * The block that an access to @addr was meant for, or NULL. @base is the low half of the pointer
 * that it was made through. This goes through all blocks.
 */
const struct rrctl_block *rrctl_heap_blame(struct rrctl_heap *heap, uint64_t addr, uint32_t base);

/* In survey.c: adds the blocks of glibc's heaps, from their headers. Returns how many, or -1. */
int64_t rrctl_heap_survey(struct rrctl_heap *heap, struct rrctl_space *space);

#endif /* RRCTL_DIAGNOSE_HEAP_H */
