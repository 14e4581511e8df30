/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_CONTROL_INSPECTOR_H
#define RRCTL_CONTROL_INSPECTOR_H

#include "control/saver.h"

enum rrctl_pass {
	RRCTL_PASS_ONLY,     /* the epoch is saved next */
	RRCTL_PASS_SCOUTING, /* it stays in a ring that keeps only the end */
	RRCTL_PASS_SECOND,   /* scouting has found evidence, and that ring is now being saved */
};

/* Looks at every epoch and farewell of a recording, in the thread that saves it. */
struct rrctl_inspector {
	/* Returns 1 if the saver's current one holds evidence, 0 if not, or -1. */
	int (*inspect)(struct rrctl_inspector *inspector, struct rrctl_saver *saver,
		       enum rrctl_pass pass);
};

/* Before the recorder is started. */
void rrctl_recorder_set_inspector(struct rrctl_recorder *recorder,
				  struct rrctl_inspector *inspector);

#endif /* RRCTL_CONTROL_INSPECTOR_H */
