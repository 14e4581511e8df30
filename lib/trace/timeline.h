/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TRACE_TIMELINE_H
#define RRCTL_TRACE_TIMELINE_H

#include <stdio.h>

#include "replay/replay.h"

/* How many instructions each segment has, kept in a temporary file. All zero is none. */
struct rrctl_timeline {
	FILE *file;
	uint64_t count;
	bool diverged;
	struct rrctl_error *error;
};

/* Learns them by a replay, up to any divergence. Needs rrctl_timeline_deinit() even if it fails. */
int rrctl_timeline_init(struct rrctl_timeline *timeline, struct rrctl_recording *recording,
			struct rrctl_replay_options options, struct rrctl_error *error);
void rrctl_timeline_deinit(struct rrctl_timeline *timeline);

/* Returns 1 with the next segment's, 0 if that diverges, or -1. */
int rrctl_timeline_next(struct rrctl_timeline *timeline, uint64_t *length);

#endif /* RRCTL_TRACE_TIMELINE_H */
