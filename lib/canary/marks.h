/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CANARY_MARKS_H
#define RRCTL_CANARY_MARKS_H

#include "epoch/process.h"

/* Sets @found to the process with the earliest finding of --heap-check, or to NULL. */
int rrctl_marks_find_damaged(struct rrctl_recording *recording, const struct rrctl_process **found,
			     struct rrctl_error *error);

#endif /* RRCTL_CANARY_MARKS_H */
