/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_ANALYSIS_CORE_H
#define RRCTL_ANALYSIS_CORE_H

#include "analysis/visit.h"

struct rrctl_core {
	const struct rrctl_sight *sight;
	const struct rrctl_process *process;
	const struct rrctl_buffer *arguments; /* each with a NUL */
	int fd;				      /* of an empty file */
	const char *name;		      /* of that, for messages */
	struct rrctl_error *error;
};

int rrctl_core_write(const struct rrctl_core *core);

/* In notes.c. */
int rrctl_core_notes(const struct rrctl_core *core, struct rrctl_buffer *notes);

#endif /* RRCTL_ANALYSIS_CORE_H */
