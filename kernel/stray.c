// SPDX-License-Identifier: GPL-2.0
/*
 * stray.c - threads that run without the token: from an attach until they arrive, and in a pause.
 *
 * One that sleeps in a call is left alone, for ever if need be, and its saved registers serve for
 * checkpoints. But that call returns outside our wrapper. So whenever a stray may have changed
 * memory, the open epoch ends unclosed, and none begins until it has arrived or sleeps again.
 *
 * A stray arrives in one place only, on its way through signal delivery. Task work will not do: the
 * kernel also runs that in the middle of calls, and of a delivery that began before our hooks.
 */
#include "stray.h"

#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <uapi/linux/futex.h>

#include "compat/sched.h"
#include "compat/symbols.h"
#include "epoch.h"
#include "gfp.h"
#include "point.h"
#include "program.h"
#include "rollback/ledger.h"
#include "syscall/entry.h"
#include "syscall/table.h"
#include "thread.h"

/* Threads that may be born while the others are being counted. */
#define SPARE_TASKS 16
#define RETRY_NS NSEC_PER_MSEC

void rrctl_stray_set(struct rrctl_thread *thread, enum rrctl_stray state)
{
	struct rrctl_process *process = thread->process;
	bool was_roaming;

	preempt_disable();
	was_roaming = thread->stray == RRCTL_ROAMING;
	WRITE_ONCE(thread->stray, state);
	/* Fully ordered, against the memory that it changes and for rrctl_process_is_calm(). */
	if (was_roaming && state != RRCTL_ROAMING) {
		atomic_dec_return(&process->nr_roaming);
	} else if (!was_roaming && state == RRCTL_ROAMING) {
		atomic_inc_return(&process->nr_roaming);
		atomic_inc_return(&process->intrusions);
	}
	preempt_enable();
}

bool rrctl_process_wants_threads(const struct rrctl_process *process)
{
	return !rrctl_process_is_stopped(process) &&
	       (READ_ONCE(process->tree->phase) != RRCTL_PAUSED ||
		READ_ONCE(process->token.closed));
}

/* While one of these sleeps, another task may be using the memory or be about to. */
static bool may_park(struct task_struct *task)
{
	const struct pt_regs *regs = task_pt_regs(task);

	/* The other ABIs number their calls differently. */
	if ((task_thread_info(task)->status & TS_COMPAT) || (regs->orig_ax & __X32_SYSCALL_BIT))
		return !rrctl_call_is_under_way(regs);
	switch ((int)regs->orig_ax) {
	case __NR_clone:
	case __NR_clone3:
	case __NR_fork:
	case __NR_vfork:
	case __NR_execve:
	case __NR_execveat:
		return !rrctl_call_is_under_way(regs);
	/* Direct I/O may be filling pages that it has not pinned, and that a checkpoint would share. */
	case __NR_read:
	case __NR_readv:
	case __NR_pread64:
	case __NR_preadv:
	case __NR_preadv2:
		return !rrctl_call_is_under_way(regs) ||
		       !(READ_ONCE(task->__state) & TASK_UNINTERRUPTIBLE);
	default:
		return true;
	}
}

static bool writes_nothing(const struct pt_regs *regs)
{
	int operation = regs->si & FUTEX_CMD_MASK;

	if (!rrctl_call_is_under_way(regs))
		return false;
	if (regs->orig_ax == __NR_futex)
		return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
	return regs->orig_ax == __NR_pause || regs->orig_ax == __NR_rt_sigsuspend;
}

void rrctl_stray_sched_in(struct rrctl_thread *thread)
{
	bool is_quiet;

	if (thread->stray != RRCTL_PARKED)
		return;
	is_quiet = writes_nothing(current_pt_regs()) && atomic_read(&thread->work_queued);
	rrctl_stray_set(thread, is_quiet ? RRCTL_QUIET : RRCTL_ROAMING);
}

void rrctl_stray_sched_out(struct rrctl_thread *thread)
{
	if (thread->stray != RRCTL_ROAMING || task_is_running(current) || !may_park(current) ||
	    (current->flags & PF_EXITING))
		return;
	WRITE_ONCE(thread->switching_out, true);
	rrctl_stray_set(thread, RRCTL_PARKED);
}

/* The scheduler's locks keep the task from getting a CPU meanwhile. */
static int hook_sleeper(struct task_struct *task, void *context)
{
	struct rrctl_thread *thread = context;

	/* Pairs with the end of the context switch. */
	if (smp_load_acquire(&task->on_cpu) || task_is_running(task) || READ_ONCE(thread->left) ||
	    (task->flags & PF_EXITING) || rrctl_task_is_unborn(task) ||
	    !hlist_unhashed(&thread->notifier.link))
		return 0;
	rrctl_thread_hook(thread);
	if (may_park(task))
		rrctl_stray_set(thread, RRCTL_PARKED);
	return 0;
}

/* Asks every stray to arrive, and parks those that sleep. */
void rrctl_strays_call(struct rrctl_process *process)
{
	struct rrctl_thread *thread;

	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling) {
		if (!READ_ONCE(thread->stray))
			continue;
		rrctl_thread_kick(thread);
		rrctl_import(task_call_func)(thread->task, hook_sleeper, thread);
	}
	spin_unlock(&process->threads_lock);
}

static size_t get_threads(struct task_struct *leader, struct task_struct **tasks, size_t room)
{
	struct task_struct *task;
	size_t count = 0;

	rcu_read_lock();
	if (pid_alive(leader)) {
		for_each_thread(leader, task) {
			if (count < room)
				tasks[count++] = get_task_struct(task);
		}
	}
	rcu_read_unlock();
	return count;
}

/* Takes in those of @leader's threads that are not yet known. Returns 1 if there were any, or 0. */
int rrctl_strays_enlist(struct rrctl_process *process, struct task_struct *leader)
{
	size_t count, room = get_nr_threads(leader) + SPARE_TASKS;
	struct task_struct **tasks = kvmalloc_array(room, sizeof(*tasks), RRCTL_GFP);
	int result;

	if (!tasks)
		return -ENOMEM;
	count = get_threads(leader, tasks, room);
	result = count == room;
	for (size_t i = 0; i < count; i++) {
		int err = -ESRCH;

		if (!(tasks[i]->flags & (PF_EXITING | RRCTL_PF_WORKER)))
			err = rrctl_thread_enlist(process, tasks[i], RRCTL_ROAMING);
		if (err == -ENOMEM || (!err && !result))
			result = err ?: 1;
		put_task_struct(tasks[i]);
	}
	kvfree(tasks);
	return result;
}

/* Takes the registers of the strays as the first that the next epoch has of them. */
void rrctl_strays_capture(struct rrctl_process *process)
{
	struct rrctl_thread *thread;

	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling) {
		const struct pt_regs *regs = task_pt_regs(thread->task);

		if (!READ_ONCE(thread->stray))
			continue;
		thread->tid = task_pid_nr_ns(thread->task, process->tree->pid_ns);
		rrctl_cpu_get_regs(thread->regs, regs);
		if (rrctl_call_is_under_way(regs))
			thread->regs[RRCTL_RAX] = regs->orig_ax;
	}
	spin_unlock(&process->threads_lock);
}

static void roam_on(struct rrctl_thread *thread)
{
	rrctl_stray_set(thread, RRCTL_ROAMING);
	rrctl_point_release_deferred(thread);
}

/* Its task work is running. */
void rrctl_stray_attend(struct rrctl_thread *thread, struct pt_regs *regs)
{
	if (!rrctl_process_wants_threads(thread->process)) {
		roam_on(thread);
	} else if (rrctl_call_is_under_way(regs) || rrctl_thread_current() != thread) {
		/* The call goes on, or an earlier recording has yet to let go of the thread. */
		roam_on(thread);
		rrctl_preempt_kick_after(thread, RETRY_NS);
	} else {
		set_thread_flag(TIF_NOTIFY_SIGNAL);
	}
}

/* Returns whether it has. Its registers are then in the log, and it is at a point. */
bool rrctl_stray_arrive(struct rrctl_thread *thread, struct pt_regs *regs)
{
	struct rrctl_process *process = thread->process;

	if (!rrctl_process_wants_threads(process) || fatal_signal_pending(current))
		goto refuse;
	rrctl_cpu_save_extended();
	rrctl_stray_set(thread, RRCTL_QUIET);
	if (!rrctl_point_hold(thread))
		goto refuse;

	rrctl_epoch_check_intrusions(process);
	if ((int)regs->orig_ax >= 0)
		rrctl_table_note_unseen(process->ledger, regs);
	thread->tid = task_pid_nr_ns(current, process->tree->pid_ns);
	rrctl_point_mark(regs);
	preempt_disable();
	rrctl_stray_set(thread, RRCTL_ARRIVED);
	rrctl_cpu_note_migration(thread, smp_processor_id());
	preempt_enable();
	rrctl_entry_arm(thread);
	rrctl_cpu_arm(thread);
	rrctl_point_release_deferred(thread);
	if (!user_64bit_mode(regs))
		rrctl_process_stop(process, RRCTL_STOP_ABI, 0);
	thread->point_ns = ktime_get_mono_fast_ns();
	rrctl_point_end(thread, regs);
	/* A pause may have begun while it waited. */
	thread->work_postponed |= !rrctl_process_wants_threads(process);
	return true;

refuse:
	roam_on(thread);
	rrctl_thread_release_tokens(thread);
	return false;
}

/* The recording is paused. The thread holds the token, on its way to user mode. */
void rrctl_stray_depart(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;

	rrctl_epoch_close(process, NULL, RRCTL_END_STALL, 0);
	rrctl_ledger_note_gap(process->ledger);
	/* An epoch may have begun in the pause, if no errand could get at the process. */
	WRITE_ONCE(process->gathered, false);
	rrctl_program_release(process);
	rrctl_preempt_cancel(thread);
	rrctl_thread_release_hardware(thread);
	rrctl_cpu_log_migrations(thread);
	rrctl_cpu_disarm(thread);
	rrctl_entry_disarm(thread);
	roam_on(thread);
	rrctl_thread_release_tokens(thread);
	/* The pause may be over already. */
	if (rrctl_process_wants_threads(process))
		rrctl_thread_kick(thread);
}

static int follow_process(struct rrctl_process *parent, struct task_struct *child)
{
	struct rrctl_process *process = rrctl_process_create(parent->tree, parent->history);
	int err;

	if (!process)
		return -ENOMEM;
	process->exec_id = READ_ONCE(parent->exec_id);
	err = rrctl_process_begin_as_stray(process, child);
	rrctl_process_put(process);
	return err;
}

/* @child is a stray's, and has yet to run. */
void rrctl_stray_follow(struct rrctl_thread *parent, struct task_struct *child)
{
	struct rrctl_process *process = parent->process;

	if ((child->flags & RRCTL_PF_WORKER) || rrctl_process_is_stopped(process))
		return;
	if (same_thread_group(child, current)) {
		if (rrctl_thread_enlist(process, child, RRCTL_ROAMING) == -ENOMEM)
			rrctl_process_stop(process, RRCTL_STOP_MEMORY, 0);
		return;
	}
	if (child->mm != current->mm)
		rrctl_program_release_child(process, child);
	if (child->mm == current->mm || process->tree->options.no_follow ||
	    follow_process(process, child))
		atomic64_inc(&process->tree->forks);
}
