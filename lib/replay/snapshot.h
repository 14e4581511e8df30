/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_SNAPSHOT_H
#define RRCTL_REPLAY_SNAPSHOT_H

#include "replay/replayer.h"

/* A replayer as it was at some moment, also within a translated segment. */
struct rrctl_snapshot;

/* The tracee is copyable. A failure leaves the replayer as it was. */
struct rrctl_snapshot *rrctl_snapshot_create(struct rrctl_replayer *replayer);
void rrctl_snapshot_destroy(struct rrctl_snapshot *snapshot);

/* Can be done any number of times. The tracee loses its sensors. */
int rrctl_snapshot_restore(const struct rrctl_snapshot *snapshot, struct rrctl_replayer *replayer);

#endif /* RRCTL_REPLAY_SNAPSHOT_H */
