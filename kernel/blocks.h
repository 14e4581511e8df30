/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_BLOCKS_H
#define RRCTL_BLOCKS_H

#include <linux/spinlock.h>

struct rrctl_log_block {
	struct rrctl_log_block *next_spare;
	size_t size; /* with this head */
	size_t used;
	u8 data[];
};

/* Blocks of dropped logs. The allocator would clear new ones, which costs as much as filling them. */
struct rrctl_blocks {
	struct rrctl_account *account; /* pays for open logs */
	spinlock_t lock;	       /* guards the rest */
	struct rrctl_log_block *spare;
	size_t bytes;
	size_t max_bytes;
};

void rrctl_blocks_init(struct rrctl_blocks *blocks, struct rrctl_account *account);
void rrctl_blocks_set_limit(struct rrctl_blocks *blocks, size_t max_bytes);
struct rrctl_log_block *rrctl_blocks_get(struct rrctl_blocks *blocks, size_t size);
void rrctl_blocks_put(struct rrctl_blocks *blocks, struct rrctl_log_block *block);

#endif /* RRCTL_BLOCKS_H */
