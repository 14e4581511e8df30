// SPDX-License-Identifier: GPL-2.0
/*
 * program.c - makes an address space fit to be recorded, and gives it back. All of it runs under the
 * token, in that address space.
 */
#include "program.h"

#include <linux/elf.h>

#include "epoch.h"
#include "point.h"
#include "registry.h"
#include "stray.h"
#include "thread.h"

static bool exec_gained_privilege(void)
{
	const unsigned long *auxv = current->mm->saved_auxv;

	for (unsigned int i = 0; i < AT_VECTOR_SIZE - 1 && auxv[i] != AT_NULL; i += 2) {
		if (auxv[i] == AT_SECURE && auxv[i + 1])
			return true;
	}
	return false;
}

/* While any process of a tree is absent, it may write to shared memory unseen. */
void rrctl_program_set_present(struct rrctl_process *process, bool present)
{
	if (process->present != present)
		atomic_add(present ? -1 : 1, &process->tree->absent);
	process->present = present;
}

static bool redirect_vdso(struct rrctl_process *process)
{
	if (rrctl_vdso_redirect(&process->vdso, process->tree->options.vdso))
		rrctl_process_stop(process, RRCTL_STOP_VDSO, 0);
	if (!rrctl_process_is_stopped(process))
		return true;
	/* The threads may all have left by now. */
	rrctl_vdso_restore(&process->vdso);
	return false;
}

static bool may_be_recorded(struct rrctl_process *process, struct task_struct *task)
{
	if (READ_ONCE(task->self_exec_id) != process->exec_id && exec_gained_privilege())
		rrctl_process_stop(process, RRCTL_STOP_PRIVILEGE, 0);
	if (rrctl_process_is_stopped(process) || !rrctl_process_may_go_on(process))
		return false;
	rrctl_history_note_program(process->history, task);
	process->exec_id = READ_ONCE(task->self_exec_id);
	if (test_tsk_thread_flag(task, TIF_ADDR32))
		rrctl_process_stop(process, RRCTL_STOP_ABI, 0);
	return !rrctl_process_is_stopped(process);
}

/* After an exec. The new program has yet to run, and its thread is the only one. */
void rrctl_program_begin(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_tree *tree = process->tree;

	if (exec_gained_privilege())
		rrctl_process_stop(process, RRCTL_STOP_PRIVILEGE, 0);
	else if (!user_64bit_mode(current_pt_regs()))
		rrctl_process_stop(process, RRCTL_STOP_ABI, 0);
	if (!may_be_recorded(process, current))
		return;
	process->mm = current->mm;
	if (!redirect_vdso(process))
		return;

	if (!process->started)
		rrctl_streams_note(&tree->streams, current);
	process->started = true;
	process->vdso_state = RRCTL_VDSO_READY;
	process->retry_ns = 0;
	process->lasting_hazards = 0;
	WRITE_ONCE(process->lanes.governor.uses_rights, false);
	rrctl_program_set_present(process, true);
	thread->tid = task_pid_nr_ns(current, tree->pid_ns);
	rrctl_cpu_arm(thread);
	rrctl_sites_arm(thread, 0, TASK_SIZE_MAX);
}

static u32 find_hazards(struct rrctl_process *process)
{
	struct rrctl_thread *thread;
	bool found = false;

#ifdef CONFIG_AIO
	found = rcu_access_pointer(current->mm->ioctx_table);
#endif
	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling) {
#ifdef CONFIG_IO_URING
		found |= !!READ_ONCE(thread->task->io_uring);
#endif
	}
	spin_unlock(&process->threads_lock);
	return found ? RRCTL_HAZARD_ASYNC_IO : 0;
}

/* Their threads that still sleep would otherwise undo our changes along with their own. */
static void supersede_earlier(struct task_struct *task)
{
	struct rrctl_process *earlier;

	while ((earlier = rrctl_registry_get_lingering(task))) {
		if (earlier->mm == current->mm)
			rrctl_vdso_restore(&earlier->vdso);
		rrctl_sites_supersede(earlier);
		rrctl_process_put(earlier);
	}
}

/* For a program that has been running. Every known thread is hooked, and none is in a clone. */
static bool take_over(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	struct task_struct *task = rrctl_process_get_task(process);
	bool ready;

	if (!task)
		return false;
	/* An errand may have borrowed the address space before a stray's exec. */
	ready = READ_ONCE(task->mm) == current->mm && !rrctl_strays_enlist(process, task) &&
		may_be_recorded(process, task);
	if (ready)
		supersede_earlier(task);
	put_task_struct(task);
	if (!ready)
		return false;

	process->mm = current->mm;
	process->lasting_hazards = find_hazards(process);
	if (!rrctl_sharing_update(thread, 0, TASK_SIZE_MAX))
		return false;
	rrctl_program_set_present(process, true);
	rrctl_sites_arm(thread, 0, TASK_SIZE_MAX);
	return true;
}

static bool any_thread_at(struct rrctl_process *process,
			  bool (*test)(const u32 *offsets, unsigned long addr))
{
	struct rrctl_thread *thread;
	bool found = false;

	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling)
		found |= test(process->tree->options.vdso, thread->regs[RRCTL_RIP]);
	spin_unlock(&process->threads_lock);
	return found;
}

/* A thread inside the vDSO has to finish what it began there, which replay could not repeat. */
static bool drain_vdso(struct rrctl_process *process)
{
	if (process->vdso_state == RRCTL_VDSO_ORIGINAL &&
	    !any_thread_at(process, rrctl_vdso_is_under_patch) && redirect_vdso(process))
		process->vdso_state = RRCTL_VDSO_DRAINING;
	if (process->vdso_state == RRCTL_VDSO_DRAINING &&
	    !any_thread_at(process, rrctl_vdso_is_original_code))
		process->vdso_state = RRCTL_VDSO_READY;
	return process->vdso_state == RRCTL_VDSO_READY;
}

/* A stray that slept through the start of a pause may have replaced the program since. */
static bool catch_up_with_exec(struct rrctl_process *process)
{
	struct task_struct *task = rrctl_process_get_task(process);
	bool is_here, has_changed;

	if (!task)
		return false;
	is_here = READ_ONCE(task->mm) == current->mm;
	has_changed = READ_ONCE(task->self_exec_id) != process->exec_id;
	put_task_struct(task);
	if (!process->present || !has_changed)
		return true;
	if (!is_here)
		return false;
	rrctl_vdso_forget(&process->vdso);
	rrctl_program_release(process);
	return true;
}

/* No epoch is open. Returns whether one can begin now; the tokens are then still held. */
bool rrctl_program_is_ready(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;

	if (READ_ONCE(process->tree->phase) != RRCTL_RECORDING || process->is_held ||
	    !rrctl_process_is_calm(process) || !catch_up_with_exec(process))
		return false;
	/* Whatever ended the last epoch may have changed any mapping. */
	if (process->present ? !rrctl_sharing_update(thread, 0, TASK_SIZE_MAX) : !take_over(thread))
		return false;
	rrctl_strays_capture(process);
	if (!drain_vdso(process)) {
		if (!thread->visitor)
			rrctl_preempt_soon(thread);
		return false;
	}
	return !process->sharer.shares || !atomic_read(&process->tree->absent);
}

/* A signal handler that was running at the attach may have interrupted the vDSO. */
void rrctl_program_returned_to(struct rrctl_thread *thread, const struct pt_regs *regs)
{
	struct rrctl_process *process = thread->process;

	if (!rrctl_vdso_is_original_code(process->tree->options.vdso, regs->ip) ||
	    !rrctl_point_hold(thread))
		return;
	rrctl_epoch_close(process, NULL, RRCTL_END_STRAY, 0);
	rrctl_vdso_restore(&process->vdso);
	process->vdso_state = RRCTL_VDSO_ORIGINAL;
}

/* Its threads are about to run unrecorded for a while. */
void rrctl_program_release(struct rrctl_process *process)
{
	if (!process->present)
		return;
	rrctl_program_set_present(process, false);
	rrctl_vdso_restore(&process->vdso);
	process->vdso_state = RRCTL_VDSO_ORIGINAL;
	rrctl_sites_disarm(process, current->mm);
	rrctl_sharing_leave(process);
	rrctl_checkpoint_put(process->newest);
	process->newest = NULL;
}

/*
 * A pause begins. A stray that sleeps now will run on without passing any of our hooks. A held
 * process runs nothing, and could not be taken over again for those that it shares memory with.
 */
void rrctl_program_pause(struct rrctl_process *process)
{
	if (!process->is_held && catch_up_with_exec(process))
		rrctl_program_release(process);
}

/* @child has the address space or a copy of it, and has yet to run. It needs no token. */
void rrctl_program_release_child(struct rrctl_process *process, struct task_struct *child)
{
	rrctl_vdso_restore_child(&process->vdso, child);
	rrctl_sites_disarm(process, child->mm);
}
