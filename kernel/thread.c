// SPDX-License-Identifier: GPL-2.0
/*
 * thread.c - takes a thread in and lets it go.
 * Others reach a thread only by kicking it: it then runs attend() before its next user instruction.
 */
#include "thread.h"

#include <linux/module.h>
#include <linux/slab.h>

#include "compat/symbols.h"
#include "point.h"
#include "pt.h"
#include "registry.h"
#include "signal.h"
#include "syscall/entry.h"

static void sched_in(struct preempt_notifier *notifier, int cpu)
{
	struct rrctl_thread *thread = container_of(notifier, struct rrctl_thread, notifier);

	WRITE_ONCE(thread->switching_out, false);
	if (unlikely(thread->stray))
		rrctl_stray_sched_in(thread);
	else if (likely(READ_ONCE(thread->summoned) != RRCTL_PRESENT))
		rrctl_cpu_note_migration(thread, cpu);
}

static void sched_out(struct preempt_notifier *notifier, struct task_struct *next)
{
	struct rrctl_thread *thread = container_of(notifier, struct rrctl_thread, notifier);

	if (unlikely(thread->stray))
		rrctl_stray_sched_out(thread);
	if (!thread->may_pass || task_is_running(current))
		return;
	WRITE_ONCE(thread->switching_out, true);
	rrctl_token_release_in_scheduler(&thread->process->tree->sharing.token, thread);
	rrctl_token_release_in_scheduler(&thread->process->token, thread);
}

struct preempt_ops rrctl_preempt_ops = {
	.sched_in = sched_in,
	.sched_out = sched_out,
};

void rrctl_thread_release_tokens(struct rrctl_thread *thread)
{
	rrctl_token_release(&thread->process->tree->sharing.token, thread);
	rrctl_token_release(&thread->process->token, thread);
}

/* Its next point, if it has one, provides them again. */
void rrctl_thread_release_hardware(struct rrctl_thread *thread)
{
	rrctl_counter_close(&thread->counter);
	thread->counter_retry = 0;
	rrctl_pt_retire(thread);
}

static void attend_between_points(struct rrctl_thread *thread, struct pt_regs *regs)
{
	if (!rrctl_point_hold(thread))
		return;
	/* In parallel, other segments could come between these records and their point. */
	if (thread->runner.keys && thread->cpu.nr_moves >= RRCTL_MOVES_MAX / 2)
		rrctl_preempt_after(thread, 0);
	else if (!thread->runner.keys && thread->cpu.nr_moves)
		rrctl_cpu_log_migrations(thread);
	rrctl_lane_attend(thread, false);
	rrctl_preempt_attend(thread, regs);
}

/* Behind that of an earlier recording, which stays in charge until it has left. */
void rrctl_thread_hook(struct rrctl_thread *thread)
{
	hlist_add_tail_rcu(&thread->notifier.link, &thread->task->preempt_notifiers);
}

static void hook_self(struct rrctl_thread *thread)
{
	preempt_disable();
	if (hlist_unhashed(&thread->notifier.link)) {
		rrctl_thread_hook(thread);
		if (!thread->stray) {
			rrctl_cpu_note_migration(thread, smp_processor_id());
			rrctl_entry_arm(thread);
		}
	}
	preempt_enable();
}

static void attend_arrived(struct rrctl_thread *thread, struct pt_regs *regs)
{
	struct rrctl_process *process = thread->process;

	rrctl_thread_enter(thread);
	if (rrctl_point_is_reached(regs) || !process->started) {
		rrctl_point_end(thread, regs);
		if (thread->runner.keys && rrctl_point_hold(thread))
			rrctl_lane_attend(thread, true);
	} else {
		attend_between_points(thread, regs);
	}
	rrctl_thread_return(thread);
	if (rrctl_process_wants_threads(process))
		return;

	/* Its next call has to be hidden from seccomp. */
	if (rrctl_vdso_is_about_to_call(regs)) {
		if (rrctl_process_is_stopped(process))
			rrctl_thread_release_tokens(thread);
		thread->work_postponed = true;
	} else if (rrctl_process_is_stopped(process)) {
		rrctl_thread_leave(thread);
	} else if (thread->runner.keys) {
		thread->work_postponed = true;
	} else if (process->started && !thread->lodger && rrctl_point_hold(thread)) {
		rrctl_stray_depart(thread);
	}
}

static void attend_in_task(struct rrctl_thread *thread)
{
	if (current->flags & PF_EXITING) {
		/* It died before it was ever hooked. */
		if (!thread->stray || (READ_ONCE(current->signal->flags) & SIGNAL_GROUP_EXIT))
			rrctl_process_stop(thread->process, RRCTL_STOP_EXIT, current->exit_code);
		rrctl_thread_leave(thread);
		return;
	}
	if (thread->depth) {
		thread->work_postponed = true;
		return;
	}

	/* This run does what was put off. Left set, the flag would queue one run after another. */
	thread->work_postponed = false;
	hook_self(thread);
	if (READ_ONCE(thread->summoned))
		set_thread_flag(TIF_NOTIFY_SIGNAL);
	if (!thread->stray)
		attend_arrived(thread, current_pt_regs());
	else if (rrctl_process_is_stopped(thread->process))
		rrctl_thread_leave(thread);
	else
		rrctl_stray_attend(thread, current_pt_regs());
}

static void attend(struct callback_head *work)
{
	struct rrctl_thread *thread = container_of(work, struct rrctl_thread, work);

	/* Fully ordered: either this run sees what a kicker changed, or it is kicked again. */
	atomic_xchg(&thread->work_queued, 0);
	if (!thread->left)
		attend_in_task(thread);
	rrctl_thread_put(thread);
}

static int queue_attend(struct rrctl_thread *thread)
{
	int err;

	if (atomic_xchg(&thread->work_queued, 1))
		return 0;
	refcount_inc(&thread->refs);
	/* TWA_SIGNAL would interrupt a sleeping call. */
	err = rrctl_import(task_work_add)(thread->task, &thread->work, TWA_RESUME);
	if (err)
		refcount_dec(&thread->refs);
	return err;
}

/* Works in any context. The caller keeps @thread from leaving. */
void rrctl_thread_kick(struct rrctl_thread *thread)
{
	/* This fails only for a task that is exiting, and that one leaves anyway. */
	if (!thread->visitor)
		queue_attend(thread);
}

struct rrctl_thread *rrctl_thread_create(struct rrctl_process *process, struct rrctl_thread *parent)
{
	struct rrctl_thread *thread = kzalloc(sizeof(*thread), GFP_KERNEL | __GFP_NOWARN);

	if (!thread)
		return NULL;
	__module_get(THIS_MODULE);
	kref_get(&process->refs);
	thread->process = process;
	thread->call.thread = thread;
	thread->active_at = jiffies;
	refcount_set(&thread->refs, 1);
	INIT_LIST_HEAD(&thread->waiting);
	init_task_work(&thread->work, attend);
	preempt_notifier_init(&thread->notifier, &rrctl_preempt_ops);
	rrctl_preempt_init(thread);
	rrctl_chaos_init(thread, parent);
	return thread;
}

/* Stands for the current task in @process's token, and nowhere else. */
struct rrctl_thread *rrctl_thread_create_visitor(struct rrctl_process *process)
{
	struct rrctl_thread *thread = rrctl_thread_create(process, NULL);

	if (thread) {
		thread->task = current;
		thread->visitor = true;
	}
	return thread;
}

/* A thread that drops its last reference must return to the kernel without sleeping. */
void rrctl_thread_put(struct rrctl_thread *thread)
{
	if (!thread || !refcount_dec_and_test(&thread->refs))
		return;
	rrctl_process_put(thread->process);
	kfree(thread);
	module_put(THIS_MODULE);
}

static void add_to_list(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;

	lockdep_assert_held(&process->threads_lock);
	thread->lodger = task_tgid(thread->task) != process->history->pid;
	list_add_tail(&thread->sibling, &process->threads);
	WRITE_ONCE(process->nr_threads, process->nr_threads + 1);
	WRITE_ONCE(process->nr_lodgers, process->nr_lodgers + thread->lodger);
}

static void remove_from_list(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;

	lockdep_assert_held(&process->threads_lock);
	list_del(&thread->sibling);
	WRITE_ONCE(thread->summoned, RRCTL_UNSUMMONED);
	WRITE_ONCE(process->nr_threads, process->nr_threads - 1);
	WRITE_ONCE(process->nr_lodgers, process->nr_lodgers - thread->lodger);
}

static void join_process(struct rrctl_thread *thread)
{
	spin_lock(&thread->process->threads_lock);
	add_to_list(thread);
	spin_unlock(&thread->process->threads_lock);
}

static void part_from_process(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	bool last;

	rrctl_thread_release_hardware(thread);
	rrctl_registry_remove(thread);
	/* Before the token goes, so that the next holder's checkpoint does not find this thread. */
	spin_lock(&process->threads_lock);
	remove_from_list(thread);
	last = !process->nr_threads;
	spin_unlock(&process->threads_lock);

	if (last) {
		/* Unless it has stopped already, an unrecorded thread has replaced the process. */
		rrctl_process_stop(process, RRCTL_STOP_EXIT, current->exit_code);
		rrctl_sharing_leave(process);
	}
	rrctl_lane_leave(thread);
	rrctl_thread_release_tokens(thread);
}

/*
 * Takes in a task that exists already, which hooks itself on its next return to user mode. Fails with
 * EBUSY if it is being recorded, and with ESRCH if it is exiting.
 */
int rrctl_thread_enlist(struct rrctl_process *process, struct task_struct *task,
			enum rrctl_stray stray)
{
	struct rrctl_thread *thread = rrctl_thread_create(process, NULL);
	int err;

	if (!thread)
		return -ENOMEM;
	thread->task = task;
	thread->tid = task_pid_nr_ns(task, process->tree->pid_ns);
	err = rrctl_registry_claim(thread, stray);
	if (err)
		goto put;

	rrctl_stray_set(thread, stray);
	spin_lock(&process->threads_lock);
	add_to_list(thread);
	err = queue_attend(thread);
	if (err)
		remove_from_list(thread);
	spin_unlock(&process->threads_lock);
	if (!err)
		return 0;

	rrctl_stray_set(thread, RRCTL_ARRIVED);
	rrctl_registry_remove(thread);
put:
	rrctl_thread_put(thread);
	return err;
}

/* Takes in a new task, which has yet to run. It will wait for the token in attend(). */
void rrctl_thread_adopt(struct rrctl_thread *thread, struct task_struct *child)
{
	thread->task = child;
	thread->tid = task_pid_nr_ns(child, thread->process->tree->pid_ns);
	hlist_add_head(&thread->notifier.link, &child->preempt_notifiers);
	rrctl_entry_arm(thread);
	rrctl_thread_kick(thread);
	rrctl_registry_add(thread);
	join_process(thread);
}

/* The current thread has a new address space, and others stay in its old one. */
void rrctl_thread_move(struct rrctl_thread *thread, struct rrctl_process *process)
{
	part_from_process(thread);
	rrctl_process_put(thread->process);
	kref_get(&process->refs);
	thread->process = process;
	rrctl_registry_add(thread);
	join_process(thread);
	/* It may have been stopped before it had a thread to kick. */
	rrctl_thread_kick(thread);
}

/* The current task in a later recording, which waits for @thread to leave; or NULL. */
struct rrctl_thread *rrctl_thread_successor(struct rrctl_thread *thread)
{
	struct preempt_notifier *notifier = &thread->notifier;

	hlist_for_each_entry_continue(notifier, link) {
		if (notifier->ops == &rrctl_preempt_ops)
			return container_of(notifier, struct rrctl_thread, notifier);
	}
	return NULL;
}

static void go_on_unrecorded(struct rrctl_thread *thread)
{
	struct rrctl_thread *successor = rrctl_thread_successor(thread);
	struct rrctl_process *process = thread->process;

	/* Its work may have run already, and found us in charge. */
	if (successor)
		rrctl_thread_kick(successor);
	if (thread->lodger && thread_group_leader(current))
		atomic64_inc(&process->tree->forks);
	if (current->mm == process->mm) {
		rrctl_vdso_restore(&process->vdso);
		rrctl_sites_disarm(process, current->mm);
	}
	rrctl_cpu_disarm(thread);
	rrctl_point_release_deferred(thread);
	if (!thread->stray)
		rrctl_entry_disarm(thread);
}

/* Called by the thread itself, which must not use @thread afterwards. */
void rrctl_thread_leave(struct rrctl_thread *thread)
{
	WRITE_ONCE(thread->left, true);
	barrier(); /* from here on nobody else hooks it */
	thread->may_pass = false;
	rrctl_lane_set_rights(thread, RRCTL_OWN_RIGHTS);
	rrctl_preempt_deinit(thread);
	if (!hlist_unhashed(&thread->notifier.link)) {
		if (!(current->flags & PF_EXITING))
			go_on_unrecorded(thread);
		preempt_disable();
		preempt_notifier_unregister(&thread->notifier);
		preempt_enable();
	}
	rrctl_scratch_deinit(&thread->scratch);
	rrctl_call_deinit(&thread->call);
	part_from_process(thread);
	rrctl_stray_set(thread, RRCTL_ARRIVED);
	if (thread->doomed)
		complete(thread->doomed);
	rrctl_thread_put(thread);
}

/* Before a signal's delivery, which a later recording has to see. Returns who is then in charge. */
struct rrctl_thread *rrctl_thread_give_way(struct rrctl_thread *thread, const struct pt_regs *regs)
{
	while (rrctl_process_is_stopped(thread->process) && rrctl_thread_successor(thread) &&
	       !thread->depth && !rrctl_vdso_is_about_to_call(regs)) {
		rrctl_thread_leave(thread);
		thread = rrctl_thread_current();
	}
	return thread;
}
