/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_RING_H
#define RRCTL_RING_H

#include <linux/spinlock.h>
#include <linux/wait.h>

struct rrctl_epoch;
struct rrctl_options;

/**
 * struct rrctl_ring - the epochs that have ended, of all the processes of a tree, and their farewells
 * @lock: guards everything here
 * @epochs: oldest first
 * @last_read: the one that the reader was given last, if it is still here
 * @added: how many there have been
 * @count: of @epochs
 * @unmeasured: how many of them, at the end, have no cost yet
 * @bytes: the cost of the others
 * @peak_bytes: the most that @bytes has been, after trimming
 * @max_bytes: the budget
 * @backlog_bytes: in a lossless ring, how far the reader may fall behind
 * @finished: no more will come
 * @changed: woken at every change
 */
struct rrctl_ring {
	spinlock_t lock;
	struct list_head epochs;
	struct rrctl_epoch *last_read;
	u64 added;
	unsigned int count;
	unsigned int unmeasured;
	size_t bytes;
	size_t peak_bytes;
	size_t max_bytes;
	size_t backlog_bytes;
	bool finished;
	wait_queue_head_t changed;
};

void rrctl_ring_init(struct rrctl_ring *ring);
void rrctl_ring_deinit(struct rrctl_ring *ring);

void rrctl_ring_raise_budget(struct rrctl_ring *ring, size_t max_bytes, size_t backlog_bytes);
void rrctl_ring_add(struct rrctl_ring *ring, struct rrctl_epoch *epoch);
bool rrctl_ring_has_room(struct rrctl_ring *ring, bool lossless);
void rrctl_ring_trim(struct rrctl_ring *ring, const struct rrctl_options *options);
void rrctl_ring_finish(struct rrctl_ring *ring);

struct rrctl_epoch *rrctl_ring_next(struct rrctl_ring *ring, u64 after);
void rrctl_ring_drop_through(struct rrctl_ring *ring, u64 position);
__poll_t rrctl_ring_poll(struct rrctl_ring *ring, u64 after);

#endif /* RRCTL_RING_H */
