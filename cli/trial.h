/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_TRIAL_H
#define RRCTL_CLI_TRIAL_H

#include "replay/replay.h"
#include "trace/check.h"

/* These fail with RRCTL_DIVERGED if the hardware and replay disagree. */
int trial_of_counter(struct rrctl_replay_result *result, struct rrctl_error *error);
int trial_of_pt(struct rrctl_check_result *check, struct rrctl_error *error);

#endif /* RRCTL_CLI_TRIAL_H */
