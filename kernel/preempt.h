/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_PREEMPT_H
#define RRCTL_PREEMPT_H

#include <linux/hrtimer.h>
#include <linux/ptrace.h>
#include <linux/rrctl.h>

#include "landmark.h"
#include "step.h"

struct rrctl_process;
struct rrctl_thread;

/* What a process's preemptions have cost lately. Written under the token. */
struct rrctl_pace {
	u64 last_cost_ns;
	u64 cost_ns; /* also read by the tokens' ticks */
};

/* A thread's way to its next preemption. */
struct rrctl_preemption {
	struct hrtimer timer;
	u64 due_ns; /* 0 if none has been asked for */
	struct rrctl_landmark landmark;
	struct rrctl_step step;
	unsigned int bursts; /* 0 until it has come to describing the state */
	u64 burst_ns;
	u64 cost_ns;
	u64 regs[RRCTL_NR_REGS]; /* when the last burst began */
};

static inline bool rrctl_preempt_has_begun(const struct rrctl_preemption *preemption)
{
	return preemption->bursts || preemption->landmark.breakpoint || preemption->step.is_pending;
}

void rrctl_preempt_init(struct rrctl_thread *thread);
void rrctl_preempt_deinit(struct rrctl_thread *thread);
u64 rrctl_preempt_slice_ns(const struct rrctl_process *process);
bool rrctl_preempt_slice_is_over(const struct rrctl_thread *thread, u64 now_ns);
void rrctl_preempt_kick_after(struct rrctl_thread *thread, u64 delay_ns);
void rrctl_preempt_after(struct rrctl_thread *thread, u64 delay_ns);
void rrctl_preempt_soon(struct rrctl_thread *thread);
void rrctl_preempt_cancel(struct rrctl_thread *thread);
void rrctl_preempt_attend(struct rrctl_thread *thread, struct pt_regs *regs);
void rrctl_preempt_begin_here(struct rrctl_thread *thread, struct pt_regs *regs);

#endif /* RRCTL_PREEMPT_H */
