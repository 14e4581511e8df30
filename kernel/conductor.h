/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_CONDUCTOR_H
#define RRCTL_CONDUCTOR_H

#include <linux/workqueue.h>

struct rrctl_process;
struct rrctl_tree;

/* Why a recording is paused: bit numbers. */
enum rrctl_pause {
	RRCTL_PAUSE_UNCOMMITTED,
	RRCTL_PAUSE_REQUEST,
	RRCTL_PAUSE_BRAKE,
};

enum rrctl_phase {
	RRCTL_RECORDING,
	RRCTL_PAUSING, /* no epoch begins, but threads keep to the tokens until all have ended */
	RRCTL_PAUSED,
};

void rrctl_conductor_work(struct work_struct *work);
void rrctl_conductor_set_pause(struct rrctl_tree *tree, enum rrctl_pause reason, bool paused);
int rrctl_conductor_wait(struct rrctl_tree *tree);

int rrctl_process_freeze(struct rrctl_process *process);
void rrctl_process_thaw(struct rrctl_process *process);

#endif /* RRCTL_CONDUCTOR_H */
