/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_STEP_H
#define RRCTL_STEP_H

#include <linux/ptrace.h>

/* A thread's own; also written by the trap that ends the step, on its way in. */
struct rrctl_step {
	bool is_pending;      /* the trap flag is ours */
	bool is_done;	      /* and no user code has run since */
	unsigned long faults; /* the count of page faults at the last step */
};

int rrctl_steps_init(void);
void rrctl_steps_deinit(void);

bool rrctl_step_if_midway(struct rrctl_step *step, struct pt_regs *regs);
void rrctl_step_cancel(struct rrctl_step *step);

#endif /* RRCTL_STEP_H */
