/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_HUDDLE_H
#define RRCTL_REPLAY_HUDDLE_H

#include <sched.h>

#include "util/base.h"

struct rrctl_tracee;

/* All zero is one that never begins. */
struct rrctl_huddle {
	bool is_allowed; /* only in a process with one thread, and while it starts no other program */
	bool is_on;
	unsigned int stops; /* since the last one ended */
	cpu_set_t cpus;	    /* that we had before */
};

void rrctl_huddle_note_stop(struct rrctl_tracee *tracee);
void rrctl_huddle_end(struct rrctl_tracee *tracee);

#endif /* RRCTL_REPLAY_HUDDLE_H */
