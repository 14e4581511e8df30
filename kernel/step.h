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

/* What a page fault can leave half done of an instruction. */
enum rrctl_breadth {
	RRCTL_NARROW,
	RRCTL_REPEATED,	 /* nothing but what its registers tell */
	RRCTL_WIDE,	 /* a store that spans two pages */
	RRCTL_SCATTERED, /* vector registers too */
};

enum rrctl_breadth rrctl_step_breadth(const struct pt_regs *regs);
bool rrctl_step_if_midway(struct rrctl_step *step, struct pt_regs *regs);
void rrctl_step_cancel(struct rrctl_step *step);

#endif /* RRCTL_STEP_H */
