// SPDX-License-Identifier: GPL-2.0
/* process.c - the life of one process's recording, from its birth to its farewell. */
#include "process.h"

#include <linux/slab.h>

#include "access.h"
#include "epoch.h"
#include "gfp.h"
#include "program.h"
#include "pt.h"
#include "rollback/context.h"
#include "rollback/ledger.h"
#include "thread.h"

static void finish(struct work_struct *work)
{
	struct rrctl_process *process = container_of(work, struct rrctl_process, finish);
	struct rrctl_history *history = process->history;
	struct rrctl_epoch *farewell;

	if (!rrctl_token_is_retired(&process->token) || !process->farewell)
		return;
	rrctl_lanes_end(process);
	rrctl_epoch_close_last(process);
	rrctl_pt_deinit(process);
	rrctl_survey_deinit(&process->survey);
	rrctl_deferred_deinit(&process->deferred);
	rrctl_contexts_let_go(process);

	/*
	 * An errand may have joined it after the last thread left. Threads that are still dying
	 * leave robust futexes to other processes, and the last of them publishes those.
	 */
	if (process->stop != RRCTL_STOP_EXIT || !READ_ONCE(process->nr_threads))
		rrctl_sharing_leave(process);
	rrctl_program_set_present(process, true);

	mutex_lock(&history->lock);
	history->about.stop = process->stop;
	history->about.stop_detail = process->stop_detail;
	history->about.end_ns = ktime_get_mono_fast_ns();
	history->about.epochs = process->epochs;
	history->events = process->events;
	history->cost_ns = rrctl_steward_cost_ns(process);
	mutex_unlock(&history->lock);

	farewell = process->farewell;
	process->farewell = NULL;
	rrctl_history_write_farewell(history, farewell);
	rrctl_ring_add(&process->tree->ring, farewell);
	rrctl_tree_remove(process->tree, process);
}

static void release(struct work_struct *work)
{
	struct rrctl_process *process = container_of(work, struct rrctl_process, release);

	timer_delete_sync(&process->epoch_timer);
	/* In this order, since the token's interrupt work queues the other. */
	rrctl_token_deinit(&process->token);
	cancel_work_sync(&process->finish);
	rrctl_checkpoint_put(process->newest);
	rrctl_checkpoint_put(process->draft);
	rrctl_ledger_put(process->ledger);
	rrctl_epoch_put(process->farewell);
	rrctl_history_put(process->history);
	if (process->armed_mm)
		mmdrop(process->armed_mm);
	rrctl_tree_put(process->tree);
	kfree(process);
}

static void release_later(struct kref *refs)
{
	rrctl_trees_queue_work(&container_of(refs, struct rrctl_process, refs)->release);
}

void rrctl_process_put(struct rrctl_process *process)
{
	if (process)
		kref_put(&process->refs, release_later);
}

static void epoch_is_overdue(struct timer_list *timer)
{
	struct rrctl_process *process = container_of(timer, struct rrctl_process, epoch_timer);

	rrctl_token_kick_owner(&process->token);
	rrctl_lanes_kick(&process->lanes);
}

/* @parent may be NULL. */
struct rrctl_process *rrctl_process_create(struct rrctl_tree *tree, struct rrctl_history *parent)
{
	struct rrctl_process *process = kzalloc(sizeof(*process), RRCTL_GFP);

	if (!process)
		return NULL;
	process->history = rrctl_history_create(parent);
	process->farewell = process->history ? rrctl_epoch_create(process->history) : NULL;
	if (!process->farewell) {
		rrctl_history_put(process->history);
		kfree(process);
		return NULL;
	}
	process->started = parent || !tree->options.at_exec;
	kref_init(&process->refs);
	INIT_WORK(&process->finish, finish);
	INIT_WORK(&process->release, release);
	kref_get(&tree->refs);
	process->tree = tree;
	spin_lock_init(&process->threads_lock);
	INIT_LIST_HEAD(&process->threads);
	rrctl_token_init(&process->token, &process->finish);
	rrctl_lanes_init(&process->lanes, tree->options.sync);
	mutex_init(&process->vdso.lock);
	sema_init(&process->errand_turn, 1);
	rrctl_sharer_init(&process->sharer);
	timer_setup(&process->epoch_timer, epoch_is_overdue, 0);
	rrctl_survey_init(&process->survey);
	rrctl_deferred_init(&process->deferred);
	INIT_LIST_HEAD(&process->pt_streams);
	INIT_LIST_HEAD(&process->contexts);
	return process;
}

/* Enters it in the tree, as the recording of @task, which the caller then makes its thread. */
int rrctl_process_begin(struct rrctl_process *process, struct task_struct *task)
{
	struct rrctl_history *history = process->history;
	int err;

	history->pid = get_task_pid(task, PIDTYPE_TGID);
	history->about.pid = pid_nr_ns(history->pid, process->tree->pid_ns);
	history->about.start_ns = ktime_get_mono_fast_ns();
	process->mm = READ_ONCE(task->mm);
	atomic_add(!process->present, &process->tree->absent);
	err = rrctl_tree_add(process->tree, process);
	if (err)
		rrctl_program_set_present(process, true);
	return err;
}

/* As rrctl_process_begin(), and takes in all of its threads. */
int rrctl_process_begin_as_stray(struct rrctl_process *process, struct task_struct *leader)
{
	int err = rrctl_process_begin(process, leader);

	if (err)
		return err;
	err = rrctl_strays_enlist(process, leader);
	if (err > 0)
		return 0;
	rrctl_ring_discard(&process->tree->ring, process->history);
	rrctl_process_stop(process, RRCTL_STOP_REQUEST, 0);
	return err ?: -ESRCH;
}

/* Returns a reference to one of its threads, if possible of its own; NULL if it has none. */
struct task_struct *rrctl_process_get_task(struct rrctl_process *process)
{
	struct task_struct *task = NULL;
	struct rrctl_thread *thread;

	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling) {
		task = thread->task;
		if (!thread->lodger && !(task->flags & PF_EXITING))
			break;
	}
	if (task)
		get_task_struct(task);
	spin_unlock(&process->threads_lock);
	return task;
}

/* For one of its threads, or an errand. Without a thread, only root will have access. */
void rrctl_process_identify(struct rrctl_process *process, struct rrctl_identity *identity)
{
	struct task_struct *task = current->flags & PF_KTHREAD ? rrctl_process_get_task(process) :
								 get_task_struct(current);

	*identity = (struct rrctl_identity){};
	if (task) {
		rrctl_identity_init(identity, task, current->mm);
		put_task_struct(task);
	}
}

/* Its credentials may have changed. Ends the recording if its starter has lost access. */
bool rrctl_process_may_go_on(struct rrctl_process *process)
{
	struct rrctl_identity identity;
	bool allowed;

	rrctl_process_identify(process, &identity);
	allowed = rrctl_access_identity(process->tree->starter, &identity);
	if (allowed)
		rrctl_history_note_identity(process->history, &identity);
	else
		rrctl_process_stop(process, RRCTL_STOP_PRIVILEGE, 0);
	rrctl_identity_deinit(&identity);
	return allowed;
}

void rrctl_process_kick(struct rrctl_process *process)
{
	struct rrctl_thread *thread;

	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling)
		rrctl_thread_kick(thread);
	spin_unlock(&process->threads_lock);
}

/* Ends the recording, from any task. The first reason given is the one that counts. */
void rrctl_process_stop(struct rrctl_process *process, enum rrctl_stop reason, u32 detail)
{
	struct rrctl_tree *tree = process->tree;
	struct rrctl_thread *thread;

	/* Its death is then the recorder's doing. Pairs with rrctl_tree_stop(). */
	if (smp_load_acquire(&tree->stopped) && tree->signal) {
		reason = RRCTL_STOP_REQUEST;
		detail = tree->signal;
	}
	spin_lock(&process->threads_lock);
	if (process->stop) {
		spin_unlock(&process->threads_lock);
		return;
	}
	process->stop = reason;
	process->stop_detail = detail;
	rrctl_token_abolish(&process->token);
	list_for_each_entry(thread, &process->threads, sibling) {
		rrctl_thread_kick(thread);
		if (!list_empty(&thread->waiting))
			wake_up_process(thread->task);
	}
	spin_unlock(&process->threads_lock);

	rrctl_lanes_wake_all(&process->lanes);
	wake_up_all(&tree->ring.changed);
	wake_up_all(&tree->sites.changed);
	rrctl_trees_queue_work(&process->finish);
}

/* For one of its threads, which has learnt that all of them are to end. */
void rrctl_process_die(struct rrctl_process *process)
{
	enum rrctl_stop stop = READ_ONCE(process->stop);
	int status = current->signal->group_exit_code;

	/* Its export will have no /proc to ask. Most children end well, and are not worth it. */
	if (READ_ONCE(process->tree->attached) && (!stop || stop == RRCTL_STOP_EXIT) &&
	    (status || process->number == 1))
		rrctl_history_note_death(process->history);
	rrctl_process_stop(process, RRCTL_STOP_EXIT, status);
}

/* With the caller's own right to do so. */
void rrctl_process_signal(struct rrctl_process *process, int signal)
{
	struct rrctl_thread *thread;

	kill_pid(process->history->pid, signal, 0);
	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling) {
		if (thread->lodger && thread_group_leader(thread->task))
			kill_pid(task_tgid(thread->task), signal, 0);
	}
	spin_unlock(&process->threads_lock);
}

/*
 * Called on behalf of the device's opener. If that has lost its access to the process, the recording
 * ends; each epoch is then judged by what the process was at its time.
 */
void rrctl_process_check_access(struct rrctl_process *process)
{
	struct task_struct *task;

	if (rrctl_process_is_stopped(process))
		return;
	task = get_pid_task(process->history->pid, PIDTYPE_TGID);
	if (!task)
		return;
	if (!rrctl_access_task(task))
		rrctl_process_stop(process, RRCTL_STOP_PRIVILEGE, 0);
	put_task_struct(task);
}
