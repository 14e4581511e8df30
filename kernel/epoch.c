// SPDX-License-Identifier: GPL-2.0
/*
 * epoch.c - opens and closes epochs. All of it runs under the token.
 *
 * Whoever cannot log what it is about to do closes the epoch. The next thread to return to user
 * mode finds none open, and opens one with a fresh checkpoint.
 */
#include "epoch.h"

#include <linux/sizes.h>
#include <linux/slab.h>

#include "account.h"
#include "gfp.h"
#include "program.h"
#include "pt.h"
#include "rollback/ledger.h"
#include "thread.h"

#define DEFAULT_MEMORY_MIN SZ_256M
#define DUE_BYTES_MIN SZ_8M

struct rrctl_epoch *rrctl_epoch_create(struct rrctl_history *history)
{
	struct rrctl_epoch *epoch = kzalloc(sizeof(*epoch), RRCTL_GFP);

	if (epoch) {
		kref_init(&epoch->refs);
		epoch->history = rrctl_history_get(history);
		rrctl_log_init(&epoch->log, NULL, 0);
	}
	return epoch;
}

static void epoch_destroy(struct kref *refs)
{
	struct rrctl_epoch *epoch = container_of(refs, struct rrctl_epoch, refs);

	rrctl_checkpoint_put(epoch->start);
	rrctl_checkpoint_put(epoch->end);
	rrctl_log_deinit(&epoch->log);
	rrctl_ledger_put(epoch->ledger);
	kvfree(epoch->arguments.data);
	rrctl_history_put(epoch->history);
	kfree(epoch);
}

void rrctl_epoch_put(struct rrctl_epoch *epoch)
{
	if (epoch)
		kref_put(&epoch->refs, epoch_destroy);
}

/* A farewell tells no more than /proc would have. */
bool rrctl_epoch_is_accessible(const struct rrctl_epoch *epoch)
{
	if (rrctl_epoch_is_farewell(epoch))
		return true;
	return rrctl_access_identity(current_cred(), &epoch->start->identity) &&
	       (!epoch->end || rrctl_access_identity(current_cred(), &epoch->end->identity));
}

static size_t resident_bytes(void)
{
	size_t pages = get_mm_rss(current->mm);

#ifdef CONFIG_HUGETLB_PAGE
	pages += atomic_long_read(&current->mm->hugetlb_usage);
#endif
	return pages << PAGE_SHIFT;
}

/* For a task in its address space. */
size_t rrctl_epoch_budget(const struct rrctl_process *process)
{
	size_t budget = process->tree->options.max_memory;

	if (!budget)
		budget = max_t(size_t, 2 * resident_bytes(), DEFAULT_MEMORY_MIN);
	return min(budget, rrctl_account_limit(process->tree->ring.account));
}

/* No new epoch is coming to push the old ones out, so another attempt would fail as this one has. */
static void make_room(struct rrctl_process *process)
{
	struct rrctl_tree *tree = process->tree;

	if (!tree->options.lossless && rrctl_ring_drop_oldest_of(&tree->ring, process->history))
		return;
	rrctl_checkpoint_put(process->newest);
	process->newest = NULL;
}

struct rrctl_checkpoint *rrctl_epoch_take_checkpoint(struct rrctl_process *process)
{
	u64 start_ns = ktime_get_ns();
	struct rrctl_checkpoint *checkpoint;

	if (WARN_ON_ONCE(READ_ONCE(process->lanes.open)))
		return NULL;
	checkpoint = rrctl_checkpoint_create(process, rrctl_epoch_budget(process));
	if (checkpoint == ERR_PTR(-EDQUOT)) {
		make_room(process);
		checkpoint = rrctl_checkpoint_create(process, rrctl_epoch_budget(process));
	}
	rrctl_process_add_cost(process, ktime_get_ns() - start_ns);
	if (IS_ERR(checkpoint))
		return NULL;
	/* If the recording stopped meanwhile, the other threads have been running. */
	if (rrctl_process_is_stopped(process) || rrctl_process_is_disturbed(process)) {
		rrctl_checkpoint_put(checkpoint);
		return NULL;
	}
	rrctl_checkpoint_put(process->newest);
	process->newest = rrctl_checkpoint_get(checkpoint);
	return checkpoint;
}

static void count_shortage(struct rrctl_process *process)
{
	mutex_lock(&process->history->lock);
	process->history->about.shortages++;
	mutex_unlock(&process->history->lock);
	atomic64_inc(&process->tree->shortages);
}

/* Takes over the reference to @start. */
void rrctl_epoch_open(struct rrctl_thread *thread, struct rrctl_checkpoint *start)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_epoch *epoch = start ? rrctl_epoch_create(process->history) : NULL;
	struct rrctl_tree *tree = process->tree;
	size_t budget = rrctl_epoch_budget(process);
	u64 now_ns = ktime_get_mono_fast_ns();

	if (!start && rrctl_process_is_disturbed(process))
		return;
	WRITE_ONCE(process->gathered, true);
	if (!epoch) {
		rrctl_checkpoint_put(start);
		if (!rrctl_process_is_stopped(process) && !fatal_signal_pending(current))
			count_shortage(process);
		process->retry_ns = now_ns + tree->options.epoch_ns;
		return;
	}
	atomic64_inc(&tree->epochs);
	epoch->info = (struct rrctl_epoch_info){
		.number = ++process->epochs,
		.start_ns = now_ns,
		.start_utc_ns = ktime_get_real_ns(),
		.first_event = process->events + 1,
		.start_id = start->id,
		.pid = process->history->about.pid,
		.process = process->number,
		.threads = READ_ONCE(process->nr_threads),
	};
	epoch->start = start;
	epoch->follows_on = start->id == process->closing_id;
	if (!epoch->follows_on)
		rrctl_pt_cut(process, NULL);
	epoch->due_ns = now_ns + tree->options.epoch_ns;
	/* A checkpoint's cost grows with the process, so a large one gets longer logs. */
	epoch->due_bytes = min(max_t(size_t, resident_bytes() / 2, DUE_BYTES_MIN), budget / 8);
	rrctl_log_init(&epoch->log, &tree->blocks, budget / 2);
	epoch->log.no_data = tree->options.no_data;
	rrctl_log_hazard(&epoch->log, start->layout.hazards | process->lasting_hazards);
	if (atomic_read(&process->irrevocable_calls))
		rrctl_log_hazard(&epoch->log, RRCTL_HAZARD_CALL);
	rrctl_log_select(&epoch->log, thread->tid);
	rrctl_portraits_forget(&process->portraits);

	epoch->ledger = rrctl_ledger_turn(&process->ledger);
	process->epoch = epoch;
	process->log = &epoch->log;
	rrctl_blocks_set_limit(&tree->blocks, epoch->due_bytes);
	rrctl_ring_note_open(&tree->ring, epoch, budget);
	mod_timer(&process->epoch_timer,
		  jiffies + nsecs_to_jiffies(tree->options.epoch_ns + RRCTL_EPOCH_GRACE_NS) + 2);
}

struct rrctl_checkpoint *rrctl_epoch_take_closing(struct rrctl_process *process)
{
	if (!rrctl_epoch_can_close(process) || rrctl_process_is_disturbed(process))
		return NULL;
	return rrctl_epoch_take_checkpoint(process);
}

static enum rrctl_end why_unclosed(const struct rrctl_process *process)
{
	if (rrctl_process_is_stopped(process))
		return RRCTL_END_STOP;
	if (!process->log->failed && rrctl_process_is_disturbed(process))
		return RRCTL_END_STRAY;
	return RRCTL_END_SHORTAGE;
}

/*
 * Ends the open epoch, if there is one. Takes over the reference to @closing. If that is missing
 * although the caller @expects_closing, the epoch names the reason in place of @end.
 */
void __rrctl_epoch_close(struct rrctl_process *process, struct rrctl_checkpoint *closing,
			 bool expects_closing, enum rrctl_end end, u32 detail)
{
	struct rrctl_epoch *epoch = process->epoch;

	if (!epoch) {
		rrctl_checkpoint_put(closing);
		return;
	}
	/* A crash may be held and rolled back, and a rollback wakes the strays. */
	if (end != RRCTL_END_CRASH && (end != RRCTL_END_STRAY || !process->token.closed))
		rrctl_deferred_release(&process->deferred);
	if (epoch->log.failed || (expects_closing && !closing)) {
		end = why_unclosed(process);
		detail = 0;
		if (end == RRCTL_END_SHORTAGE)
			count_shortage(process);
	}

	rrctl_pt_cut(process, &epoch->log);
	process->closing_id = closing ? closing->id : 0;
	epoch->end = closing;
	epoch->info.end_id = process->closing_id;
	epoch->info.end = end;
	epoch->info.end_detail = detail;
	epoch->info.end_ns = ktime_get_mono_fast_ns();
	epoch->info.events = process->events + 1 - epoch->info.first_event;
	epoch->info.log_bytes = rrctl_log_seal(&epoch->log);
	epoch->info.hazards = epoch->log.hazards;
	process->epoch = NULL;
	process->log = NULL;
	rrctl_ring_add(&process->tree->ring, epoch);
	rrctl_trees_queue_work(&process->tree->upkeep);
}

void rrctl_epoch_close(struct rrctl_process *process, struct rrctl_checkpoint *closing,
		       enum rrctl_end end, u32 detail)
{
	bool expects_closing = (end < RRCTL_END_RETURN || end == RRCTL_END_ROLLBACK) &&
			       !atomic_read(&process->irrevocable_calls);

	__rrctl_epoch_close(process, closing, expects_closing, end, detail);
}

void rrctl_epoch_close_here(struct rrctl_process *process, enum rrctl_end end, u32 detail)
{
	rrctl_epoch_close(process, rrctl_epoch_take_closing(process), end, detail);
}

/* Called from outside the process, once the token is retired. */
void rrctl_epoch_close_last(struct rrctl_process *process)
{
	if (process->log)
		process->log->failed = false;
	rrctl_epoch_close(process, NULL, RRCTL_END_STOP, 0);
	rrctl_checkpoint_put(process->newest);
	process->newest = NULL;
}

/* Keeps the process from getting ahead of those who empty the ring. */
static void wait_for_room(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_ring *ring = &process->tree->ring;

	WRITE_ONCE(thread->throttled, true);
	wait_event_state(ring->changed,
			 rrctl_ring_has_room(ring, &process->tree->options) ||
				 rrctl_process_is_stopped(process),
			 RRCTL_TASK_WAITING);
	WRITE_ONCE(thread->active_at, jiffies);
	WRITE_ONCE(thread->throttled, false);
}

static enum rrctl_end why_due(const struct rrctl_epoch *epoch)
{
	if (!epoch->due_ns)
		return RRCTL_END_REQUEST;
	return epoch->log.held_bytes > epoch->due_bytes ? RRCTL_END_SIZE : RRCTL_END_TIME;
}

/* Ends the epoch that is due, if one is open, and opens the next. */
void rrctl_epoch_turn(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_checkpoint *between;

	if (fatal_signal_pending(current))
		return;
	wait_for_room(thread);
	between = rrctl_epoch_take_closing(process);
	if (process->epoch)
		rrctl_epoch_close(process, rrctl_checkpoint_get(between), why_due(process->epoch),
				  0);
	if (between)
		rrctl_epoch_open(thread, between);
	else if (rrctl_program_is_ready(thread))
		rrctl_epoch_open(thread, rrctl_epoch_take_checkpoint(process));
}
