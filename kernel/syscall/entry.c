// SPDX-License-Identifier: GPL-2.0
/*
 * entry.c - the wrapper around every system call of a recorded thread.
 *
 * The per-thread flag of syscall user dispatch leads the kernel to syscall_user_dispatch(), before
 * any other entry work. We stand in for it, do that work and the call, and tell the kernel to skip
 * both. The exit work, for audit and ptrace, remains the kernel's.
 */
#include "syscall/entry.h"

#include <asm/unistd.h>

#include "compat/symbols.h"
#include "hooks.h"
#include "point.h"
#include "rollback/loan.h"
#include "syscall/arguments.h"
#include "syscall/clock.h"

/* For the current thread, or one that has yet to run. */
void rrctl_entry_arm(struct rrctl_thread *thread)
{
	struct task_struct *task = thread->task;

	thread->own_dispatch = test_task_syscall_work(task, SYSCALL_USER_DISPATCH);
	if (thread->own_dispatch)
		return;
	/* Every address is exempt, so that the flag alone dispatches nothing. */
	task->syscall_dispatch = (struct syscall_user_dispatch){ .len = ULONG_MAX };
	set_task_syscall_work(task, SYSCALL_USER_DISPATCH);
}

void rrctl_entry_disarm(struct rrctl_thread *thread)
{
	rrctl_scratch_release_restart(&thread->call);
	if (thread->own_dispatch)
		return;
	clear_syscall_work(SYSCALL_USER_DISPATCH);
	current->syscall_dispatch = (struct syscall_user_dispatch){};
}

static bool has_checks(const struct rrctl_thread *thread)
{
	unsigned long work = READ_ONCE(current_thread_info()->syscall_work) & SYSCALL_WORK_ENTER;

	return work != SYSCALL_WORK_SYSCALL_USER_DISPATCH || thread->own_dispatch;
}

/* The program's own dispatch, ptrace, seccomp and audit. Returns the call to make, or -1. */
static int run_checks(struct rrctl_thread *thread, struct pt_regs *regs)
{
	int nr = regs->orig_ax;

	if (current->ptrace)
		rrctl_governor_retreat(thread, RRCTL_SERIAL_TRACED);
	/* A tracer or a seccomp supervisor may keep the thread waiting. */
	rrctl_thread_may_pass(thread);
	thread->in_entry_checks = true;
	nr = rrctl_entry_checks(regs, nr);
	thread->in_entry_checks = false;
	rrctl_point_hold(thread);
	return nr;
}

static bool is_other_abi(const struct pt_regs *regs)
{
	unsigned int x32_nr = (unsigned int)regs->orig_ax - __X32_SYSCALL_BIT;

	return in_ia32_syscall() || (IS_ENABLED(CONFIG_X86_X32_ABI) && x32_nr < X32_NR_syscalls);
}

/*
 * The tracer's stop at the call's exit comes after us, and may last. The kernel runs task work before
 * it, where ours must not take the token back. The wrapper of signal delivery does, afterwards.
 */
static void prepare_for_exit_stop(struct rrctl_thread *thread)
{
	rrctl_log_hazard(rrctl_point_log(thread), RRCTL_HAZARD_TRACER);
	rrctl_thread_may_pass(thread);
	thread->in_exit_stop = true;
	set_thread_flag(TIF_NOTIFY_SIGNAL);
}

/* A result that equals the call's number changes no register, but a reader has to see the return. */
static void end_call(struct rrctl_thread *thread, struct pt_regs *regs)
{
	struct rrctl_log *log = rrctl_point_log(thread);

	if (log && regs->ax == thread->regs[RRCTL_RAX])
		rrctl_log_append(log, RRCTL_LOG_REGS, 0, BIT(RRCTL_RAX), &regs->ax, sizeof(u64));
	rrctl_point_end(thread, regs);
}

bool rrctl_wrap_syscall_user_dispatch(struct pt_regs *regs)
{
	struct rrctl_thread *thread = rrctl_thread_current();
	struct rrctl_arguments arguments = {};
	int nr = regs->orig_ax;
	bool checked = false, is_answered = false;

	if (unlikely(thread->abroad))
		return rrctl_loan_catch_call(thread);
	if (unlikely(thread->in_entry_checks || thread->stray))
		return rrctl_original(syscall_user_dispatch)(regs);
	if (unlikely(is_other_abi(regs))) {
		rrctl_process_stop(thread->process, RRCTL_STOP_ABI, 0);
		rrctl_lane_set_rights(thread, RRCTL_OWN_RIGHTS);
		rrctl_thread_release_tokens(thread);
		/* The call may be an exec. */
		rrctl_vdso_restore(&thread->process->vdso);
		rrctl_sites_disarm(thread->process, current->mm);
		rrctl_cpu_disarm(thread);
		return rrctl_original(syscall_user_dispatch)(regs);
	}

	rrctl_thread_enter(thread);
	WRITE_ONCE(thread->call.returned, false);
	if (rrctl_vdso_is_near(regs) && rrctl_vdso_made_call(regs)) {
		rrctl_point_begin(thread, regs, RRCTL_POINT_VDSO);
		current->syscall_dispatch.on_dispatch = true; /* skips the exit work */
		is_answered = rrctl_clock_answer(thread, regs);
	} else {
		rrctl_point_begin(thread, regs, RRCTL_POINT_CALL);
		rrctl_arguments_begin(&arguments, thread, nr);
		checked = has_checks(thread);
		if (checked)
			nr = run_checks(thread, regs);
	}
	if (nr != -1 && !is_answered)
		regs->ax = rrctl_call_make(&thread->call, regs, nr);
	rrctl_arguments_end(&arguments, thread, regs->ax);
	if (is_answered || (nr != -1 && !checked && thread->call.plain))
		rrctl_point_return(thread, regs->ax);
	else
		end_call(thread, regs);
	if (unlikely(current->ptrace))
		prepare_for_exit_stop(thread);
	else
		rrctl_thread_return(thread);
	return true;
}
