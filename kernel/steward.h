/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_STEWARD_H
#define RRCTL_STEWARD_H

#include <linux/types.h>

struct rrctl_process;

/* What recording has lately cost one process. The steward's; the overhead is also read racily. */
struct rrctl_meter {
	u64 read_ns;
	u64 cost_ns;  /* as it was then */
	u32 overhead; /* in thousandths */
};

void rrctl_steward_start(void);
void rrctl_steward_deinit(void);
void rrctl_steward_enforce_budgets(void);
u64 rrctl_steward_cost_ns(const struct rrctl_process *process);

#endif /* RRCTL_STEWARD_H */
