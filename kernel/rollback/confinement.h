/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_CONFINEMENT_H
#define RRCTL_ROLLBACK_CONFINEMENT_H

#include <linux/types.h>

struct task_struct;

/* What a thread may do and see. The pointers are compared, and never followed. */
struct rrctl_confinement {
	const struct cred *cred; /* with Landlock's rules and the user namespace */
	const void *filter;
	const void *namespaces[7];
	const void *root[2];
	unsigned long seccomp_mode;
	unsigned long no_new_privileges;
	unsigned long mm_flags;
};

void rrctl_confinement_get(struct rrctl_confinement *confinement, struct task_struct *task);
bool rrctl_confinement_is(const struct rrctl_confinement *confinement, struct task_struct *task);

#endif /* RRCTL_ROLLBACK_CONFINEMENT_H */
