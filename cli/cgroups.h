/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_CGROUPS_H
#define RRCTL_CLI_CGROUPS_H

#include "util/buffer.h"

/* A systemd unit or a cgroup, which may come and go. */
struct place {
	bool is_unit;
	const char *name;
	bool was_sought;
	char *folder; /* where it was last found, or NULL */
};

int cgroups_check(struct rrctl_error *error);
int cgroups_add_members(struct place *place, struct rrctl_buffer *pids, struct rrctl_error *error);
bool cgroups_is_being_set_up(int pid);

#endif /* RRCTL_CLI_CGROUPS_H */
