/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_LANDMARK_H
#define RRCTL_LANDMARK_H

#include <linux/ptrace.h>

struct perf_event;
struct rrctl_thread;

/* A thread's search for a place that a count of branches names. All zero before it has begun. */
struct rrctl_landmark {
	unsigned int attempts;
	unsigned int hits; /* written by the breakpoint, on the thread's way in */
	struct perf_event *breakpoint;
	unsigned long addr;
	s64 branches; /* since the last point: as the attempt began, or where it was found */
};

enum rrctl_seeking {
	RRCTL_LANDMARK_FOUND,
	RRCTL_LANDMARK_PENDING, /* the thread is kicked if it gets there */
	RRCTL_LANDMARK_NONE,
};

enum rrctl_seeking rrctl_landmark_seek(struct rrctl_thread *thread, struct pt_regs *regs);
u64 rrctl_landmark_patience_ns(const struct rrctl_landmark *landmark);
void rrctl_landmark_reset(struct rrctl_landmark *landmark);

#endif /* RRCTL_LANDMARK_H */
