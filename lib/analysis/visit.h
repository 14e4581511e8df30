/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_ANALYSIS_VISIT_H
#define RRCTL_ANALYSIS_VISIT_H

/* Replays a process up to one moment, and shows it as it was then. */

#include "replay/moment.h"
#include "replay/replay.h"
#include "replay/scene.h"
#include "symbols/symbols.h"

struct rrctl_sight {
	struct rrctl_scene scene;
	struct rrctl_symbols *symbols;
	int signal; /* that the scene's thread is about to get, or 0 */
	struct rrctl_signal about_signal;
};

struct rrctl_visit {
	const struct rrctl_process *process; /* has epochs */
	struct rrctl_when when;
	int (*look)(void *context, const struct rrctl_sight *sight, struct rrctl_error *error);
	void (*diverged)(void *context, const struct rrctl_divergence *divergence);
	void *context;
	struct rrctl_progress progress;
};

/*
 * At an event, the kernel has yet to act on it; at a time, all that was logged by then has happened.
 * What was seen is true only if @result has no divergence: the epoch is verified to its end.
 */
int rrctl_visit(struct rrctl_recording *recording, const struct rrctl_visit *visit,
		struct rrctl_replay_result *result, struct rrctl_error *error);

#endif /* RRCTL_ANALYSIS_VISIT_H */
