/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_FINDINGS_H
#define RRCTL_ROLLBACK_FINDINGS_H

#include <linux/errno.h>
#include <linux/rrctl.h>

struct file;

struct rrctl_findings {
	unsigned int count;
	bool has_obstacle;
	struct rrctl_finding items[RRCTL_FINDINGS_MAX];
};

void rrctl_findings_add(struct rrctl_findings *findings, enum rrctl_finding_kind kind, int number,
			u64 amount, const char *name);

void rrctl_findings_add_file(struct rrctl_findings *findings, enum rrctl_finding_kind kind,
			     u64 amount, struct file *file);

static inline void rrctl_findings_clear(struct rrctl_findings *findings)
{
	findings->count = 0;
	findings->has_obstacle = false;
}

/* Adds an obstacle, and returns the error for one. */
static inline int rrctl_findings_refuse(struct rrctl_findings *findings,
					enum rrctl_finding_kind kind, int number, u64 amount,
					const char *name)
{
	rrctl_findings_add(findings, kind, number, amount, name);
	return -EOPNOTSUPP;
}

#endif /* RRCTL_ROLLBACK_FINDINGS_H */
