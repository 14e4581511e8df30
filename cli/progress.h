/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_PROGRESS_H
#define RRCTL_CLI_PROGRESS_H

#include <rrctl.h>
#include <stdbool.h>

/* One line on stderr, if that is a terminal and the work turns out to be long. */
struct rrctl_progress progress_begin(const char *activity);
void progress_clear(void);
void progress_yield(bool at_line_start);

#endif /* RRCTL_CLI_PROGRESS_H */
