/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_CONTROL_PMUS_H
#define RRCTL_CONTROL_PMUS_H

#include <linux/rrctl_counters.h>
#include <sched.h>

#include "util/error.h"

/* What counts branches on one kind of this machine's cores. */
struct rrctl_pmu {
	const struct rrctl_counter_row *row;
	uint32_t type;
	cpu_set_t cpus; /* those of that kind which the caller may run on, or else all of it */
};

int rrctl_pmus_find(struct rrctl_pmu pmus[RRCTL_COUNTER_PMUS_MAX], struct rrctl_error *error);
int rrctl_pmus_require_pt(struct rrctl_error *error);
void rrctl_cpu_list_parse(cpu_set_t *cpus, const char *list);

#endif /* RRCTL_CONTROL_PMUS_H */
