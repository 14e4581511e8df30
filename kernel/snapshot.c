// SPDX-License-Identifier: GPL-2.0
/* snapshot.c - what an export reads. */
#include "snapshot.h"

#include <linux/slab.h>

#include "descriptors.h"
#include "epoch.h"
#include "errand.h"
#include "process.h"

#define FINISH_PATIENCE (10 * HZ)

/* How far back to go. */
struct span {
	u64 since_ns;
	u32 epochs; /* of each process, or 0 */
};

static bool covers(const struct rrctl_snapshot *snapshot, struct rrctl_history *history)
{
	const struct rrctl_history *subject = snapshot->subject.history;

	return (subject->number == 1 || history == subject) && !READ_ONCE(history->discarded) &&
	       rrctl_history_is_accessible(history);
}

/* A process that cannot be brought to a point still has the epochs that have ended. */
static int catch_up(struct rrctl_snapshot *snapshot)
{
	struct rrctl_tree *tree = snapshot->subject.tree;
	struct rrctl_process *process;
	unsigned long number;

	rrctl_for_each_process(process, number, tree) {
		if (covers(snapshot, process->history) &&
		    rrctl_errand_run(process, rrctl_errand_catch_up) == -EOWNERDEAD)
			wait_event_killable_timeout(tree->ring.changed,
						    READ_ONCE(process->history->over),
						    FINISH_PATIENCE);
		rrctl_process_put(process);
		if (fatal_signal_pending(current))
			return -EINTR;
	}
	return 0;
}

/* When the last of the epochs ended. */
static u64 find_end(struct rrctl_snapshot *snapshot)
{
	struct rrctl_history *subject = snapshot->subject.history;
	struct rrctl_ring *ring = &snapshot->subject.tree->ring;
	const struct rrctl_epoch *epoch;
	u64 end_ns = 0;

	spin_lock(&ring->lock);
	list_for_each_entry_reverse(epoch, &ring->epochs, in_ring) {
		if (subject->number == 1 || epoch->history == subject) {
			end_ns = epoch->info.end_ns;
			break;
		}
	}
	spin_unlock(&ring->lock);
	return end_ns;
}

/* Takes over the reference to @epoch. */
static int append(struct rrctl_snapshot *snapshot, struct rrctl_epoch *epoch)
{
	int err = xa_insert(&snapshot->epochs, snapshot->count, epoch, GFP_KERNEL_ACCOUNT);

	if (err)
		rrctl_epoch_put(epoch);
	else
		snapshot->count++;
	return err;
}

/* Gets references to up to @room epochs, newest first, and returns how many. */
static size_t get_epochs(struct rrctl_ring *ring, struct rrctl_history *history,
			 const struct span *span, struct rrctl_epoch **epochs, size_t room)
{
	struct rrctl_epoch *epoch;
	size_t count = 0;

	spin_lock(&ring->lock);
	list_for_each_entry_reverse(epoch, &history->epochs, in_history) {
		if (count == room || epoch->info.end_ns <= span->since_ns ||
		    rrctl_epoch_is_lost(epoch))
			break;
		epochs[count++] = rrctl_epoch_get(epoch);
	}
	spin_unlock(&ring->lock);
	return count;
}

/* Returns the number of the last one, or 0 for none. */
static s64 append_epochs(struct rrctl_snapshot *snapshot, struct rrctl_history *history,
			 const struct span *span)
{
	size_t room = min_not_zero(READ_ONCE(history->count) + 1, span->epochs), count,
	       readable = 0;
	struct rrctl_epoch **epochs = kvmalloc_array(room, sizeof(*epochs), GFP_KERNEL_ACCOUNT);
	s64 result = 0;

	if (!epochs)
		return -ENOMEM;
	count = get_epochs(&snapshot->subject.tree->ring, history, span, epochs, room);
	while (readable < count && rrctl_epoch_is_accessible(epochs[readable]))
		readable++;
	while (count--) {
		u64 number = epochs[count]->info.number;

		if (count >= readable || result < 0)
			rrctl_epoch_put(epochs[count]);
		else
			result = append(snapshot, epochs[count]) ?: (s64)number;
	}
	kvfree(epochs);
	return result;
}

static int append_history(struct rrctl_snapshot *snapshot, struct rrctl_history *history,
			  const struct span *span)
{
	bool is_subject = history == snapshot->subject.history;
	struct rrctl_epoch *farewell = rrctl_epoch_create(history);
	s64 last;

	if (!farewell)
		return -ENOMEM;
	/* First, so that a process which it calls dead has all of its epochs. */
	rrctl_history_write_farewell(history, farewell);
	last = append_epochs(snapshot, history, span);
	if (last < 0 || (!last && !is_subject)) {
		rrctl_epoch_put(farewell);
		return last;
	}
	farewell->about.epochs = last;
	if (is_subject)
		snapshot->about = rrctl_epoch_get(farewell);
	return append(snapshot, farewell);
}

static void list_descriptors(struct rrctl_snapshot *snapshot)
{
	struct rrctl_history *history = snapshot->subject.history;
	struct rrctl_process *process = snapshot->subject.process;
	struct task_struct *task = process ? rrctl_process_get_task(process) : NULL;

	mutex_lock(&history->lock);
	snapshot->descriptors = rrctl_text_copy(history->descriptors);
	mutex_unlock(&history->lock);
	if (!task)
		return;
	if (!snapshot->descriptors.size) {
		struct rrctl_text now = rrctl_descriptors_list(task);

		/* Afterwards, in case of an exec in between. */
		if (rrctl_access_task(task))
			swap(now, snapshot->descriptors);
		kvfree(now.data);
	}
	put_task_struct(task);
}

static int fill(struct rrctl_snapshot *snapshot, u64 keep_ns, u32 keep_epochs)
{
	struct span span = { .epochs = keep_epochs };
	struct rrctl_history *history;
	int err = catch_up(snapshot);
	unsigned long number;

	if (keep_ns)
		span.since_ns = max(find_end(snapshot), keep_ns) - keep_ns;
	rrctl_for_each_history(history, number, &snapshot->subject.tree->ring) {
		if (!err && covers(snapshot, history))
			err = append_history(snapshot, history, &span);
		rrctl_history_put(history);
	}
	list_descriptors(snapshot);
	return err ?: snapshot->about ? 0 : -ESRCH;
}

/* Takes over @subject, even if it fails. A limit of 0 is none. */
struct rrctl_snapshot *rrctl_snapshot_create(struct rrctl_subject *subject, u64 keep_ns,
					     u32 keep_epochs)
{
	struct rrctl_snapshot *snapshot = kzalloc(sizeof(*snapshot), GFP_KERNEL_ACCOUNT);
	int err = -EBUSY;

	if (!snapshot) {
		rrctl_subject_deinit(subject);
		return ERR_PTR(-ENOMEM);
	}
	swap(snapshot->subject, *subject);
	xa_init(&snapshot->epochs);
	/* Each keeps epochs alive that the budget no longer counts. */
	if (atomic_inc_return(&snapshot->subject.tree->snapshots) <= RRCTL_OPENS_PER_RECORDING)
		err = fill(snapshot, keep_ns, keep_epochs);
	if (!err)
		return snapshot;
	rrctl_snapshot_destroy(snapshot);
	return ERR_PTR(err);
}

void rrctl_snapshot_destroy(struct rrctl_snapshot *snapshot)
{
	if (!snapshot)
		return;
	while (snapshot->taken < snapshot->count)
		rrctl_epoch_put(rrctl_snapshot_take(snapshot));
	xa_destroy(&snapshot->epochs);
	rrctl_epoch_put(snapshot->about);
	kvfree(snapshot->descriptors.data);
	atomic_dec(&snapshot->subject.tree->snapshots);
	rrctl_subject_deinit(&snapshot->subject);
	kfree(snapshot);
}

/* Hands over the reference to the next one. */
struct rrctl_epoch *rrctl_snapshot_take(struct rrctl_snapshot *snapshot)
{
	if (snapshot->taken == snapshot->count)
		return ERR_PTR(-ENODATA);
	return xa_erase(&snapshot->epochs, snapshot->taken++);
}
