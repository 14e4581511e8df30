// SPDX-License-Identifier: GPL-2.0
/*
 * summons.c - brings threads out of their calls, for what only they can do to themselves.
 *
 * A worker freezes the process and wakes them. Each waits on its way through signal delivery, with
 * nothing of its own left on the kernel's stack, and obeys orders there. If it is left as it was,
 * it then makes the interrupted call again. The caller only waits, so its death changes nothing.
 */
#include "rollback/summons.h"

#include <linux/sched/signal.h>
#include <linux/wait_bit.h>

#include "compat/sched.h"
#include "compat/symbols.h"
#include "errand.h"
#include "point.h"
#include "rollback/loan.h"
#include "signal.h"

#define PATIENCE (10 * HZ)
#define HALTING_JOBS (JOBCTL_STOPPED | JOBCTL_TRACED | JOBCTL_STOP_PENDING | JOBCTL_TRAP_FREEZE)

struct rrctl_order {
	rrctl_order_t *run;
	void *context;
	int result;
	struct completion done;
};

/* Whether waking it could make its call return with a part of the work done. */
bool rrctl_summons_would_cut_short(const struct rrctl_thread *thread)
{
	const struct pt_regs *regs = task_pt_regs(thread->task);

	if (!rrctl_call_is_under_way(regs) ||
	    (!READ_ONCE(thread->stray) && READ_ONCE(thread->call.returned)))
		return false;
	switch (regs->orig_ax) {
	case __NR_write:
	case __NR_writev:
	case __NR_pwritev2:
	case __NR_sendto:
	case __NR_sendmsg:
	case __NR_sendmmsg:
	case __NR_recvmmsg:
	case __NR_sendfile:
	case __NR_splice:
	case __NR_copy_file_range:
	case __NR_getrandom:
		return true;
	default:
		return rrctl_call_waits_for_all(regs);
	}
}

/* As a signal would, but without one. */
void rrctl_summons_interrupt(struct rrctl_thread *thread)
{
	if (!test_and_set_tsk_thread_flag(thread->task, TIF_NOTIFY_SIGNAL) &&
	    !rrctl_import(wake_up_state)(thread->task, TASK_INTERRUPTIBLE))
		kick_process(thread->task);
}

static int check_access(struct rrctl_summons *summons)
{
	struct rrctl_identity identity;
	bool allowed;

	rrctl_process_identify(summons->process, &identity);
	allowed = rrctl_access_identity(summons->caller, &identity);
	rrctl_identity_deinit(&identity);
	return allowed ? 0 : -EPERM;
}

static int check_running(struct rrctl_summons *summons)
{
	struct rrctl_process *process = summons->process;
	struct rrctl_thread *thread;
	bool is_halted = false;

	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling)
		is_halted |= READ_ONCE(thread->task->ptrace) ||
			     (READ_ONCE(thread->task->jobctl) & HALTING_JOBS);
	spin_unlock(&process->threads_lock);
	if (is_halted)
		return rrctl_findings_refuse(&summons->findings, RRCTL_OBSTACLE_STOPPED, 0, 0,
					     NULL);
	return 0;
}

/* Returns whether any has yet to come. */
static bool call_threads(struct rrctl_summons *summons)
{
	struct rrctl_process *process = summons->process;
	struct rrctl_thread *thread;
	bool any = false;

	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling) {
		if (thread->summoned == RRCTL_PRESENT || !summons->ops->wants(summons, thread))
			continue;
		WRITE_ONCE(thread->summoned, RRCTL_CALLED);
		rrctl_thread_kick(thread);
		any = true;
	}
	spin_unlock(&process->threads_lock);
	return any;
}

static s64 hear(struct rrctl_thread *visitor)
{
	struct rrctl_summons *summons = visitor->errand_context;
	struct rrctl_process *process = visitor->process;
	int err;

	if (!summons->has_closed)
		summons->thaws = !process->token.closed;
	summons->has_closed = true;
	rrctl_token_set_closed(&process->token, true);
	rrctl_lanes_end(process);
	/* Those who wait for the token are not to think it stuck. */
	WRITE_ONCE(visitor->throttled, true);

	rrctl_findings_clear(&summons->findings);
	err = check_access(summons) ?: check_running(summons) ?: summons->ops->check(summons);
	if (err)
		return err;
	if (atomic_read(&process->nr_roaming) || call_threads(summons))
		return -EAGAIN;
	return summons->ops->act(summons, visitor);
}

/* Returns -EAGAIN while any thread is on its way. */
static int rouse(struct rrctl_process *process)
{
	struct rrctl_thread *thread;
	bool is_dying = rrctl_process_is_stopped(process), is_late = false;

	rrctl_strays_call(process);
	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling) {
		is_dying |= fatal_signal_pending(thread->task);
		if (thread->summoned == RRCTL_CALLED) {
			rrctl_summons_interrupt(thread);
			is_late = true;
		}
	}
	spin_unlock(&process->threads_lock);
	if (is_dying)
		return -EOWNERDEAD;
	return is_late || atomic_read(&process->nr_roaming) ? -EAGAIN : 0;
}

static int gather_and_act(struct rrctl_summons *summons)
{
	unsigned long deadline = jiffies + PATIENCE;
	int err = rrctl_errand_run_here(summons->process, hear, summons);

	while (err == -EAGAIN) {
		if (time_after(jiffies, deadline))
			return -ETIMEDOUT;
		err = rouse(summons->process) ?:
			      rrctl_errand_run_here(summons->process, hear, summons);
		if (err == -EAGAIN)
			schedule_timeout_idle(1);
	}
	return err;
}

static void dismiss(struct rrctl_thread *thread)
{
	bool was_present = thread->summoned == RRCTL_PRESENT;

	lockdep_assert_held(&thread->process->threads_lock);
	if (!thread->summoned)
		return;
	smp_store_release(&thread->summoned, RRCTL_DISMISSED); /* for rrctl_summons_answer() */
	if (was_present)
		wake_up_process(thread->task);
}

static void dismiss_all(struct rrctl_process *process)
{
	struct rrctl_thread *thread;

	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling)
		dismiss(thread);
	spin_unlock(&process->threads_lock);
}

/* Lets the caller go on. Only the first reply counts. */
void rrctl_summons_reply(struct rrctl_summons *summons, int result)
{
	if (completion_done(&summons->answered))
		return;
	summons->result = result;
	complete_all(&summons->answered);
}

static void serve(struct work_struct *work)
{
	struct rrctl_summons *summons = container_of(work, struct rrctl_summons, work);
	struct rrctl_process *process = summons->process;
	int err = gather_and_act(summons);

	/* One that stays frozen would not begin the next epoch by itself. */
	if (!err)
		rrctl_errand_run_here(process, rrctl_errand_open, NULL);
	dismiss_all(process);
	if (summons->thaws && !READ_ONCE(process->is_held))
		rrctl_process_thaw(process);
	up(&process->errand_turn);
	rrctl_summons_reply(summons, err);
	rrctl_summons_put(summons);
}

void rrctl_summons_init(struct rrctl_summons *summons, struct rrctl_process *process,
			const struct rrctl_summons_ops *ops)
{
	kref_init(&summons->refs);
	INIT_WORK(&summons->work, serve);
	init_completion(&summons->answered);
	summons->ops = ops;
	summons->process = rrctl_process_get(process);
	summons->caller = get_current_cred();
}

static void summons_destroy(struct kref *refs)
{
	struct rrctl_summons *summons = container_of(refs, struct rrctl_summons, refs);
	struct rrctl_process *process = summons->process;

	put_cred(summons->caller);
	summons->ops->destroy(summons);
	rrctl_process_put(process);
}

void rrctl_summons_put(struct rrctl_summons *summons)
{
	kref_put(&summons->refs, summons_destroy);
}

/* After -EINTR the worker may be going on, and the findings are not the caller's to read. */
int rrctl_summons_issue(struct rrctl_summons *summons)
{
	if (down_killable(&summons->process->errand_turn))
		return -EINTR;
	kref_get(&summons->refs);
	rrctl_trees_queue_errand(&summons->work);
	return wait_for_completion_killable(&summons->answered) ? -EINTR : summons->result;
}

/* For a thread that is present. It obeys even if it is being killed. */
int rrctl_summons_order(struct rrctl_thread *thread, rrctl_order_t *run, void *context)
{
	struct rrctl_order order = { .run = run, .context = context };

	init_completion(&order.done);
	smp_store_release(&thread->order, &order); /* pairs with obey() */
	wake_up_process(thread->task);
	wait_for_completion_state(&order.done, TASK_IDLE);
	return order.result;
}

/* For a new thread, which has nothing else to do. */
void rrctl_summons_await(struct rrctl_thread *thread)
{
	wait_var_event(&thread->summoned, READ_ONCE(thread->summoned) == RRCTL_PRESENT);
}

/* Makes a thread that is present exit, and returns once it has left. */
void rrctl_summons_doom(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	struct completion gone;

	init_completion(&gone);
	spin_lock(&process->threads_lock);
	thread->doomed = &gone;
	dismiss(thread);
	spin_unlock(&process->threads_lock);
	wait_for_completion_state(&gone, TASK_IDLE);
}

/* Some calls fail where others are restarted. With this result, only a handler makes them fail. */
void rrctl_summons_undo_interruption(struct pt_regs *regs)
{
	if ((int)regs->orig_ax >= 0 && regs->orig_ax != __NR_close && regs->ax == -EINTR)
		regs->ax = -ERESTARTNOHAND;
}

static void obey(struct rrctl_thread *thread)
{
	struct rrctl_order *order = xchg(&thread->order, NULL);

	__set_current_state(TASK_RUNNING);
	rrctl_signal_hide();
	order->result = order->run(thread, order->context);
	complete(&order->done);
}

/* Returns false if it is to run a loan's code, and true once it has been dismissed. */
static bool await_orders(struct rrctl_thread *thread)
{
	for (;;) {
		set_current_state(fatal_signal_pending(current) ? TASK_IDLE : RRCTL_TASK_WAITING);
		if (READ_ONCE(thread->order)) {
			obey(thread);
			if (thread->abroad && rrctl_loan_is_running(thread->abroad))
				return false;
		} else if (READ_ONCE(thread->summoned) == RRCTL_PRESENT) {
			schedule();
		} else {
			__set_current_state(TASK_RUNNING);
			return true;
		}
	}
}

/* Returns whether it is wanted. If not, it forgets that it was. */
static bool present(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	bool is_called;

	rrctl_cpu_save_extended();
	spin_lock(&process->threads_lock);
	is_called = thread->summoned == RRCTL_CALLED;
	WRITE_ONCE(thread->summoned, is_called ? RRCTL_PRESENT : RRCTL_UNSUMMONED);
	spin_unlock(&process->threads_lock);
	if (!is_called)
		return false;
	rrctl_thread_release_tokens(thread);
	smp_mb(); /* for the waitqueue_active() in here */
	wake_up_var(&thread->summoned);
	return true;
}

/* Returns false if the thread is to go straight to user mode, and stay in its bracket. */
bool rrctl_summons_answer(struct rrctl_thread *thread, struct pt_regs *regs)
{
	if (thread->abroad)
		rrctl_loan_note_stop(thread, regs);
	else if (!rrctl_point_is_reached(regs) && READ_ONCE(thread->summoned) == RRCTL_CALLED)
		rrctl_point_force(thread, regs);

	while (thread->abroad || present(thread)) {
		if (!await_orders(thread))
			return false;
		smp_rmb(); /* pairs with dismiss() */
		if (thread->doomed)
			rrctl_call_invoke(__NR_exit, 0, 0, 0);
		rrctl_signal_reveal();
		preempt_disable();
		rrctl_cpu_note_migration(thread, smp_processor_id());
		rseq_preempt(current);
		preempt_enable();
		/* It may be called again while it waits here. */
		rrctl_point_hold(thread);
	}
	return true;
}
