/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_PARALLEL_HOT_H
#define RRCTL_PARALLEL_HOT_H

#include <linux/types.h>

#define RRCTL_NEAR_PAGES_MAX 16

struct rrctl_lane;

/* What a thread has learnt about its hot segments. Its own. */
struct rrctl_heat {
	/* Where the last one ended for want of another page. */
	unsigned long exit_addr;
	unsigned long exit_ip;
	u64 exit_ns; /* or 0, if that page roams */

	unsigned int nr_learnt;
	unsigned long near[RRCTL_NEAR_PAGES_MAX]; /* the newest of those */
};

bool rrctl_heat_is_near(const struct rrctl_heat *heat, unsigned long addr);
void rrctl_heat_note_exit(struct rrctl_heat *heat, unsigned long addr, unsigned long ip,
			  bool roams);
void rrctl_heat_note_entry(struct rrctl_heat *heat, struct rrctl_lane *annex, unsigned long ip,
			   u64 step_ns);
void rrctl_heat_forget(struct rrctl_heat *heat, struct rrctl_lane *annex);

#endif /* RRCTL_PARALLEL_HOT_H */
