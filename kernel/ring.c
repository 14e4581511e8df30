// SPDX-License-Identifier: GPL-2.0
/*
 * ring.c - keeps the epochs that have ended, within their budget.
 *
 * The token's holder adds an epoch. The upkeep work then measures it, which takes a walk of its
 * page tables, and drops the oldest. Only measured epochs are shown to the reader.
 */
#include "ring.h"

#include <linux/poll.h>

#include "epoch.h"

/* Bounds a lossless ring of tiny epochs, whose reader has fixed work to do for each. */
#define BACKLOG_EPOCHS 32

void rrctl_ring_init(struct rrctl_ring *ring)
{
	spin_lock_init(&ring->lock);
	INIT_LIST_HEAD(&ring->epochs);
	init_waitqueue_head(&ring->changed);
}

void rrctl_ring_deinit(struct rrctl_ring *ring)
{
	struct rrctl_epoch *epoch, *next;

	list_for_each_entry_safe(epoch, next, &ring->epochs, in_ring)
		rrctl_epoch_put(epoch);
}

void rrctl_ring_set_budget(struct rrctl_ring *ring, size_t max_bytes, size_t backlog_bytes)
{
	spin_lock(&ring->lock);
	ring->max_bytes = max_bytes;
	ring->backlog_bytes = backlog_bytes;
	spin_unlock(&ring->lock);
}

/* Takes over the reference to @epoch. */
void rrctl_ring_add(struct rrctl_ring *ring, struct rrctl_epoch *epoch)
{
	spin_lock(&ring->lock);
	list_add_tail(&epoch->in_ring, &ring->epochs);
	ring->count++;
	ring->unmeasured++;
	spin_unlock(&ring->lock);
}

bool rrctl_ring_has_room(struct rrctl_ring *ring, bool lossless)
{
	bool room;

	spin_lock(&ring->lock);
	room = ring->unmeasured <= 1;
	if (lossless && ring->count)
		room &= ring->count < BACKLOG_EPOCHS && ring->bytes <= ring->backlog_bytes;
	spin_unlock(&ring->lock);
	return room;
}

/* What freeing this epoch alone would give back, if a later one holds its closing checkpoint. */
static size_t measure(struct rrctl_epoch *epoch)
{
	size_t bytes = sizeof(*epoch) + epoch->log.held_bytes;

	bytes += rrctl_checkpoint_bytes_not_in(epoch->start, epoch->end);
	if (epoch->end && epoch->info.end == RRCTL_END_EXEC)
		bytes += rrctl_checkpoint_bytes_not_in(epoch->end, NULL);
	else if (epoch->end && epoch->info.end == RRCTL_END_CALL)
		bytes += epoch->end->overhead_bytes;
	return bytes;
}

static struct rrctl_epoch *first_unmeasured(struct rrctl_ring *ring)
{
	struct rrctl_epoch *epoch, *first = NULL;

	spin_lock(&ring->lock);
	list_for_each_entry_reverse(epoch, &ring->epochs, in_ring) {
		if (epoch->cost_bytes)
			break;
		first = epoch;
	}
	spin_unlock(&ring->lock);
	return first;
}

static void move_oldest(struct rrctl_ring *ring, struct list_head *dropped)
{
	struct rrctl_epoch *oldest = list_first_entry(&ring->epochs, struct rrctl_epoch, in_ring);

	lockdep_assert_held(&ring->lock);
	list_move_tail(&oldest->in_ring, dropped);
	ring->bytes -= oldest->cost_bytes;
	ring->count--;
}

static void free_dropped(struct rrctl_ring *ring, struct list_head *dropped)
{
	struct rrctl_epoch *epoch, *next;

	list_for_each_entry_safe(epoch, next, dropped, in_ring)
		rrctl_epoch_put(epoch);
	wake_up_all(&ring->changed);
}

static bool oldest_is_spare(struct rrctl_ring *ring, const struct rrctl_epoch *newest,
			    const struct rrctl_options *options)
{
	struct rrctl_epoch *oldest = list_first_entry(&ring->epochs, struct rrctl_epoch, in_ring);
	struct rrctl_epoch *second = list_next_entry(oldest, in_ring);

	lockdep_assert_held(&ring->lock);
	if (options->lossless || oldest == newest)
		return false;
	if (ring->bytes > ring->max_bytes)
		return true;
	if (options->keep_epochs && ring->count - ring->unmeasured > options->keep_epochs)
		return true;
	return options->keep_ns && newest->info.end_ns - second->info.start_ns >= options->keep_ns;
}

/* Only the upkeep work calls this, and nobody else drops an epoch that is not measured. */
void rrctl_ring_trim(struct rrctl_ring *ring, const struct rrctl_options *options)
{
	struct rrctl_epoch *epoch;

	might_sleep();
	while ((epoch = first_unmeasured(ring))) {
		size_t cost_bytes = measure(epoch);
		LIST_HEAD(dropped);

		spin_lock(&ring->lock);
		epoch->cost_bytes = cost_bytes;
		ring->bytes += cost_bytes;
		ring->unmeasured--;
		while (oldest_is_spare(ring, epoch, options))
			move_oldest(ring, &dropped);
		ring->peak_bytes = max(ring->peak_bytes, ring->bytes);
		spin_unlock(&ring->lock);
		free_dropped(ring, &dropped);
	}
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
	struct rrctl_epoch *epoch;

	lockdep_assert_held(&ring->lock);
	list_for_each_entry(epoch, &ring->epochs, in_ring) {
		if (epoch->info.number > after)
			return epoch->cost_bytes ? epoch : NULL;
	}
	return NULL;
}

struct rrctl_epoch *rrctl_ring_next(struct rrctl_ring *ring, u64 after)
{
	struct rrctl_epoch *epoch;

	spin_lock(&ring->lock);
	epoch = find_after(ring, after);
	epoch = epoch ? rrctl_epoch_get(epoch) : ERR_PTR(ring->finished ? -ENODATA : -EAGAIN);
	spin_unlock(&ring->lock);
	return epoch;
}

/* @number is that of an epoch which rrctl_ring_next() has returned. */
void rrctl_ring_drop_through(struct rrctl_ring *ring, u64 number)
{
	LIST_HEAD(dropped);

	spin_lock(&ring->lock);
	while (ring->count &&
	       list_first_entry(&ring->epochs, struct rrctl_epoch, in_ring)->info.number <= number)
		move_oldest(ring, &dropped);
	spin_unlock(&ring->lock);
	free_dropped(ring, &dropped);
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
