// SPDX-License-Identifier: GPL-2.0
/*
 * signal.c - delivers signals at points only, and logs what that does.
 *
 * A fault is a point of its own. Any other signal that interrupts user code stays pending until
 * the thread's next point, as if it had been sent a little later; if none comes soon, the thread is
 * preempted. Fatal ones act at once.
 */
#include "signal.h"

#include <linux/resume_user_mode.h>
#include <linux/sched/signal.h>

#include <asm/sigframe.h>

#include "epoch.h"
#include "hooks.h"
#include "point.h"
#include "rollback/ledger.h"

/* Only a task itself replaces its handlers. */
static spinlock_t *siglock(void)
{
	return &rcu_dereference_protected(current->sighand, true)->siglock;
}

static bool is_fault(const kernel_siginfo_t *info)
{
	switch (info->si_signo) {
	case SIGBUS:
		return info->si_code > 0 && info->si_code != BUS_MCEERR_AO;
	case SIGTRAP:
		return info->si_code > 0 && info->si_code != TRAP_PERF;
	case SIGSEGV:
	case SIGILL:
	case SIGFPE:
		return info->si_code > 0;
	default:
		return false;
	}
}

static bool peek_fault(kernel_siginfo_t *info)
{
	struct sigqueue *queued;
	bool found = false;

	spin_lock_irq(siglock());
	list_for_each_entry(queued, &current->pending.list, list) {
		found = is_fault(&queued->info) &&
			!sigismember(&current->blocked, queued->info.si_signo);
		if (found) {
			*info = queued->info;
			break;
		}
	}
	spin_unlock_irq(siglock());
	return found;
}

/* Returns false if the thread has been killed meanwhile. */
static bool defer(struct rrctl_thread *thread)
{
	bool pending, killed;

	/* Task work asks for this detour too, and gets its turn further on. */
	clear_notify_signal();
	if (task_work_pending(current))
		set_notify_resume(current);

	spin_lock_irq(siglock());
	killed = __fatal_signal_pending(current);
	pending = !killed && test_and_clear_thread_flag(TIF_SIGPENDING);
	spin_unlock_irq(siglock());

	if (pending && !thread->signal_deferred) {
		thread->signal_deferred = true;
		rrctl_preempt_soon(thread);
	}
	thread->ran_unlogged |= killed;
	return !killed;
}

void rrctl_signal_release_deferred(struct rrctl_thread *thread)
{
	if (!thread->signal_deferred)
		return;
	thread->signal_deferred = false;
	spin_lock_irq(siglock());
	recalc_sigpending();
	spin_unlock_irq(siglock());
}

/* Makes it seem that nothing is pending, until the next signal. Returns false if that is a kill. */
bool rrctl_signal_hide(void)
{
	bool killed;

	spin_lock_irq(siglock());
	killed = __fatal_signal_pending(current);
	if (!killed) {
		clear_thread_flag(TIF_SIGPENDING);
		clear_thread_flag(TIF_NOTIFY_SIGNAL);
	}
	spin_unlock_irq(siglock());
	return !killed;
}

/* One detour too many does no harm, if it is taken at a point. */
void rrctl_signal_reveal(void)
{
	spin_lock_irq(siglock());
	recalc_sigpending();
	spin_unlock_irq(siglock());
	set_thread_flag(TIF_NOTIFY_SIGNAL);
}

/* Replay has no file that ends too soon, so it is told to deny the page for this one segment. */
static void begin_bus_error(struct rrctl_thread *thread, struct pt_regs *regs, unsigned long addr)
{
	struct vm_area_struct *vma;
	u32 prot;

	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, addr);
	prot = vma ? vma->vm_flags & VM_ACCESS_FLAGS : 0;
	mmap_read_unlock(current->mm);

	if (prot)
		rrctl_log_protection(rrctl_point_log(thread), addr, 0);
	rrctl_point_begin(thread, regs, RRCTL_POINT_FAULT);
	if (prot)
		rrctl_log_protection(rrctl_point_log(thread), addr, prot);
}

/* Returns whether the interrupted thread may take its signals here. */
static bool make_point(struct rrctl_thread *thread, struct pt_regs *regs)
{
	kernel_siginfo_t info;

	if (!rrctl_point_hold(thread) || !thread->process->started)
		return true;
	if (!peek_fault(&info))
		return !defer(thread);

	/* A debugger's breakpoints and steps will not be there in replay. */
	if (info.si_signo == SIGTRAP && current->ptrace)
		rrctl_point_force(thread, regs);
	else if (info.si_signo == SIGBUS && info.si_code == BUS_ADRERR)
		begin_bus_error(thread, regs, (unsigned long)info.si_addr);
	/* Replay has no protection keys, so the place has to be found like any other. */
	else if (info.si_signo == SIGSEGV && info.si_code == SEGV_PKUERR)
		rrctl_preempt_begin_here(thread, regs);
	else
		rrctl_point_begin(thread, regs, RRCTL_POINT_FAULT);
	rrctl_point_mark(regs);
	return true;
}

static void log_signal(struct rrctl_log *log, const kernel_siginfo_t *info, bool fatal)
{
	struct rrctl_signal signal = {
		.code = info->si_code,
		.addr = is_fault(info) ? (unsigned long)info->si_addr : 0,
	};

	rrctl_log_append(log, RRCTL_LOG_SIGNAL, fatal, info->si_signo, &signal, sizeof(signal));
}

/* The red zone, and what a frame's parts are aligned by. */
#define FRAME_SLACK (RRCTL_RED_ZONE_BYTES + 128)

/* A frame reaches from the new stack pointer to the end of the saved vector registers. */
static void log_frame(struct rrctl_log *log, struct pt_regs *regs)
{
	struct rt_sigframe __user *frame = (void __user *)regs->sp;
	size_t xsave_size = current->thread.fpu.fpstate->user_size + FP_XSTATE_MAGIC2_SIZE;
	u64 xsave;

	rrctl_log_memory(log, frame, sizeof(*frame));
	if (!get_user(xsave, &frame->uc.uc_mcontext.fpstate))
		rrctl_log_payload(log, u64_to_user_ptr(xsave), xsave_size);
	rrctl_cpu_log_extended(log, current);
}

/* The kernel stores a frame from the top down, until it meets the end of the stack. */
static void log_partial_frame(struct rrctl_log *log, unsigned long sp)
{
	size_t left =
		FRAME_SLACK + current->thread.fpu.fpstate->user_size + sizeof(struct rt_sigframe);

	while (left && rrctl_log_takes_data(log)) {
		size_t step = min_t(size_t, left, offset_in_page(sp - 1) + 1);

		sp -= step;
		left -= step;
		rrctl_log_memory(log, (void __user *)sp, step);
	}
}

/* Does not return if the signal is fatal. */
void rrctl_wrap_arch_do_signal_or_restart(struct pt_regs *regs)
{
	struct rrctl_thread *thread = rrctl_thread_give_way(rrctl_thread_current(), regs);

	/* Otherwise it is still in the bracket of its system call, or of its summons. */
	if (!thread->in_exit_stop && !thread->abroad)
		rrctl_thread_enter(thread);
	thread->in_exit_stop = false;
	if (unlikely(thread->preemption.step.is_pending))
		rrctl_step_cancel(&thread->preemption.step);
	if (unlikely(READ_ONCE(thread->summoned)) && !thread->abroad)
		rrctl_summons_undo_interruption(regs);
	if (thread->stray && !rrctl_stray_arrive(thread, regs)) {
		rrctl_original(arch_do_signal_or_restart)(regs);
	} else if (unlikely(READ_ONCE(thread->summoned)) && !rrctl_summons_answer(thread, regs)) {
		return;
	} else if (rrctl_point_is_reached(regs) || make_point(thread, regs)) {
		bool at_point = rrctl_point_is_reached(regs);

		if (at_point)
			rrctl_point_hold_pages(thread);
		else
			rrctl_lane_set_rights(thread, RRCTL_OWN_RIGHTS);
		thread->handler_chosen = false;
		rrctl_original(arch_do_signal_or_restart)(regs);
		if (thread->handler_chosen) {
			rrctl_call_forget_restart(&thread->call);
			/* If the frame did not fit, the stack pointer has not moved. */
			if (regs->sp != thread->sp_before_handler)
				log_frame(rrctl_point_log(thread), regs);
			else
				log_partial_frame(rrctl_point_log(thread), thread->handler_stack);
		}
		if (at_point)
			rrctl_point_end(thread, regs);
	}
	rrctl_thread_return(thread);
}

static bool would_dump_core(int signal)
{
	const struct sighand_struct *handlers = rcu_dereference_protected(current->sighand, true);

	return sig_kernel_coredump(signal) && !sigismember(&current->blocked, signal) &&
	       handlers->action[signal - 1].sa.sa_handler == SIG_DFL;
}

static bool find_crash(const struct sigpending *pending, kernel_siginfo_t *info)
{
	const struct sigqueue *queued;

	list_for_each_entry(queued, &pending->list, list) {
		if (would_dump_core(queued->info.si_signo)) {
			*info = queued->info;
			return true;
		}
	}
	return false;
}

static bool peek_crash(kernel_siginfo_t *info)
{
	bool found;

	spin_lock_irq(siglock());
	found = !(current->signal->flags & SIGNAL_UNKILLABLE) &&
		(find_crash(&current->pending, info) ||
		 find_crash(&current->signal->shared_pending, info));
	spin_unlock_irq(siglock());
	return found;
}

/* For a rollback, which restores the handlers afterwards. Ignoring a signal discards it. */
void rrctl_signal_discard_crash(bool is_held)
{
	kernel_siginfo_t info;

	while (peek_fault(&info) || (is_held && peek_crash(&info)))
		kernel_sigaction(info.si_signo, SIG_IGN);
}

/*
 * Discards a fault whose signal is not in @older, and undoes what forcing it did to the @actions
 * and the mask. Returns whether there was one.
 */
bool rrctl_signal_discard_fault(sigset_t older, const struct k_sigaction *actions, sigset_t blocked)
{
	kernel_siginfo_t info;

	if (!peek_fault(&info) || sigismember(&older, info.si_signo))
		return false;
	kernel_sigaction(info.si_signo, SIG_IGN);
	rrctl_signal_set_actions(actions);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	return true;
}

void rrctl_signal_set_actions(const struct k_sigaction *actions)
{
	struct sighand_struct *handlers = rcu_dereference_protected(current->sighand, true);

	spin_lock_irq(siglock());
	memcpy(handlers->action, actions, sizeof(handlers->action));
	spin_unlock_irq(siglock());
}

void rrctl_signal_get_actions(struct k_sigaction *actions)
{
	struct sighand_struct *handlers = rcu_dereference_protected(current->sighand, true);

	spin_lock_irq(siglock());
	memcpy(actions, handlers->action, sizeof(handlers->action));
	spin_unlock_irq(siglock());
}

/* Freezes the process while the signal is still pending, and nothing has been done about it. */
static void hold_crash(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	kernel_siginfo_t info;

	if (thread->lodger || current->ptrace || !peek_crash(&info) ||
	    !rrctl_point_hold_all(thread) || process->is_held)
		return;
	log_signal(process->log, &info, true);
	rrctl_epoch_close_here(process, RRCTL_END_CRASH, info.si_signo);
	WRITE_ONCE(process->is_held, true);
	thread->crashing = true;
	rrctl_token_set_closed(&process->token, true);
	rrctl_point_yield(thread);
	rrctl_point_hold(thread);
}

/* As get_sigframe() chooses. */
static unsigned long stack_for(const struct ksignal *ksig, unsigned long sp)
{
	if ((ksig->ka.sa.sa_flags & SA_ONSTACK) && !sas_ss_flags(sp - RRCTL_RED_ZONE_BYTES))
		return current->sas_ss_sp + current->sas_ss_size;
	return sp;
}

/* Stops happen in here, and the frame is written afterwards: the token passes, and comes back. */
bool rrctl_wrap_get_signal(struct ksignal *ksig)
{
	struct rrctl_thread *thread = rrctl_thread_current();
	struct pt_regs *regs = current_pt_regs();
	bool has_handler;

	if (thread->stray || !rrctl_point_is_reached(regs))
		return rrctl_original(get_signal)(ksig);
	if (unlikely(thread->process->tree->options.hold))
		hold_crash(thread);
	/* Other threads may have crashed too, and waited in here behind the one that is held. */
	if (unlikely(thread->crashing || READ_ONCE(thread->process->is_held)) &&
	    READ_ONCE(thread->summoned))
		return false;

	/* Tracers and core dumps are not to see the mark. */
	if (regs->orig_ax == RRCTL_POINT_MARK)
		regs->orig_ax = -1;
	rrctl_thread_may_pass(thread);
	has_handler = rrctl_original(get_signal)(ksig);
	rrctl_point_mark(regs);
	if (unlikely(thread->crashing) && rrctl_point_hold(thread)) {
		/* A debugger has taken the signal away. */
		thread->crashing = false;
		WRITE_ONCE(thread->process->is_held, false);
	}
	if (rrctl_point_hold(thread) && has_handler) {
		log_signal(thread->process->log, &ksig->info, false);
		if (!is_fault(&ksig->info))
			rrctl_ledger_note_signal(thread->process->ledger, ksig->sig);
	}
	thread->handler_chosen = has_handler;
	thread->sp_before_handler = regs->sp;
	if (has_handler)
		thread->handler_stack = stack_for(ksig, regs->sp);
	return has_handler;
}

/* The last moment at which all the threads of a crashing process are intact. */
void rrctl_wrap_do_coredump(const kernel_siginfo_t *info)
{
	struct rrctl_thread *thread = rrctl_thread_current();
	struct rrctl_process *process = thread->process;

	if (!thread->stray && rrctl_point_hold_all(thread)) {
		log_signal(process->log, info, true);
		rrctl_epoch_close_here(process, RRCTL_END_CRASH, info->si_signo);
	}
	/* It keeps the other threads waiting until they are killed. The first to die stops it. */
	if (thread->lodger)
		rrctl_point_yield(thread);
	else
		rrctl_token_release(&process->tree->sharing.token, thread);
	rrctl_original(do_coredump)(info);
}
