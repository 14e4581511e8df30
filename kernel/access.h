/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ACCESS_H
#define RRCTL_ACCESS_H

#include <linux/cred.h>

/* What a ptrace check would have asked of a process, kept for after it has changed or died. */
struct rrctl_identity {
	const struct cred *cred;
	struct user_namespace *mm_user_ns;
	bool dumpable;
};

void rrctl_identity_init(struct rrctl_identity *identity, struct task_struct *task,
			 struct mm_struct *mm);
void rrctl_identity_copy(struct rrctl_identity *to, const struct rrctl_identity *from);
void rrctl_identity_deinit(struct rrctl_identity *identity);

bool rrctl_access_identity(const struct cred *reader, const struct rrctl_identity *identity);
bool rrctl_access_task(struct task_struct *task);
bool rrctl_access_file(const struct file *file);

#endif /* RRCTL_ACCESS_H */
