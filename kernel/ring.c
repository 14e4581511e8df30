// SPDX-License-Identifier: GPL-2.0
/*
 * ring.c - keeps the epochs that have ended.
 *
 * The token's holder adds an epoch. The upkeep work then measures it, which takes a walk of its
 * page tables, and trims the ring. Only measured epochs are shown to the reader.
 */
#include "ring.h"

#include <linux/poll.h>

#include "account.h"
#include "epoch.h"

/* Bounds a lossless ring of tiny epochs, whose reader has fixed work to do for each. */
#define BACKLOG_EPOCHS 32

void rrctl_ring_init(struct rrctl_ring *ring, struct rrctl_account *account)
{
	ring->account = account;
	xa_init(&ring->histories);
	spin_lock_init(&ring->lock);
	INIT_LIST_HEAD(&ring->epochs);
	INIT_LIST_HEAD(&ring->departed);
	init_waitqueue_head(&ring->changed);
}

void rrctl_ring_deinit(struct rrctl_ring *ring)
{
	struct rrctl_epoch *epoch, *next;
	struct rrctl_history *history;
	unsigned long number;

	list_for_each_entry_safe(epoch, next, &ring->epochs, in_ring) {
		rrctl_account_add(ring->account, -epoch->charged_bytes);
		rrctl_epoch_put(epoch);
	}
	xa_for_each(&ring->histories, number, history)
		rrctl_history_put(history);
	xa_destroy(&ring->histories);
}

/* Returns a reference to the first with at least this @number, which it updates; or NULL. */
struct rrctl_history *rrctl_ring_history_from(struct rrctl_ring *ring, unsigned long *number)
{
	struct rrctl_history *history;

	xa_lock(&ring->histories);
	history = xa_find(&ring->histories, number, ULONG_MAX, XA_PRESENT);
	if (history)
		rrctl_history_get(history);
	xa_unlock(&ring->histories);
	return history;
}

/* The largest process decides on the budget. */
void rrctl_ring_note_open(struct rrctl_ring *ring, const struct rrctl_epoch *epoch,
			  size_t budget_bytes)
{
	struct rrctl_history *history = epoch->history;

	spin_lock(&ring->lock);
	ring->budget_bytes = max(ring->budget_bytes, budget_bytes);
	ring->log_bytes = max(ring->log_bytes, epoch->due_bytes);
	history->open.number = epoch->info.number;
	history->open.start_ns = epoch->info.start_ns;
	history->open.hazards = epoch->log.hazards;
	spin_unlock(&ring->lock);
}

/* Takes over the reference to @epoch. */
void rrctl_ring_add(struct rrctl_ring *ring, struct rrctl_epoch *epoch)
{
	struct rrctl_history *history = epoch->history;

	spin_lock(&ring->lock);
	if (rrctl_epoch_is_farewell(epoch)) {
		history->farewell = epoch;
		WRITE_ONCE(history->over, true);
	} else {
		list_add_tail(&epoch->in_history, &history->epochs);
		WRITE_ONCE(history->count, history->count + 1);
	}
	memset(&history->open, 0, sizeof(history->open));
	list_add_tail(&epoch->in_ring, &ring->epochs);
	epoch->position = ++ring->added;
	ring->count++;
	ring->unmeasured++;
	spin_unlock(&ring->lock);
}

void rrctl_ring_finish(struct rrctl_ring *ring)
{
	spin_lock(&ring->lock);
	ring->finished = true;
	spin_unlock(&ring->lock);
	wake_up_all(&ring->changed);
}

static struct rrctl_epoch *find_after(struct rrctl_ring *ring, u64 after)
{
	struct rrctl_epoch *epoch = ring->last_read;

	lockdep_assert_held(&ring->lock);
	if (!epoch || epoch->position > after)
		epoch = list_first_entry(&ring->epochs, struct rrctl_epoch, in_ring);
	list_for_each_entry_from(epoch, &ring->epochs, in_ring) {
		if (epoch->position > after)
			return epoch->cost_bytes ? epoch : NULL;
	}
	return NULL;
}

bool rrctl_ring_has_room(struct rrctl_ring *ring, const struct rrctl_options *options)
{
	bool room;

	spin_lock(&ring->lock);
	room = ring->unmeasured <= 1;
	if (options->lossless && ring->count)
		room &= ring->count < BACKLOG_EPOCHS && ring->bytes <= 2 * ring->log_bytes;
	if (options->paced && find_after(ring, ring->passed))
		room &= ring->added - ring->passed < BACKLOG_EPOCHS &&
			ring->bytes <= ring->budget_bytes;
	spin_unlock(&ring->lock);
	return room;
}

struct rrctl_epoch *rrctl_ring_next(struct rrctl_ring *ring, u64 after)
{
	struct rrctl_epoch *epoch;

	spin_lock(&ring->lock);
	epoch = find_after(ring, after);
	ring->last_read = epoch ?: ring->last_read;
	epoch = epoch ? rrctl_epoch_get(epoch) : ERR_PTR(ring->finished ? -ENODATA : -EAGAIN);
	spin_unlock(&ring->lock);
	return epoch;
}

__poll_t rrctl_ring_poll(struct rrctl_ring *ring, u64 after)
{
	__poll_t events = 0;

	spin_lock(&ring->lock);
	if (find_after(ring, after))
		events |= EPOLLIN | EPOLLRDNORM;
	if (ring->finished)
		events |= EPOLLHUP;
	spin_unlock(&ring->lock);
	return events;
}
