/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_TABLE_H
#define RRCTL_ROLLBACK_TABLE_H

#include <linux/xarray.h>

#include "rollback/openings.h"

struct rrctl_findings;
struct rrctl_process;

/* A checkpoint's descriptor table, on its way back. All that it has are references. */
struct rrctl_fd_table {
	const struct rrctl_openings *wanted;
	struct rrctl_findings *findings;
	struct xarray open;	/* the files that the process still has, by address */
	struct xarray replaced; /* stand-ins for the others, by the address that those had */
	struct xarray renewed;	/* likewise, for files in /proc that showed the old memory */
	struct file **files;	/* one for each that is wanted, from any of those */
};

void rrctl_fd_table_init(struct rrctl_fd_table *table, const struct rrctl_openings *wanted,
			 struct rrctl_findings *findings);
void rrctl_fd_table_deinit(struct rrctl_fd_table *table);

/* In this order. The first is for an errand, and the others for one of the process's threads. */
int rrctl_fd_table_check(struct rrctl_fd_table *table, struct rrctl_process *process,
			 const struct cred *cred);
int rrctl_fd_table_prepare(struct rrctl_fd_table *table);
void rrctl_fd_table_commit(struct rrctl_fd_table *table);

#endif /* RRCTL_ROLLBACK_TABLE_H */
