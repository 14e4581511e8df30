/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_COUNTER_H
#define RRCTL_REPLAY_COUNTER_H

#include "replay/tracee.h"

/* This machine's branch counter, on the tracee. All zero is one that has not been tried. */
struct rrctl_counter {
	bool is_tried;
	bool is_open;
	bool is_barred; /* by its user, for the time being */
	int fd;
	cpu_set_t cpus;	 /* on which it counts */
	uint64_t margin; /* how many branches early it interrupts */
	uint64_t uses;
};

int rrctl_counter_check(struct rrctl_error *error);
void rrctl_counter_deinit(struct rrctl_counter *counter);
bool rrctl_counter_start(struct rrctl_counter *counter, struct rrctl_tracee *tracee,
			 uint64_t branches);
uint64_t rrctl_counter_stop(struct rrctl_counter *counter, struct rrctl_tracee *tracee);
void rrctl_counter_widen_margin(struct rrctl_counter *counter);

#endif /* RRCTL_REPLAY_COUNTER_H */
