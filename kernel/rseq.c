// SPDX-License-Identifier: GPL-2.0
/*
 * rseq.c - updates a thread's restartable-sequence area at points only.
 *
 * Until the next one no other thread of the process can touch what this one has, so a stale CPU
 * number is harmless. But a program may be waiting for an abort or a new number, so the thread is
 * preempted soon if either is due.
 *
 * None of that holds for a segment that runs without locks. It gets its updates at once, and the log
 * has them as if they had come before it.
 */
#include "rseq.h"

#include <linux/uaccess.h>

#include "compat/rseq.h"
#include "hooks.h"
#include "parallel/claims.h"
#include "point.h"

/* Every field that the kernel writes lies within the area's original size. */
#define AREA_SIZE 32

static void update_and_log(struct rrctl_thread *thread, struct ksignal *ksig, struct pt_regs *regs)
{
	struct rrctl_log *log = thread->process->log;
	u8 before[AREA_SIZE], after[AREA_SIZE];
	bool unreadable = copy_from_user(before, current->rseq, AREA_SIZE);

	rrctl_original(__rseq_handle_notify_resume)(ksig, regs);
	if (unreadable || copy_from_user(after, current->rseq, AREA_SIZE) ||
	    memcmp(before, after, AREA_SIZE))
		rrctl_log_memory(log, current->rseq, AREA_SIZE);
	if (regs && regs->ip != thread->regs[RRCTL_RIP])
		rrctl_point_log_regs(thread, regs);
}

static void defer(struct rrctl_thread *thread, struct pt_regs *regs)
{
	struct rseq_cs section;
	u64 descriptor;
	u32 cpu;

	thread->rseq_deferred = true;
	if (get_user(cpu, &current->rseq->cpu_id) || cpu != raw_smp_processor_id() ||
	    get_user(descriptor, &current->rseq->rseq_cs))
		rrctl_preempt_soon(thread);
	else if (descriptor &&
		 (copy_from_user(&section, u64_to_user_ptr(descriptor), sizeof(section)) ||
		  regs->ip - section.start_ip < section.post_commit_offset))
		rrctl_preempt_soon(thread);
}

/* Whether the kernel would change nothing. */
static bool is_up_to_date(void)
{
	struct rseq area;

	return !copy_from_user(&area, current->rseq, AREA_SIZE) && !area.rseq_cs &&
	       area.cpu_id == raw_smp_processor_id() && area.cpu_id_start == area.cpu_id &&
	       rrctl_rseq_has_concurrency_id(&area);
}

/* The thread holds the token, and is about to log a point. */
void rrctl_rseq_catch_up(struct rrctl_thread *thread)
{
	thread->rseq_unlogged = false;
	if (current->rseq)
		rrctl_log_memory(thread->process->log, current->rseq, AREA_SIZE);
}

/* For a thread that has arrived. Returns false to leave it to the kernel. */
static bool update_or_defer(struct rrctl_thread *thread, struct ksignal *ksig, struct pt_regs *regs)
{
	bool is_at_point = rrctl_point_is_reached(current_pt_regs());

	if (!is_at_point && thread->process->lanes.is_keyless &&
	    READ_ONCE(thread->process->lanes.is_parallel)) {
		thread->rseq_unlogged |= !is_up_to_date();
		return false;
	}
	/* Waiting for the token would be another context switch, and bring it here again. */
	if (thread->runner.keys && !rrctl_process_is_stopped(thread->process)) {
		if (is_up_to_date())
			return true;
		if (!is_at_point) {
			defer(thread, current_pt_regs());
			return true;
		}
	}
	if (!rrctl_point_hold(thread) || !thread->process->started)
		return false;
	if (!is_at_point)
		defer(thread, current_pt_regs());
	else if (rrctl_claim_bytes(thread, current->rseq, AREA_SIZE))
		update_and_log(thread, ksig, regs);
	else
		return false;
	return true;
}

void rrctl_wrap___rseq_handle_notify_resume(struct ksignal *ksig, struct pt_regs *regs)
{
	struct rrctl_thread *thread = rrctl_thread_current();
	bool may_pass = thread->may_pass;

	if (thread->stray == RRCTL_QUIET || thread->abroad) {
		thread->rseq_deferred = true;
	} else if (thread->stray || (current->flags & PF_EXITING)) {
		rrctl_original(__rseq_handle_notify_resume)(ksig, regs);
	} else {
		/* We follow the task work that has put itself off, so it must not be run again yet. */
		bool was_postponed = thread->work_postponed;

		thread->work_postponed = false;
		rrctl_thread_enter(thread);
		if (!update_or_defer(thread, ksig, regs))
			rrctl_original(__rseq_handle_notify_resume)(ksig, regs);
		rrctl_thread_return(thread);
		thread->work_postponed |= was_postponed;
	}
	/* KVM comes here in the middle of a call. */
	WRITE_ONCE(thread->may_pass, may_pass && !regs);
}
