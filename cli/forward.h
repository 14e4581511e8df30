/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_FORWARD_H
#define RRCTL_CLI_FORWARD_H

#include <sys/types.h>

int forward_begin(pid_t command, int bell);
void forward_end(void);
int forward_take_interruption(void);

#endif /* RRCTL_CLI_FORWARD_H */
