/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CANARY_SWEEP_H
#define RRCTL_CANARY_SWEEP_H

#include "canary/check.h"
#include "control/saver.h"

/* One look at the heap in a checkpoint of the saver's current epoch. */
struct rrctl_sweep {
	struct rrctl_saver *saver;
	enum rrctl_part part;
	uint64_t base_id;	       /* a checkpoint that has been swept, or 0 */
	struct rrctl_damages *damages; /* gets what is new */
	bool has_heap;		       /* a result */
};

int rrctl_sweep_run(struct rrctl_sweep *sweep);

#endif /* RRCTL_CANARY_SWEEP_H */
