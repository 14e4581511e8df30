// SPDX-License-Identifier: GPL-2.0
/*
 * point.c - the places where a thread's user code is known to stand.
 * Between rrctl_point_begin() and its return to user mode, a thread may log effects, take signals,
 * pass the token and end the epoch. Nowhere else.
 */
#include "point.h"

#include <linux/resume_user_mode.h>
#include <linux/sched/signal.h>

#include "epoch.h"
#include "pt.h"
#include "rseq.h"
#include "signal.h"
#include "syscall/entry.h"

/* How long a thread keeps the token from others, if it reaches points at all. */
#define SLICE_NS (2 * NSEC_PER_MSEC)

/* The thread has just got its process's token. Returns as rrctl_point_hold() does. */
bool rrctl_point_resume(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;

	if (rrctl_process_is_stopped(process))
		return false;
	rrctl_log_select(process->log, thread->tid);
	if (process->sharer.shares && !rrctl_sharing_take(thread)) {
		thread->ran_unlogged = true;
		rrctl_thread_release_tokens(thread);
		return false;
	}
	WRITE_ONCE(thread->resumed_ns, ktime_get_mono_fast_ns());
	if (!thread->runner.keys)
		rrctl_log_append(process->log, RRCTL_LOG_RESUME, 0, 0, &thread->resumed_ns,
				 sizeof(u64));
	if (unlikely(process->unlogged_futex)) {
		rrctl_log_memory(process->log, process->unlogged_futex, sizeof(u32));
		process->unlogged_futex = NULL;
	}
	return true;
}

/* After a wait for its process's token. */
bool rrctl_point_regain(struct rrctl_thread *thread, bool has_token)
{
	if (unlikely(thread->runner.rights) && !READ_ONCE(thread->process->lanes.is_parallel))
		rrctl_lane_set_rights(thread, RRCTL_OWN_RIGHTS);
	if (has_token)
		return rrctl_point_resume(thread);
	thread->ran_unlogged = true;
	rrctl_thread_release_tokens(thread);
	return false;
}

bool rrctl_point_retake(struct rrctl_thread *thread)
{
	return rrctl_point_regain(
		thread, rrctl_token_wait(&thread->process->token, thread) &&
				(!thread->runner.wants_all || rrctl_lanes_await_all(thread)));
}

static bool hold_and_close(struct rrctl_thread *thread)
{
	bool holds = rrctl_point_hold(thread);

	rrctl_lane_set_rights(thread, RRCTL_OWN_RIGHTS);
	if (holds && thread->runner.keys)
		rrctl_preempt_cancel(thread);
	rrctl_lane_close(thread);
	return holds;
}

/*
 * As rrctl_point_hold(), at a point. Until the thread returns to user mode, it has the token only
 * while no other has a segment open.
 */
bool rrctl_point_hold_all(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	bool holds = hold_and_close(thread);

	thread->runner.wants_all = true;
	if (holds && READ_ONCE(process->lanes.open))
		holds = rrctl_point_regain(thread, rrctl_lanes_await_all(thread));
	if (unlikely(rrctl_process_is_stopped(process)))
		rrctl_lanes_end(process);
	return holds;
}

/* Likewise, for what may touch any memory or show the thread's PKRU, if pages are locked at all. */
bool rrctl_point_hold_pages(struct rrctl_thread *thread)
{
	return thread->process->lanes.is_keyless ? hold_and_close(thread) :
						   rrctl_point_hold_all(thread);
}

/* A POINT record starts with the time; a REGS record has only the registers. */
static __always_inline void log_regs(struct rrctl_thread *thread, const struct pt_regs *regs,
				     u64 ax, u8 type, u8 detail)
{
	struct rrctl_log *log = thread->process->log;
	u64 discarded[1 + RRCTL_NR_REGS];
	u64 *body = rrctl_log_reserve(log, sizeof(discarded));
	u64 *next = body ?: discarded;
	u32 changed = 0;

	if (type == RRCTL_LOG_POINT)
		*next++ = thread->point_ns;
#pragma GCC unroll 18
	for (unsigned int i = 0; i < RRCTL_NR_REGS; i++) {
		u64 value = i == RRCTL_RAX ? ax : rrctl_cpu_reg(regs, i);

		if (value != thread->regs[i]) {
			thread->regs[i] = value;
			*next++ = value;
			changed |= BIT(i);
		}
	}
	if (body && next > body)
		rrctl_log_commit(log, type, detail, changed, (next - body) * sizeof(u64));
}

static __always_inline void release_deferred(struct rrctl_thread *thread)
{
	if (unlikely(thread->signal_deferred))
		rrctl_signal_release_deferred(thread);
	if (unlikely(thread->rseq_deferred)) {
		thread->rseq_deferred = false;
		set_notify_resume(current);
	}
}

void rrctl_point_release_deferred(struct rrctl_thread *thread)
{
	release_deferred(thread);
}

static __always_inline void log_arrival(struct rrctl_thread *thread, struct pt_regs *regs,
					enum rrctl_point kind)
{
	struct rrctl_process *process = thread->process;
	bool is_call = kind == RRCTL_POINT_CALL || kind == RRCTL_POINT_VDSO;

	release_deferred(thread);
	if (unlikely(!user_64bit_mode(regs)))
		rrctl_process_stop(process, RRCTL_STOP_ABI, 0);
	/* Killed threads write to memory as they die, and this one may have seen that. */
	if (unlikely(fatal_signal_pending(current)) && !thread->lodger)
		rrctl_process_die(process);
	if (!rrctl_point_hold(thread))
		return;

	if (unlikely(thread->preemption.due_ns))
		rrctl_preempt_cancel(thread);
	rrctl_epoch_check_intrusions(process);
	thread->point_ns = ktime_get_ns(); /* not the fast one: a program may be told this */
	if (unlikely(thread->cpu.nr_moves))
		rrctl_cpu_log_migrations(thread);
	if (unlikely(thread->rseq_unlogged))
		rrctl_rseq_catch_up(thread);
	log_regs(thread, regs, is_call ? regs->orig_ax : regs->ax, RRCTL_LOG_POINT, kind);
	if (process->log && !process->log->failed)
		process->events++;
}

/* As rrctl_point_begin(), but the caller closes the thread's segment. */
void rrctl_point_log_arrival(struct rrctl_thread *thread, struct pt_regs *regs,
			     enum rrctl_point kind)
{
	log_arrival(thread, regs, kind);
}

void rrctl_point_begin(struct rrctl_thread *thread, struct pt_regs *regs, enum rrctl_point kind)
{
	log_arrival(thread, regs, kind);
	if (unlikely(thread->runner.keys))
		rrctl_lane_close(thread);
}

/* The caller holds the token. */
void rrctl_point_log_regs(struct rrctl_thread *thread, const struct pt_regs *regs)
{
	log_regs(thread, regs, regs->ax, RRCTL_LOG_REGS, 0);
}

void rrctl_point_yield(struct rrctl_thread *thread)
{
	rrctl_cpu_save_extended();
	rrctl_thread_release_tokens(thread);
}

/* The recording is about to be stopped, and is to end here. */
static void close_and_wait(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;

	if (!rrctl_point_hold_all(thread))
		return;
	rrctl_epoch_close_here(process, RRCTL_END_STOP, 0);
	rrctl_point_yield(thread);
	wait_event_state(process->tree->ring.changed, rrctl_process_is_stopped(process),
			 RRCTL_TASK_WAITING);
}

/* The next segment counts from here. A counter that has been lost is asked for again each epoch. */
static void restart_count(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_counter *counter = &thread->counter;
	s64 count = rrctl_counter_read(counter);

	if (unlikely(count < 0)) {
		rrctl_counter_close(counter);
		if (process->epochs < thread->counter_retry)
			return;
		thread->counter_retry = process->epochs + 1;
		rrctl_counter_open(counter, &process->tree->options.counter);
		count = 0;
	}
	counter->base = count;
}

/* Returns as rrctl_point_hold() does. */
static bool let_others_run(struct rrctl_thread *thread)
{
	rrctl_governor_consider(thread);
	if (rrctl_lanes_need_no_turns(&thread->process->lanes) ||
	    thread->point_ns <= thread->resumed_ns + SLICE_NS)
		return true;
	rrctl_point_yield(thread);
	return rrctl_point_hold(thread);
}

/* Another thread may turn it while this one waits for the others to stop. */
static noinline void turn_epoch(struct rrctl_thread *thread)
{
	if (!READ_ONCE(thread->summoned) && rrctl_point_hold_all(thread) &&
	    rrctl_epoch_needs_turning(thread->process, thread->point_ns))
		rrctl_epoch_turn(thread);
}

/* The thread's state is all in the log: others may run, and the epoch may end. */
static __always_inline void settle(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_tree *tree = process->tree;

	if (tree->options.counter.count && process->started)
		restart_count(thread);
	if (unlikely(tree->options.pt_bytes) && process->started)
		rrctl_pt_provide(thread);
	if (unlikely(rrctl_thread_is_awaited(thread)) && !let_others_run(thread))
		return;
	if (unlikely(READ_ONCE(tree->closing))) {
		close_and_wait(thread);
		return;
	}
	if (unlikely(rrctl_epoch_needs_turning(process, thread->point_ns)))
		turn_epoch(thread);
	if (unlikely(tree->options.chaos) && rrctl_point_hold(thread))
		rrctl_chaos_disturb(thread);
}

/* Logs the registers that the thread will go on with. It may be called again, at the same point. */
void rrctl_point_end(struct rrctl_thread *thread, struct pt_regs *regs)
{
	rrctl_point_mark(regs);
	/* A tracer can turn dispatch off, and the thread's calls would then go unseen. */
	if (unlikely(!test_syscall_work(SYSCALL_USER_DISPATCH)))
		rrctl_entry_arm(thread);
	if (!rrctl_point_hold(thread))
		return;
	rrctl_point_log_regs(thread, regs);
	settle(thread);
}

/* As rrctl_point_end(), after a call that has changed no register but for its @result. */
void rrctl_point_return(struct rrctl_thread *thread, u64 result)
{
	if (!rrctl_point_hold(thread))
		return;
	thread->regs[RRCTL_RAX] = result;
	rrctl_log_append(thread->process->log, RRCTL_LOG_REGS, 0, BIT(RRCTL_RAX), &result,
			 sizeof(result));
	settle(thread);
}

/* Makes a point of a place that replay will not come to, so the epoch ends unverified. */
void rrctl_point_force(struct rrctl_thread *thread, struct pt_regs *regs)
{
	struct rrctl_process *process = thread->process;

	release_deferred(thread);
	if (rrctl_point_hold(thread)) {
		rrctl_epoch_close(process, NULL, RRCTL_END_STALL, 0);
		rrctl_preempt_cancel(thread);
		thread->point_ns = ktime_get_mono_fast_ns();
		rrctl_cpu_log_migrations(thread);
	}
	rrctl_lane_close(thread);
	rrctl_point_end(thread, regs);
}
