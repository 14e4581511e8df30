// SPDX-License-Identifier: GPL-2.0
/*
 * trim.c - decides which epochs leave a ring.
 *
 * Each process keeps the span that was asked for, however long ago that was. One that has ended
 * quietly goes once the others have run on for that span. One that crashed stays until it is
 * detached or memory is short, and is then the last to go.
 */
#include "account.h"
#include "epoch.h"
#include "rollback/ledger.h"
#include "tree.h"

/* The first process's last checkpoint stands in for the process itself, and so does a crash's. */
static bool owns_closing(const struct rrctl_epoch_info *info)
{
	return info->end == RRCTL_END_EXEC || info->end == RRCTL_END_PAUSE ||
	       info->end == RRCTL_END_ROLLBACK ||
	       (info->end >= RRCTL_END_EXIT && info->process > 1);
}

/* Without one, the checkpoint that its last epoch began with does. */
static bool stands_in(const struct rrctl_epoch *epoch)
{
	return !epoch->end && epoch->info.end == RRCTL_END_STOP && epoch->info.process == 1;
}

/* What freeing this epoch alone would give back, if a later one holds its closing checkpoint. */
static size_t measure(struct rrctl_epoch *epoch)
{
	size_t bytes = sizeof(*epoch) + epoch->log.held_bytes;

	if (rrctl_epoch_is_farewell(epoch))
		return bytes + sizeof(*epoch->history) + 2 * epoch->arguments.size;
	if (!stands_in(epoch))
		bytes += rrctl_checkpoint_bytes_not_in(epoch->start, epoch->end);
	if (epoch->end && owns_closing(&epoch->info))
		bytes += rrctl_checkpoint_bytes_not_in(epoch->end, NULL);
	else if (epoch->end && epoch->info.end == RRCTL_END_CALL)
		bytes += rrctl_checkpoint_overhead_bytes(epoch->end);
	return bytes;
}

/* The part of that which the account has paid for already. */
static size_t measure_prepaid(struct rrctl_epoch *epoch)
{
	size_t bytes;

	if (rrctl_epoch_is_farewell(epoch))
		return 0;
	bytes = epoch->start->overhead_bytes + rrctl_copies_bytes_not_in(epoch->start, epoch->end);
	if (epoch->end && owns_closing(&epoch->info))
		bytes += epoch->end->overhead_bytes + rrctl_copies_bytes_not_in(epoch->end, NULL);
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

/* With a @sign of -1, it is taken off again. */
static void add_bytes(struct rrctl_ring *ring, const struct rrctl_epoch *epoch, long sign)
{
	struct rrctl_history *history = epoch->history;
	long bytes = sign * epoch->cost_bytes;

	lockdep_assert_held(&ring->lock);
	ring->bytes += bytes;
	history->bytes += bytes;
	if (history->pin)
		ring->pinned_bytes += bytes;
	rrctl_account_add(ring->account, sign * epoch->charged_bytes);
}

/* Only the upkeep work drops an epoch that it has not measured. */
static void drop(struct rrctl_ring *ring, struct rrctl_epoch *epoch, struct list_head *dropped)
{
	struct rrctl_history *history = epoch->history;

	if (ring->last_read == epoch)
		ring->last_read = NULL;
	if (rrctl_epoch_is_farewell(epoch)) {
		history->farewell = NULL;
		list_del_init(&history->departed);
	} else {
		list_del(&epoch->in_history);
		history->count--;
	}
	list_move_tail(&epoch->in_ring, dropped);
	add_bytes(ring, epoch, -1);
	ring->count--;
}

static void free_dropped(struct rrctl_ring *ring, struct list_head *dropped)
{
	struct rrctl_epoch *epoch, *next;

	list_for_each_entry_safe(epoch, next, dropped, in_ring) {
		if (rrctl_epoch_is_farewell(epoch) && epoch->history->number > 1)
			rrctl_history_put(xa_erase(&ring->histories, epoch->history->number));
		/* A reader may keep the epoch for ever, and its ledger keeps all later ones. */
		rrctl_ledger_put(epoch->ledger);
		epoch->ledger = NULL;
		rrctl_epoch_put(epoch);
	}
	wake_up_all(&ring->changed);
}

static struct rrctl_epoch *oldest_of(struct rrctl_history *history)
{
	return list_first_entry_or_null(&history->epochs, struct rrctl_epoch, in_history) ?:
		       history->farewell;
}

/* Drops the epochs of @history up to and including the one at @position. */
static void drop_history(struct rrctl_ring *ring, struct rrctl_history *history, u64 position,
			 struct list_head *dropped)
{
	struct rrctl_epoch *epoch;

	while ((epoch = oldest_of(history)) && epoch->cost_bytes && epoch->position <= position)
		drop(ring, epoch, dropped);
}

static void drop_expired(struct rrctl_ring *ring, const struct rrctl_epoch *newest,
			 const struct rrctl_options *options, struct list_head *dropped)
{
	const struct rrctl_epoch_info *info = &newest->info;
	struct rrctl_history *history = newest->history;
	struct rrctl_epoch *oldest;

	while ((oldest = oldest_of(history)) != newest &&
	       ((options->keep_epochs &&
		 info->number - oldest->info.number >= options->keep_epochs) ||
		(options->keep_ns && info->end_ns >= oldest->info.end_ns + options->keep_ns)))
		drop(ring, oldest, dropped);

	while (options->keep_ns && !list_empty(&ring->departed)) {
		history = list_first_entry(&ring->departed, struct rrctl_history, departed);
		if (info->end_ns < history->farewell->info.end_ns + options->keep_ns)
			break;
		drop_history(ring, history, U64_MAX, dropped);
	}
}

/* Crashes may take up to half of the ring, and the last epoch of the latest takes what it needs. */
static bool is_protected(const struct rrctl_ring *ring, const struct rrctl_history *history)
{
	return history->pin && (ring->pinned_bytes <= ring->budget_bytes / 2 ||
				(history->pin == ring->last_pin && history->count <= 1));
}

/* The first process's farewell is never spare. */
static struct rrctl_epoch *find_spare(struct rrctl_ring *ring, const struct rrctl_epoch *newest)
{
	struct rrctl_epoch *epoch;

	list_for_each_entry(epoch, &ring->epochs, in_ring) {
		if (epoch == newest || !epoch->cost_bytes)
			break;
		if (rrctl_epoch_is_farewell(epoch) && epoch->history->number == 1)
			continue;
		if (!is_protected(ring, epoch->history))
			return epoch;
	}
	return NULL;
}

/* As much as this one took, unless it holds a whole process, which the next will not. */
static size_t expect_next(const struct rrctl_epoch *epoch)
{
	if (!epoch->end || owns_closing(&epoch->info))
		return 0;
	return epoch->cost_bytes - epoch->log.held_bytes;
}

/* Room is left for the open log, the spare blocks, PT, and the next epoch. */
static void drop_past_budget(struct rrctl_ring *ring, const struct rrctl_epoch *newest,
			     struct list_head *dropped)
{
	size_t reserve =
		2 * ring->log_bytes + atomic_long_read(&ring->pt_bytes) + expect_next(newest);
	struct rrctl_epoch *spare;

	while (ring->bytes + reserve > ring->budget_bytes && (spare = find_spare(ring, newest)))
		drop(ring, spare, dropped);
}

static bool was_killed(const struct rrctl_process_info *about)
{
	int signal = about->stop_detail & 0x7f;

	return about->stop == RRCTL_STOP_EXIT && signal &&
	       (signal == SIGKILL || sig_kernel_coredump(signal));
}

static void pin(struct rrctl_ring *ring, struct rrctl_history *history)
{
	if (!history->pin)
		ring->pinned_bytes += history->bytes;
	history->pin = ++ring->pins;
	ring->last_pin = history->pin;
}

static void unpin(struct rrctl_ring *ring, struct rrctl_history *history)
{
	struct rrctl_epoch *epoch;

	if (!history->pin)
		return;
	history->pin = 0;
	ring->pinned_bytes -= history->bytes;
	ring->last_pin = 0;
	list_for_each_entry(epoch, &ring->epochs, in_ring)
		ring->last_pin = max(ring->last_pin, epoch->history->pin);
}

/* A process that is rolled back stays pinned until it has run on for an epoch. */
static bool has_run_since_crash(struct rrctl_history *history)
{
	if (list_empty(&history->epochs))
		return false;
	return list_last_entry(&history->epochs, struct rrctl_epoch, in_history)->info.end !=
	       RRCTL_END_CRASH;
}

static void note_departure(struct rrctl_ring *ring, struct rrctl_epoch *farewell)
{
	struct rrctl_history *history = farewell->history;

	if (was_killed(&farewell->about)) {
		/* If it was pinned when it crashed, others may have crashed since. */
		if (!history->pin || has_run_since_crash(history))
			pin(ring, history);
		return;
	}
	unpin(ring, history);
	if (history->number > 1)
		list_add_tail(&history->departed, &ring->departed);
}

/* The farewell waits for a core dump, or for the end of a hold. A held process may yet run on. */
static void note_crash(struct rrctl_ring *ring, struct rrctl_epoch *epoch)
{
	if (epoch->info.end == RRCTL_END_CRASH)
		pin(ring, epoch->history);
	else if (epoch->info.end <= RRCTL_END_EXEC)
		unpin(ring, epoch->history);
}

static void admit(struct rrctl_ring *ring, struct rrctl_epoch *epoch,
		  const struct rrctl_options *options, struct list_head *dropped)
{
	if (ring->discarded || epoch->history->discarded) {
		drop(ring, epoch, dropped);
	} else if (options->lossless) {
		return;
	} else if (rrctl_epoch_is_farewell(epoch)) {
		note_departure(ring, epoch);
	} else if (rrctl_epoch_is_lost(epoch)) {
		drop_history(ring, epoch->history, epoch->position, dropped);
	} else {
		note_crash(ring, epoch);
		drop_expired(ring, epoch, options, dropped);
		drop_past_budget(ring, epoch, dropped);
	}
}

/* Only the upkeep work calls this. */
void rrctl_ring_trim(struct rrctl_ring *ring, const struct rrctl_options *options)
{
	struct rrctl_epoch *epoch;

	might_sleep();
	while ((epoch = first_unmeasured(ring))) {
		size_t cost_bytes = measure(epoch), prepaid_bytes = measure_prepaid(epoch);
		LIST_HEAD(dropped);

		spin_lock(&ring->lock);
		epoch->cost_bytes = cost_bytes;
		epoch->charged_bytes = cost_bytes - min(cost_bytes, prepaid_bytes);
		add_bytes(ring, epoch, 1);
		ring->unmeasured--;
		if (!options->paced || ring->discarded || epoch->history->discarded)
			admit(ring, epoch, options, &dropped);
		ring->peak_bytes = max(ring->peak_bytes, ring->bytes);
		spin_unlock(&ring->lock);
		free_dropped(ring, &dropped);
	}
}

/* The reader of a paced ring has seen @epoch, which may now push others out. */
void rrctl_ring_pass(struct rrctl_ring *ring, struct rrctl_epoch *epoch,
		     const struct rrctl_options *options)
{
	LIST_HEAD(dropped);

	spin_lock(&ring->lock);
	ring->passed = epoch->position;
	if (ring->last_read == epoch)
		admit(ring, epoch, options, &dropped);
	spin_unlock(&ring->lock);
	free_dropped(ring, &dropped);
}

/* Drops the measured epochs up to and including the one at @position. */
void rrctl_ring_drop_through(struct rrctl_ring *ring, u64 position)
{
	struct rrctl_epoch *epoch, *next;
	LIST_HEAD(dropped);

	spin_lock(&ring->lock);
	list_for_each_entry_safe(epoch, next, &ring->epochs, in_ring) {
		if (!epoch->cost_bytes || epoch->position > position)
			break;
		drop(ring, epoch, &dropped);
	}
	spin_unlock(&ring->lock);
	free_dropped(ring, &dropped);
}

/* Returns whether it had one to give. */
bool rrctl_ring_drop_oldest(struct rrctl_ring *ring)
{
	struct rrctl_epoch *spare;
	LIST_HEAD(dropped);

	spin_lock(&ring->lock);
	spare = find_spare(ring, NULL);
	if (!spare && ring->count) {
		spare = list_first_entry(&ring->epochs, struct rrctl_epoch, in_ring);
		if (!spare->cost_bytes || rrctl_epoch_is_farewell(spare))
			spare = NULL;
	}
	if (spare)
		drop(ring, spare, &dropped);
	spin_unlock(&ring->lock);
	free_dropped(ring, &dropped);
	return spare;
}

/* Likewise, of one process. */
bool rrctl_ring_drop_oldest_of(struct rrctl_ring *ring, struct rrctl_history *history)
{
	struct rrctl_epoch *oldest;
	LIST_HEAD(dropped);

	spin_lock(&ring->lock);
	oldest = list_first_entry_or_null(&history->epochs, struct rrctl_epoch, in_history);
	if (oldest)
		drop_history(ring, history, oldest->position, &dropped);
	spin_unlock(&ring->lock);
	free_dropped(ring, &dropped);
	return oldest;
}

/* A process's epochs have to be consecutive, so those before a lost one go with it. */
void rrctl_ring_drop_lost(struct rrctl_ring *ring)
{
	struct rrctl_epoch *epoch, *next;
	LIST_HEAD(dropped);

	spin_lock(&ring->lock);
	list_for_each_entry_safe(epoch, next, &ring->epochs, in_ring) {
		if (rrctl_epoch_is_lost(epoch))
			drop_history(ring, epoch->history, epoch->position, &dropped);
	}
	spin_unlock(&ring->lock);
	free_dropped(ring, &dropped);
}

/* Frees the epochs of one process or, if @only is NULL, of all; also those still to come. */
void rrctl_ring_discard(struct rrctl_ring *ring, struct rrctl_history *only)
{
	LIST_HEAD(dropped);

	spin_lock(&ring->lock);
	if (only) {
		only->discarded = true;
		drop_history(ring, only, U64_MAX, &dropped);
	} else {
		ring->discarded = true;
	}
	spin_unlock(&ring->lock);
	free_dropped(ring, &dropped);
	if (!only)
		rrctl_ring_drop_through(ring, U64_MAX);
}
