/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_COUNTER_H
#define RRCTL_COUNTER_H

#include <linux/rrctl.h>
#include <linux/rrctl_counters.h>

struct perf_event;

/* The raw event for each kind of core that this machine has. */
struct rrctl_counter_plan {
	unsigned int count;
	u32 types[RRCTL_COUNTER_PMUS_MAX];
	u64 configs[RRCTL_COUNTER_PMUS_MAX];
};

/* Counts in the user code of the task that opened it. All zero is closed. */
struct rrctl_counter {
	unsigned int count;
	struct perf_event *events[RRCTL_COUNTER_PMUS_MAX];
	u64 base;
};

int rrctl_counter_plan(struct rrctl_counter_plan *plan, enum rrctl_count what);
int rrctl_counter_open(struct rrctl_counter *counter, const struct rrctl_counter_plan *plan);
void rrctl_counter_close(struct rrctl_counter *counter);
s64 rrctl_counter_read(struct rrctl_counter *counter);

#endif /* RRCTL_COUNTER_H */
