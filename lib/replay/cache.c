// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * cache.c - keeps the translated blocks, and the jumps between them.
 *
 * A jump leads to its target's block or, while there is none, to the target's own int3. The room
 * of a dropped block is not used again before a reset, so marks are always in order.
 */
#include "replay/cache.h"

/* More than one block can need. */
#define SPARE_BYTES (256 * 1024)
#define SPARE_TARGETS 1024
#define MARKS_MAX (4 << 20)
#define JUMP_SIZE 5

_Static_assert(sizeof(struct rrctl_slots) <= RRCTL_ANNEX_DATA_BYTES - RRCTL_ANNEX_JOURNAL_BYTES,
	       "slots");
_Static_assert(RRCTL_ANNEX_ALIGN % RRCTL_CACHE_TRAPS == 0, "the table is aligned to its size");

struct link {
	uint32_t end;  /* of the jump */
	uint32_t from; /* the target whose block it is in, or 0 for an entry of the table */
	uint32_t next;
};

static bool append(struct rrctl_cache *cache, struct rrctl_buffer *buffer, const void *data,
		   size_t size)
{
	cache->failed |= rrctl_buffer_append(buffer, data, size, cache->error) != 0;
	return !cache->failed;
}

void rrctl_cache_deinit(struct rrctl_cache *cache)
{
	rrctl_buffer_deinit(&cache->targets);
	rrctl_buffer_deinit(&cache->links);
	rrctl_buffer_deinit(&cache->marks);
	rrctl_buffer_deinit(&cache->wanted);
}

void rrctl_cache_reset(struct rrctl_cache *cache, uint64_t base)
{
	cache->base = base;
	cache->used = RRCTL_CACHE_CODE;
	cache->version++;
	cache->targets.size = 0;
	cache->links.size = 0;
	cache->marks.size = 0;
	cache->wanted.size = 0;
	memset(cache->by_low_bits, 0, sizeof(cache->by_low_bits));
	memset(cache->by_stretch, 0, sizeof(cache->by_stretch));
	for (size_t i = 0; i < RRCTL_BUCKETS; i++)
		rrctl_cache_table(cache)[i] = base + RRCTL_CACHE_MISS;
	cache->memory[RRCTL_CACHE_MISS] = RRCTL_INT3;
	append(cache, &cache->targets, &(struct rrctl_target){}, sizeof(struct rrctl_target));
	append(cache, &cache->links, &(struct link){}, sizeof(struct link));
}

bool rrctl_cache_is_full(const struct rrctl_cache *cache)
{
	return cache->used >= min_u64(cache->end, RRCTL_ANNEX_CODE_BYTES - SPARE_BYTES) ||
	       rrctl_buffer_count(&cache->marks, struct rrctl_mark) >= MARKS_MAX ||
	       rrctl_buffer_count(&cache->targets, struct rrctl_target) >=
		       RRCTL_TARGETS_MAX - SPARE_TARGETS;
}

/* Returns the index of the target, which it adds if need be; 0 after a failure. */
uint32_t rrctl_cache_find(struct rrctl_cache *cache, uint64_t addr)
{
	uint32_t *first = &cache->by_low_bits[addr % RRCTL_BUCKETS], index;
	struct rrctl_target added = { .addr = addr, .next = *first };

	for (index = *first; index; index = rrctl_cache_target(cache, index)->next) {
		if (rrctl_cache_target(cache, index)->addr == addr)
			return index;
	}
	index = rrctl_buffer_count(&cache->targets, added);
	if (!append(cache, &cache->targets, &added, sizeof(added)))
		return 0;
	cache->memory[RRCTL_CACHE_TRAPS + index] = RRCTL_INT3;
	*first = index;
	return index;
}

void rrctl_cache_want(struct rrctl_cache *cache, uint32_t index)
{
	append(cache, &cache->wanted, &index, sizeof(index));
}

static void aim(struct rrctl_cache *cache, const struct link *link, uint32_t to)
{
	static const uint8_t nop[JUMP_SIZE] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };
	uint32_t distance =
		(rrctl_cache_target(cache, to)->code ?: RRCTL_CACHE_TRAPS + to) - link->end;
	uint8_t *end = cache->memory + link->end;

	memcpy(end - sizeof(distance), &distance, sizeof(distance));
	/* An entry of the table is usually right before its block. */
	if (!link->from && distance)
		end[-JUMP_SIZE] = 0xe9;
	else if (!link->from)
		memcpy(end - JUMP_SIZE, nop, JUMP_SIZE);
}

/* Takes charge of the jump that ends at @end, in 32 bits of distance. */
void rrctl_cache_link(struct rrctl_cache *cache, uint32_t from, uint32_t end, uint32_t to)
{
	struct rrctl_target *target = rrctl_cache_target(cache, to);
	struct link link = { end, from, target->links };

	if (!append(cache, &cache->links, &link, sizeof(link)))
		return;
	target->links = rrctl_buffer_count(&cache->links, link) - 1;
	aim(cache, &link, to);
}

/* Also forgets the jumps of dropped blocks, or a loop's list would grow with every refresh. */
static void aim_all(struct rrctl_cache *cache, uint32_t to)
{
	struct link *links = cache->links.data;

	for (uint32_t *next = &rrctl_cache_target(cache, to)->links; *next;) {
		struct link *link = &links[*next];
		uint32_t code = rrctl_cache_target(cache, link->from)->code;

		if (link->from && (!code || code > link->end)) {
			*next = link->next;
		} else {
			aim(cache, link, to);
			next = &link->next;
		}
	}
}

/* The target's block begins with the next byte that is emitted. */
void rrctl_cache_add_block(struct rrctl_cache *cache, uint32_t index, uint32_t source_size)
{
	struct rrctl_target *target = rrctl_cache_target(cache, index);
	uint32_t *first = &cache->by_stretch[target->addr / RRCTL_BLOCK_SOURCE_MAX % RRCTL_BUCKETS];

	target->code = cache->used;
	target->source_size = source_size;
	target->next_near = *first;
	*first = index;
	aim_all(cache, index);
}

static void drop_from_list(struct rrctl_cache *cache, uint32_t *next, uint64_t start, uint64_t end,
			   bool want_again)
{
	while (*next) {
		uint32_t index = *next;
		struct rrctl_target *target = rrctl_cache_target(cache, index);

		if (target->addr >= end || target->addr + target->source_size <= start) {
			next = &target->next_near;
			continue;
		}
		*next = target->next_near;
		/* Its jumps to itself still count, for this purpose. */
		if (want_again && target->links)
			rrctl_cache_want(cache, index);
		target->code = 0;
		cache->version++;
		aim_all(cache, index);
	}
}

/* Drops the blocks that were made from any byte of [@start, @end). */
void rrctl_cache_drop(struct rrctl_cache *cache, uint64_t start, uint64_t end, bool want_again)
{
	uint64_t first = start / RRCTL_BLOCK_SOURCE_MAX - 1;
	uint64_t count = min_u64((end - 1) / RRCTL_BLOCK_SOURCE_MAX - first + 1, RRCTL_BUCKETS);

	for (uint64_t i = 0; i < count; i++)
		drop_from_list(cache, &cache->by_stretch[(first + i) % RRCTL_BUCKETS], start, end,
			       want_again);
}

void rrctl_cache_add_mark(struct rrctl_cache *cache, const struct rrctl_mark *mark)
{
	const struct rrctl_mark *end = cache->marks.data + cache->marks.size;
	struct rrctl_mark added = *mark;

	if (cache->marks.size && end[-1].offset == mark->offset) {
		added.is_boundary |= end[-1].is_boundary;
		cache->marks.size -= sizeof(*mark);
	}
	append(cache, &cache->marks, &added, sizeof(added));
}

/* Returns NULL if @offset is outside the blocks. */
const struct rrctl_mark *rrctl_cache_mark_at(const struct rrctl_cache *cache, uint64_t offset)
{
	size_t count = rrctl_buffer_search(&cache->marks, sizeof(struct rrctl_mark), offset + 1);

	if (!count || offset >= cache->used)
		return NULL;
	return (const struct rrctl_mark *)cache->marks.data + count - 1;
}
