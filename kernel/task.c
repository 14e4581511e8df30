// SPDX-License-Identifier: GPL-2.0
/* task.c - follows the birth and death of threads and processes. */
#include <linux/sched/signal.h>

#include "epoch.h"
#include "hooks.h"
#include "point.h"
#include "program.h"
#include "robust.h"

static void log_spawn(struct rrctl_log *log, struct rrctl_thread *parent,
		      struct rrctl_thread *thread)
{
	struct rrctl_epoch_info *info = &parent->process->epoch->info;

	rrctl_log_append(log, RRCTL_LOG_SPAWN, 0, thread->tid, NULL, 0);
	rrctl_log_append(log, RRCTL_LOG_REGS, 0, RRCTL_ALL_REGS, thread->regs,
			 sizeof(thread->regs));
	rrctl_cpu_log_extended(log, thread->task);
	rrctl_log_append(log, RRCTL_LOG_CPU, 0, thread->cpu.logged, NULL, 0);
	rrctl_log_select(log, parent->tid);
	info->threads = max(info->threads, READ_ONCE(parent->process->nr_threads));
}

static void adopt(struct rrctl_thread *parent, struct task_struct *child)
{
	struct rrctl_thread *thread = parent->unborn;

	parent->unborn = NULL;
	thread->cpu.armed = parent->cpu.armed;
	thread->cpu.own_tsc_trap = parent->cpu.own_tsc_trap;
	thread->cpu.own_cpuid_trap = parent->cpu.own_cpuid_trap;
	rrctl_cpu_get_regs(thread->regs, task_pt_regs(child));
	rrctl_thread_adopt(thread, child);
}

static void follow_thread(struct rrctl_thread *parent, struct task_struct *child)
{
	struct rrctl_thread *thread = parent->unborn;
	struct rrctl_log *log = parent->process->log;

	adopt(parent, child);
	/* The child would store this itself, before it has the token. */
	if (child->set_child_tid) {
		put_user(task_pid_nr_ns(child, task_active_pid_ns(child)), child->set_child_tid);
		rrctl_log_memory(log, child->set_child_tid, sizeof(int));
		child->set_child_tid = NULL;
	}
	if (log)
		log_spawn(log, parent, thread);
}

/* It takes its first checkpoint itself, before its first instruction. */
static bool follow_process(struct rrctl_thread *parent, struct task_struct *child)
{
	struct rrctl_process *process = parent->unborn->process;

	rrctl_vdso_inherit(&process->vdso, &parent->process->vdso);
	rrctl_sharer_inherit(&process->sharer, &parent->process->sharer);
	if (parent->process->armed_mm == current->mm)
		rrctl_sites_note_armed(process, child->mm);
	process->lanes.governor.uses_rights =
		READ_ONCE(parent->process->lanes.governor.uses_rights);
	process->present = parent->process->present;
	process->exec_id = parent->process->exec_id;
	process->vdso_state = parent->process->vdso_state;
	/* Its first checkpoint can share the copies that are in this one. */
	process->newest = rrctl_checkpoint_get(parent->process->newest);
	/* It still maps the rings. */
	process->lasting_hazards = parent->process->lasting_hazards & RRCTL_HAZARD_ASYNC_IO;
	if (rrctl_process_begin(process, child))
		return false;
	adopt(parent, child);
	return true;
}

static bool follow(struct rrctl_thread *parent, struct task_struct *child)
{
	struct rrctl_thread *unborn = parent->unborn;
	bool shares_memory = child->mm == current->mm;

	if (!rrctl_point_hold(parent))
		return false;
	/* The flags of a clone3 are in memory, and may have changed since we looked. */
	if (unborn && shares_memory == (unborn->process == parent->process)) {
		if (!shares_memory)
			return follow_process(parent, child);
		follow_thread(parent, child);
		return true;
	}
	if (shares_memory)
		rrctl_process_stop(parent->process, RRCTL_STOP_MEMORY, 0);
	return false;
}

static void let_child_go(struct rrctl_thread *parent, struct task_struct *child)
{
	struct rrctl_process *process = parent->process;

	rrctl_cpu_disarm_child(parent, child);
	rrctl_program_release_child(process, child);
	if (!same_thread_group(child, current))
		atomic64_inc(&process->tree->forks);
}

void rrctl_wrap_wake_up_new_task(struct task_struct *child)
{
	struct rrctl_thread *parent = rrctl_thread_current();
	bool parent_waits = child->vfork_done || current->ptrace;

	/* The parent may have lost its keys since they were copied. */
	if (READ_ONCE(parent->process->lanes.has_tagged) && child->mm && child->mm != current->mm) {
		mmap_read_lock(child->mm);
		rrctl_keys_strip(child->mm, 0, TASK_SIZE_MAX);
		mmap_read_unlock(child->mm);
	}
	if (parent->stray)
		rrctl_stray_follow(parent, child);
	if (parent->revives) {
		set_tsk_thread_flag(child, TIF_NOTIFY_SIGNAL);
		adopt(parent, child);
	}
	/* The kernel's own workers run no user code. */
	if (!parent->is_cloning) {
		rrctl_original(wake_up_new_task)(child);
		return;
	}
	parent->is_cloning = false;
	if (!follow(parent, child))
		let_child_go(parent, child);
	rrctl_original(wake_up_new_task)(child);

	/* For the child to exec, or in a stop for a debugger that waits for the other threads. */
	if (parent_waits) {
		rrctl_call_log_clone(&parent->call);
		rrctl_thread_may_pass(parent);
	}
}

/* Returns whether it takes its process with it. */
static bool begin_to_die(struct rrctl_thread *thread)
{
	WRITE_ONCE(thread->may_pass, false);
	if (thread->stray)
		rrctl_stray_set(thread, RRCTL_ROAMING);
	if (thread->lodger || !(READ_ONCE(current->signal->flags) & SIGNAL_GROUP_EXIT))
		return false;
	rrctl_process_die(thread->process);
	return true;
}

/* Later recordings wait for the task to arrive, and no other hook will tell them that it cannot. */
static void leave_successors(struct rrctl_thread *thread)
{
	struct rrctl_thread *successor;

	while ((successor = rrctl_thread_successor(thread))) {
		begin_to_die(successor);
		rrctl_thread_leave(successor);
	}
}

/* Where a dying thread writes to its process's memory for the last time. */
void rrctl_wrap_exit_mm_release(struct task_struct *task, struct mm_struct *mm)
{
	struct rrctl_thread *thread = rrctl_thread_current();
	int __user *tid_word = task->clear_child_tid;
	struct rrctl_process *process = thread->process;
	struct rrctl_log *log = NULL;
	struct rrctl_robust robust;
	bool is_unseen = thread->doomed || READ_ONCE(task->signal->group_exec_task);

	if (!begin_to_die(thread) && !thread->stray && !is_unseen && rrctl_point_hold(thread)) {
		if (thread->ran_unlogged)
			rrctl_epoch_close(process, NULL, RRCTL_END_STALL, 0);
		rrctl_preempt_cancel(thread);
		log = rrctl_point_hold_pages(thread) ? process->log : NULL;
	}
	/* An exec or a rollback holds the token, and waits for this thread to be gone. */
	if (!thread->doomed && !READ_ONCE(task->signal->group_exec_task))
		rrctl_sharing_take_to_die(thread);

	rrctl_robust_note(&robust);
	rrctl_original(exit_mm_release)(task, mm);
	if (log || READ_ONCE(process->sharer.shares))
		rrctl_robust_settle(&robust, log);
	if (tid_word)
		rrctl_log_memory(log, tid_word, sizeof(*tid_word));
	rrctl_log_append(log, RRCTL_LOG_EXIT, 0, 0, NULL, 0);
	leave_successors(thread);
	rrctl_thread_leave(thread);
}
