// SPDX-License-Identifier: GPL-2.0
/* lifecycle.c - the calls that create, replace, reschedule and end threads. */
#include <linux/auxvec.h>
#include <linux/sched/coredump.h>
#include <linux/uaccess.h>
#include <uapi/linux/sched.h>

#include "epoch.h"
#include "point.h"
#include "program.h"
#include "pt.h"
#include "syscall/entry.h"
#include "syscall/handlers.h"
#include "syscall/output.h"

/* A flaw in the arguments leaves these empty, and makes the call fail. */
static struct clone_args clone_args_of(const struct rrctl_call *call)
{
	struct clone_args args = {};

	switch (call->nr) {
	case __NR_vfork:
		args.flags = CLONE_VM | CLONE_VFORK;
		break;
	case __NR_clone:
		args.flags = lower_32_bits(call->args[0]);
		args.pidfd = call->args[2];
		args.parent_tid = call->args[2];
		break;
	case __NR_clone3:
		if (copy_from_user(&args, (void __user *)call->args[0], CLONE_ARGS_SIZE_VER0))
			args.flags = 0;
		break;
	}
	return args;
}

/* Logs the ids that a clone stores in its caller's memory. */
void rrctl_call_log_clone(struct rrctl_call *call)
{
	struct rrctl_log *log = rrctl_point_log(call->thread);
	struct clone_args args = clone_args_of(call);

	if (args.flags & CLONE_PIDFD)
		rrctl_log_memory(log, u64_to_user_ptr(args.pidfd), sizeof(int));
	if (args.flags & CLONE_PARENT_SETTID)
		rrctl_log_memory(log, u64_to_user_ptr(args.parent_tid), sizeof(int));
}

static struct rrctl_thread *create_unborn(struct rrctl_thread *parent, u64 flags)
{
	struct rrctl_process *process = parent->process;
	struct rrctl_thread *thread;

	if (!rrctl_point_hold(parent) || !process->started)
		return NULL;
	if (flags & CLONE_VM)
		return rrctl_thread_create(process, parent);
	if (process->tree->options.no_follow)
		return NULL;
	process = rrctl_process_create(process->tree, process->history);
	thread = process ? rrctl_thread_create(process, parent) : NULL;
	rrctl_process_put(process);
	return thread;
}

/* rrctl_wrap_wake_up_new_task() does the rest. */
long rrctl_handle_clone(struct rrctl_call *call)
{
	struct rrctl_thread *thread = call->thread;
	long ret;

	rrctl_point_hold_pages(thread);
	thread->unborn = create_unborn(thread, clone_args_of(call).flags);
	thread->is_cloning = true;
	ret = rrctl_call_run_unlogged(call);
	thread->is_cloning = false;
	rrctl_thread_put(thread->unborn);
	thread->unborn = NULL;
	/* After a vfork they are in the log already, and the child may have unmapped them. */
	if (!thread->may_pass)
		rrctl_call_log_clone(call);
	return ret;
}

/* Returns whether the address space has been replaced. */
static bool run_exec(struct rrctl_call *call, long *ret)
{
	struct rrctl_thread *thread = call->thread;
	u64 exec_id = current->self_exec_id;
	bool was_armed = thread->cpu.armed;
	/* The exec marks its robust futexes, which other processes have to learn of. */
	struct mm_struct *old = thread->process->sharer.shares ? get_task_mm(current) : NULL;

	rrctl_sharing_publish(thread->process, 0, TASK_SIZE_MAX);
	rrctl_scratch_deinit(&thread->scratch);
	rrctl_cpu_disarm(thread);
	/* Its tracer stops it in there, and may need that token to let it go on. */
	if (current->ptrace)
		rrctl_token_release(&thread->process->tree->sharing.token, thread);
	*ret = rrctl_call_run_unlogged(call);
	if (old) {
		if (old != current->mm)
			rrctl_sharing_publish(thread->process, 0, TASK_SIZE_MAX);
		mmput(old);
	}
	if (current->self_exec_id != exec_id) {
		rrctl_entry_arm(thread);
		return true;
	}
	if (was_armed)
		rrctl_cpu_arm(thread);
	if (thread->process->sharer.shares &&
	    READ_ONCE(thread->process->tree->sharing.token.owner) != thread)
		rrctl_point_yield(thread);
	return false;
}

/* The closing checkpoint has to be taken before it is known whether the epoch ends. */
static long exec_in_place(struct rrctl_call *call)
{
	struct rrctl_thread *thread = call->thread;
	struct rrctl_process *process = thread->process;
	struct rrctl_checkpoint *closing = NULL;
	bool expects_closing;
	long ret;

	if (rrctl_point_hold(thread))
		closing = rrctl_epoch_take_closing(process);
	/* Such calls die with their threads, so this cannot be asked afterwards. */
	expects_closing = !atomic_read(&process->irrevocable_calls);
	if (!run_exec(call, &ret)) {
		rrctl_checkpoint_put(closing);
		return ret;
	}

	rrctl_vdso_forget(&process->vdso);
	if (!rrctl_point_hold(thread)) {
		rrctl_checkpoint_put(closing);
		return ret;
	}
	__rrctl_epoch_close(process, closing, expects_closing, RRCTL_END_EXEC, 0);
	rrctl_pt_forget(process);
	rrctl_sharing_leave(process);
	rrctl_token_release(&process->tree->sharing.token, thread);
	process->unlogged_futex = NULL;
	rrctl_program_begin(thread);
	return ret;
}

static void let_go(struct rrctl_process *process)
{
	atomic64_inc(&process->tree->forks);
	rrctl_ring_discard(&process->tree->ring, process->history);
	rrctl_process_stop(process, RRCTL_STOP_REQUEST, 0);
}

/* Others stay in the old address space, so the thread goes on as a process of its own. */
static long exec_and_move(struct rrctl_call *call)
{
	struct rrctl_thread *thread = call->thread;
	struct rrctl_process *old = thread->process, *new = NULL;
	/* The kernel then ends threads, or writes to futexes, where we cannot log it. */
	bool leaves_traces =
		!thread_group_empty(current) || current->clear_child_tid || current->robust_list;
	long ret;

	if (rrctl_point_hold(thread))
		new = rrctl_process_create(old->tree, old->history);
	if (run_exec(call, &ret)) {
		if (rrctl_point_hold(thread) && leaves_traces)
			rrctl_epoch_close(old, NULL, RRCTL_END_STALL, 0);
		rrctl_log_append(rrctl_point_log(thread), RRCTL_LOG_EXIT, 0, 0, NULL, 0);
		if (!new || rrctl_process_begin(new, current)) {
			rrctl_process_stop(old, RRCTL_STOP_MEMORY, 0);
		} else {
			bool unwanted = thread->lodger && old->tree->options.no_follow;

			rrctl_thread_move(thread, new);
			if (unwanted)
				let_go(new);
			if (rrctl_point_hold(thread))
				rrctl_program_begin(thread);
		}
	}
	rrctl_process_put(new);
	return ret;
}

long rrctl_handle_exec(struct rrctl_call *call)
{
	if (rrctl_point_hold_all(call->thread))
		rrctl_lanes_end(call->thread->process);
	if (READ_ONCE(call->thread->process->nr_lodgers))
		return exec_and_move(call);
	return exec_in_place(call);
}

/* And exit_group. The exit of one thread among others is logged in rrctl_wrap_exit_mm_release(). */
long rrctl_handle_exit(struct rrctl_call *call)
{
	struct rrctl_process *process = call->thread->process;
	u32 status = (call->args[0] & 0xff) << 8;

	if (rrctl_point_hold_pages(call->thread) &&
	    ((call->nr == __NR_exit_group && !call->thread->lodger) ||
	     READ_ONCE(process->nr_threads) == 1) &&
	    rrctl_point_hold_all(call->thread) && !fatal_signal_pending(current)) {
		rrctl_epoch_close_here(process, RRCTL_END_EXIT, 0);
		/* Other threads must not get away before they are killed. The first to die stops it. */
		if (READ_ONCE(process->nr_threads) == 1)
			rrctl_process_stop(process, RRCTL_STOP_EXIT, status);
	}
	/* A tracer may stop it on its way. */
	if (current->ptrace)
		rrctl_thread_may_pass(call->thread);
	return rrctl_call_run_unlogged(call);
}

long rrctl_handle_sigreturn(struct rrctl_call *call)
{
	long ret = rrctl_call_run_unlogged(call);

	rrctl_point_mark(call->regs);
	if (rrctl_vdso_is_near(call->regs))
		rrctl_program_returned_to(call->thread, call->regs);
	rrctl_cpu_log_extended(rrctl_point_log(call->thread), current);
	return ret;
}

/* The thread that the caller is waiting for needs the token more than the CPU. */
long rrctl_handle_yield(struct rrctl_call *call)
{
	if (!rrctl_thread_is_awaited(call->thread) ||
	    rrctl_lanes_need_no_turns(&call->thread->process->lanes))
		return rrctl_call_run(call);
	rrctl_point_yield(call->thread);
	return 0;
}

/* From here on the kernel may write to memory at any time. */
long rrctl_handle_async_io(struct rrctl_call *call)
{
	long ret = rrctl_call_run_irrevocable(call);

	if (ret >= 0 && rrctl_point_hold(call->thread))
		call->thread->process->lasting_hazards |= RRCTL_HAZARD_ASYNC_IO;
	return ret;
}
