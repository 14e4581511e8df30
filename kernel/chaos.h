/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_CHAOS_H
#define RRCTL_CHAOS_H

#include <linux/prandom.h>

struct rrctl_thread;

/* A thread's own. */
struct rrctl_chaos {
	struct rnd_state random;
	unsigned int nap_odds; /* one point in this many */
	u64 born_ns;
	u64 slept_ns;
};

void rrctl_chaos_init(struct rrctl_thread *thread, struct rrctl_thread *parent);
void rrctl_chaos_disturb(struct rrctl_thread *thread);

#endif /* RRCTL_CHAOS_H */
