// SPDX-License-Identifier: GPL-2.0
/* blocks.c - memory for a recording's logs. Only blocks of the largest size are used again. */
#include "blocks.h"

#include <linux/rrctl.h>
#include <linux/slab.h>

#include "gfp.h"

void rrctl_blocks_init(struct rrctl_blocks *blocks, struct rrctl_account *account)
{
	blocks->account = account;
	spin_lock_init(&blocks->lock);
}

static struct rrctl_log_block *take_spare(struct rrctl_blocks *blocks, size_t bytes_to_keep)
{
	struct rrctl_log_block *block = NULL;

	spin_lock(&blocks->lock);
	if (blocks->bytes > bytes_to_keep) {
		block = blocks->spare;
		blocks->spare = block->next_spare;
		blocks->bytes -= block->size;
	}
	spin_unlock(&blocks->lock);
	return block;
}

/* A limit of 0 frees them all. */
void rrctl_blocks_set_limit(struct rrctl_blocks *blocks, size_t max_bytes)
{
	struct rrctl_log_block *block;

	spin_lock(&blocks->lock);
	blocks->max_bytes = max_bytes;
	spin_unlock(&blocks->lock);
	while ((block = take_spare(blocks, max_bytes)))
		kvfree(block);
}

struct rrctl_log_block *rrctl_blocks_get(struct rrctl_blocks *blocks, size_t size)
{
	struct rrctl_log_block *block = size == RRCTL_LOG_BLOCK_MAX ? take_spare(blocks, 0) : NULL;

	if (!block)
		block = kvmalloc(size, RRCTL_GFP);
	if (block)
		*block = (struct rrctl_log_block){ .size = size };
	return block;
}

void rrctl_blocks_put(struct rrctl_blocks *blocks, struct rrctl_log_block *block)
{
	spin_lock(&blocks->lock);
	if (block->size == RRCTL_LOG_BLOCK_MAX &&
	    blocks->bytes + block->size <= blocks->max_bytes) {
		block->next_spare = blocks->spare;
		blocks->spare = block;
		blocks->bytes += block->size;
		block = NULL;
	}
	spin_unlock(&blocks->lock);
	kvfree(block);
}
