/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_LAUNCH_H
#define RRCTL_CLI_LAUNCH_H

#include <sys/types.h>

#include "util/error.h"

/* A command that has been forked, and waits for leave to exec. */
struct launch {
	pid_t pid;
	int pidfd;
	int gate;
};

int launch_prepare(struct launch *launch, char **argv, int bell, struct rrctl_error *error);
void launch_drop_inherited(void);
int launch_release(struct launch *launch);
void launch_cancel(struct launch *launch);
int launch_wait(struct launch *launch);
int exit_like(int wait_status);

#endif /* RRCTL_CLI_LAUNCH_H */
