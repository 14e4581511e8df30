// SPDX-License-Identifier: GPL-2.0
/* clock.c - answers the vDSO's commonest questions with the time that their point has read anyway. */
#include "syscall/clock.h"

#include <asm/unistd.h>
#include <linux/time_namespace.h>
#include <linux/uaccess.h>

#include "point.h"

static __always_inline bool tell(struct rrctl_thread *thread, unsigned long addr, u64 time_ns,
				 u32 unit_ns)
{
	u64 words[] = { addr, time_ns / NSEC_PER_SEC, (u32)(time_ns % NSEC_PER_SEC) / unit_ns };
	u64 __user *answer = (u64 __user *)addr;

	if (put_user(words[1], answer) || put_user(words[2], answer + 1))
		return false;
	rrctl_log_append(thread->process->log, RRCTL_LOG_WRITE, 0, 0, words, sizeof(words));
	return true;
}

static __always_inline bool answer(struct rrctl_thread *thread, const struct pt_regs *regs)
{
	if (regs->orig_ax == __NR_gettimeofday)
		return !regs->si && regs->di &&
		       tell(thread, regs->di, ktime_mono_to_real(thread->point_ns), NSEC_PER_USEC);
	if (regs->orig_ax != __NR_clock_gettime)
		return false;
	if ((clockid_t)regs->di == CLOCK_MONOTONIC) {
		struct timespec64 offset = {};

		timens_add_monotonic(&offset);
		return tell(thread, regs->si, thread->point_ns + timespec64_to_ns(&offset), 1);
	}
	return (clockid_t)regs->di == CLOCK_REALTIME &&
	       tell(thread, regs->si, ktime_mono_to_real(thread->point_ns), 1);
}

/* The thread has just begun the vDSO's point. Returns false to have the call made as any other. */
bool rrctl_clock_answer(struct rrctl_thread *thread, struct pt_regs *regs)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_call *call = &thread->call;

	if (READ_ONCE(process->token.owner) != thread || rrctl_process_is_stopped(process) ||
	    READ_ONCE(process->lanes.open) || rrctl_call_is_sampled(process->events) ||
	    !answer(thread, regs))
		return false;
	regs->ax = 0;
	call->result = 0;
	call->nr_buffers = 0;
	call->restartable = false;
	smp_store_release(&call->returned, true); /* as finish() does */
	return true;
}
