/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_PICK_H
#define RRCTL_CLI_PICK_H

#include "epoch/process.h"

int pick_process(const struct rrctl_recording *recording, const char *wanted,
		 const struct rrctl_process **picked, struct rrctl_error *error);
int pick_one_process(const struct rrctl_recording *recording, const char *wanted, const char *verb,
		     const struct rrctl_process **picked, struct rrctl_error *error);

#endif /* RRCTL_CLI_PICK_H */
