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

/* The largest process decides. */
void rrctl_ring_raise_budget(struct rrctl_ring *ring, size_t max_bytes, size_t backlog_bytes)
{
	spin_lock(&ring->lock);
	ring->max_bytes = max(ring->max_bytes, max_bytes);
	ring->backlog_bytes = max(ring->backlog_bytes, backlog_bytes);
	spin_unlock(&ring->lock);
}

/* Takes over the reference to @epoch. */
void rrctl_ring_add(struct rrctl_ring *ring, struct rrctl_epoch *epoch)
{
	spin_lock(&ring->lock);
	list_add_tail(&epoch->in_ring, &ring->epochs);
	epoch->position = ++ring->added;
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

/* The first process's last checkpoint stands in for the process itself, and so does a crash's. */
static bool owns_closing(const struct rrctl_epoch_info *info)
{
	return info->end == RRCTL_END_EXEC || (info->end == RRCTL_END_EXIT && info->process > 1);
}

/* What freeing this epoch alone would give back, if a later one holds its closing checkpoint. */
static size_t measure(struct rrctl_epoch *epoch)
{
	size_t bytes = sizeof(*epoch) + epoch->log.held_bytes;

	if (rrctl_epoch_is_farewell(epoch))
		return bytes + epoch->arguments_size;
	bytes += rrctl_checkpoint_bytes_not_in(epoch->start, epoch->end);
	if (epoch->end && owns_closing(&epoch->info))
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

static struct rrctl_epoch *oldest_of(struct rrctl_ring *ring)
{
	return list_first_entry(&ring->epochs, struct rrctl_epoch, in_ring);
}

static void drop(struct rrctl_ring *ring, struct rrctl_epoch *epoch, struct list_head *dropped)
{
	lockdep_assert_held(&ring->lock);
	if (ring->last_read == epoch)
		ring->last_read = NULL;
	list_move_tail(&epoch->in_ring, dropped);
	ring->bytes -= epoch->cost_bytes;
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
	struct rrctl_epoch *oldest = oldest_of(ring);

	if (oldest == newest)
		return false;
	return ring->bytes > ring->max_bytes ||
	       (options->keep_ns && newest->info.end_ns >= oldest->info.end_ns + options->keep_ns);
}

static void drop_spare(struct rrctl_ring *ring, struct rrctl_epoch *newest,
		       const struct rrctl_options *options, struct list_head *dropped)
{
	struct rrctl_epoch *epoch = newest;
	unsigned int kept = 0;

	if (options->lossless || rrctl_epoch_is_farewell(newest))
		return;
	/* A count is of one process's epochs, so each new one displaces at most one. */
	if (options->keep_epochs && newest->info.number > options->keep_epochs) {
		list_for_each_entry_from_reverse(epoch, &ring->epochs, in_ring) {
			if (epoch->info.process == newest->info.process &&
			    ++kept > options->keep_epochs) {
				drop(ring, epoch, dropped);
				break;
			}
		}
	}
	while (oldest_is_spare(ring, newest, options))
		drop(ring, oldest_of(ring), dropped);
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
		drop_spare(ring, epoch, options, &dropped);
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
	struct rrctl_epoch *epoch = ring->last_read;

	lockdep_assert_held(&ring->lock);
	if (!epoch || epoch->position > after)
		epoch = oldest_of(ring);
	list_for_each_entry_from(epoch, &ring->epochs, in_ring) {
		if (epoch->position > after)
			return epoch->cost_bytes ? epoch : NULL;
	}
	return NULL;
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

/* @position is that of an epoch which rrctl_ring_next() has returned. */
void rrctl_ring_drop_through(struct rrctl_ring *ring, u64 position)
{
	LIST_HEAD(dropped);

	spin_lock(&ring->lock);
	while (ring->count && oldest_of(ring)->position <= position)
		drop(ring, oldest_of(ring), &dropped);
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
