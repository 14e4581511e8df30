/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SNAPSHOT_H
#define RRCTL_SNAPSHOT_H

#include <linux/xarray.h>

#include "history.h"
#include "roster.h"

/* Some epochs of a recording, which stay the same while that goes on. It is its reader's own. */
struct rrctl_snapshot {
	struct rrctl_subject subject;
	struct rrctl_epoch *about; /* the subject's farewell */
	struct rrctl_text descriptors;
	struct xarray epochs; /* those not yet taken, in order: each process's, then its farewell */
	unsigned long count;
	unsigned long taken;
};

struct rrctl_snapshot *rrctl_snapshot_create(struct rrctl_subject *subject, u64 keep_ns,
					     u32 keep_epochs);
void rrctl_snapshot_destroy(struct rrctl_snapshot *snapshot);
struct rrctl_epoch *rrctl_snapshot_take(struct rrctl_snapshot *snapshot);

#endif /* RRCTL_SNAPSHOT_H */
