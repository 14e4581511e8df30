/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_CLAIMS_H
#define RRCTL_CLI_CLAIMS_H

#include <linux/rrctl.h>
#include <stdbool.h>

/* @first is the state of a recording's first process. */
void claim_make(const char *folder, const struct rrctl_state *first);
void claim_drop(const char *folder, const struct rrctl_state *first);
bool claim_is_orphaned(const char *folder, const struct rrctl_state *first);
void claims_sweep(const char *folder);

#endif /* RRCTL_CLI_CLAIMS_H */
