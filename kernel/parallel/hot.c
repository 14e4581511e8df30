// SPDX-License-Identifier: GPL-2.0
/*
 * hot.c - learns which of its own pages a thread uses together with hot ones.
 *
 * A thread that has taken a mutex must not keep the lock on hot pages through all the work that
 * follows, or others would have to preempt it. So its hot segments lack the pages of its lane, and
 * end at a cheap point when they touch one. The few that they do need, such as the top of the stack,
 * are the near pages. Those have a second key, the annex, which all its segments hold.
 */
#include "parallel/hot.h"

#include "parallel/lanes.h"

/* A hot segment that follows another within so many steps' time had better not have ended. */
#define STEPS_TO_RELAPSE 8

bool rrctl_heat_is_near(const struct rrctl_heat *heat, unsigned long addr)
{
	for (unsigned int i = 0; i < RRCTL_NEAR_PAGES_MAX; i++) {
		if (heat->near[i] == addr)
			return true;
	}
	return false;
}

static void replace(unsigned long *near, struct rrctl_lane *annex, unsigned long addr)
{
	if (*near && annex)
		rrctl_lane_lend(annex, *near, *near + PAGE_SIZE);
	*near = addr;
}

/* The thread is about to go on in a segment that is not hot. */
void rrctl_heat_note_exit(struct rrctl_heat *heat, unsigned long addr, unsigned long ip, bool roams)
{
	heat->exit_addr = addr;
	heat->exit_ip = ip;
	heat->exit_ns = roams ? 0 : ktime_get_ns();
}

/* It is about to begin one that is. */
void rrctl_heat_note_entry(struct rrctl_heat *heat, struct rrctl_lane *annex, unsigned long ip,
			   u64 step_ns)
{
	unsigned long addr = heat->exit_addr;

	heat->exit_addr = 0;
	if (!addr || rrctl_heat_is_near(heat, addr))
		return;
	if (ip == heat->exit_ip || ktime_get_ns() - heat->exit_ns < STEPS_TO_RELAPSE * step_ns)
		replace(&heat->near[heat->nr_learnt++ % RRCTL_NEAR_PAGES_MAX], annex, addr);
}

/* Its near pages have come to be all that its own work needs. */
void rrctl_heat_forget(struct rrctl_heat *heat, struct rrctl_lane *annex)
{
	for (unsigned int i = 0; i < RRCTL_NEAR_PAGES_MAX; i++)
		replace(&heat->near[i], annex, 0);
}
