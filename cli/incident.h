/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_INCIDENT_H
#define RRCTL_CLI_INCIDENT_H

#include <linux/rrctl.h>

#include "util/base.h"

/* What watch can export on. */
enum incident {
	ON_CRASH = 1 << 0,
	ON_OOM = 1 << 1,
	ON_REQUEST = 1 << 2,
	ON_KILL = 1 << 3,
	ON_FAILURE = 1 << 4,
};

/* A word for a file's name, which is the same for repeats of one failure. */
struct cause {
	char text[32];
};

bool incidents_parse(const char *text, unsigned int *incidents);
unsigned int incident_of_death(const struct rrctl_state *state, struct cause *cause);

#endif /* RRCTL_CLI_INCIDENT_H */
