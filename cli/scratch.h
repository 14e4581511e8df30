/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_SCRATCH_H
#define RRCTL_CLI_SCRATCH_H

#include "util/error.h"

/* A private folder, which is removed however this process ends. All zero is none. */
struct scratch {
	char *path;
	pid_t janitor;
	int leash;
};

int scratch_init(struct scratch *scratch, struct rrctl_error *error);
void scratch_deinit(struct scratch *scratch);

#endif /* RRCTL_CLI_SCRATCH_H */
