/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_RING_H
#define RRCTL_RING_H

#include <linux/poll.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/xarray.h>

struct rrctl_account;
struct rrctl_epoch;
struct rrctl_history;
struct rrctl_options;

/**
 * struct rrctl_ring - the epochs that have ended, of all the processes of a tree, and their farewells
 * @account: pays for @bytes
 * @pt_bytes: what the threads' PT rings take of the budget
 * @histories: by number, a reference each: of the first process, and of each other until its
 *	farewell is dropped. It has a lock of its own.
 * @lock: guards the rest
 * @epochs: oldest first
 * @departed: the histories of processes that ended quietly, in that order
 * @last_read: the one that the reader was given last, if it is still here
 * @added: how many there have been
 * @passed: in a paced ring, the position of the last one that the reader has let go
 * @count: of @epochs
 * @unmeasured: how many of them, at the end, have no cost yet
 * @bytes: the cost of the others
 * @pinned_bytes: the part of that which pinned histories have
 * @pins: how many have been given out; one can outlast its history's epochs, so none is reused
 * @last_pin: that of the latest crash
 * @peak_bytes: the most that @bytes has been, after trimming
 * @budget_bytes: for the whole recording
 * @log_bytes: the size of a full log
 * @finished: no more will come
 * @discarded: it keeps nothing
 * @changed: woken at every change
 */
struct rrctl_ring {
	struct rrctl_account *account;
	atomic_long_t pt_bytes;
	struct xarray histories;
	spinlock_t lock;
	struct list_head epochs;
	struct list_head departed;
	struct rrctl_epoch *last_read;
	u64 added;
	u64 passed;
	unsigned int count;
	unsigned int unmeasured;
	size_t bytes;
	size_t pinned_bytes;
	u64 pins;
	u64 last_pin;
	size_t peak_bytes;
	size_t budget_bytes;
	size_t log_bytes;
	bool finished;
	bool discarded;
	wait_queue_head_t changed;
};

void rrctl_ring_init(struct rrctl_ring *ring, struct rrctl_account *account);
void rrctl_ring_deinit(struct rrctl_ring *ring);

struct rrctl_history *rrctl_ring_history_from(struct rrctl_ring *ring, unsigned long *number);
void rrctl_ring_note_open(struct rrctl_ring *ring, const struct rrctl_epoch *epoch,
			  size_t budget_bytes);
void rrctl_ring_add(struct rrctl_ring *ring, struct rrctl_epoch *epoch);
bool rrctl_ring_has_room(struct rrctl_ring *ring, const struct rrctl_options *options);
void rrctl_ring_finish(struct rrctl_ring *ring);

struct rrctl_epoch *rrctl_ring_next(struct rrctl_ring *ring, u64 after);
__poll_t rrctl_ring_poll(struct rrctl_ring *ring, u64 after);

/* The body gets a reference to each, which it has to put. */
#define rrctl_for_each_history(history, number, ring) \
	for ((number) = 1; ((history) = rrctl_ring_history_from(ring, &(number))); (number)++)

/* In trim.c. */
void rrctl_ring_trim(struct rrctl_ring *ring, const struct rrctl_options *options);
void rrctl_ring_pass(struct rrctl_ring *ring, struct rrctl_epoch *epoch,
		     const struct rrctl_options *options);
void rrctl_ring_drop_through(struct rrctl_ring *ring, u64 position);
bool rrctl_ring_drop_oldest(struct rrctl_ring *ring);
bool rrctl_ring_drop_oldest_of(struct rrctl_ring *ring, struct rrctl_history *history);
void rrctl_ring_drop_lost(struct rrctl_ring *ring);
void rrctl_ring_discard(struct rrctl_ring *ring, struct rrctl_history *only);

#endif /* RRCTL_RING_H */
