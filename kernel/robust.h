/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROBUST_H
#define RRCTL_ROBUST_H

#include <linux/types.h>

struct robust_list_head;
struct rrctl_log;

/* What a dying thread holds. The kernel forgets this as it lets go of it. */
struct rrctl_robust {
	struct robust_list_head __user *list;
	bool has_heirs; /* somebody waits for one of its priority-inheriting futexes */
};

void rrctl_robust_note(struct rrctl_robust *robust);
void rrctl_robust_settle(const struct rrctl_robust *robust, struct rrctl_log *log);

#endif /* RRCTL_ROBUST_H */
