/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CALLS_FORMAT_H
#define RRCTL_CALLS_FORMAT_H

#include "calls/line.h"

/* Replaces the text of @line, which begins as zero but for its first two fields. */
int rrctl_line_format(struct rrctl_line *line, const struct rrctl_event *event,
		      struct rrctl_error *error);
void rrctl_line_deinit(struct rrctl_line *line);

/* "ENOENT", or the like; empty unless the call failed. */
struct rrctl_name rrctl_call_error(const struct rrctl_call *call);

#endif /* RRCTL_CALLS_FORMAT_H */
