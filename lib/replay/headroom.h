/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_HEADROOM_H
#define RRCTL_REPLAY_HEADROOM_H

#include "epoch/runs.h"

uint64_t rrctl_headroom_bytes(void);
uint64_t rrctl_headroom_cgroup_bytes(void);
int rrctl_headroom_check(struct rrctl_runs pages, struct rrctl_error *error);

#endif /* RRCTL_REPLAY_HEADROOM_H */
