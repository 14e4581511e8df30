/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_DEFER_H
#define RRCTL_ROLLBACK_DEFER_H

#include <linux/workqueue.h>
#include <linux/xarray.h>

struct rrctl_call;

/* Files that a process has closed in its open epoch. The token guards them. */
struct rrctl_deferred {
	struct xarray files; /* a set */
	struct delayed_work expiry;
};

void rrctl_deferred_init(struct rrctl_deferred *deferred);
void rrctl_deferred_deinit(struct rrctl_deferred *deferred);
void rrctl_deferred_release(struct rrctl_deferred *deferred);
void rrctl_defer_close(struct rrctl_call *call);

#endif /* RRCTL_ROLLBACK_DEFER_H */
