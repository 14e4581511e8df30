// SPDX-License-Identifier: GPL-2.0
/* access.c - who may record a process, and who may read its past. */
#include "access.h"

#include <linux/sched/coredump.h>
#include <linux/user_namespace.h>

#include "compat/symbols.h"

void rrctl_identity_init(struct rrctl_identity *identity, struct task_struct *task,
			 struct mm_struct *mm)
{
	identity->cred = get_task_cred(task);
	identity->mm_user_ns = get_user_ns(mm->user_ns);
	identity->dumpable = get_dumpable(mm) == SUID_DUMP_USER;
}

/* Replaces @to. */
void rrctl_identity_copy(struct rrctl_identity *to, const struct rrctl_identity *from)
{
	rrctl_identity_deinit(to);
	to->cred = get_cred(from->cred);
	to->mm_user_ns = get_user_ns(from->mm_user_ns);
	to->dumpable = from->dumpable;
}

/* Accepts one that is all zero. */
void rrctl_identity_deinit(struct rrctl_identity *identity)
{
	put_user_ns(identity->mm_user_ns);
	put_cred(identity->cred);
}

static bool may_trace_any(const struct cred *reader, struct user_namespace *ns)
{
	return !rrctl_import(security_capable)(reader, ns, CAP_SYS_PTRACE, CAP_OPT_NOAUDIT);
}

static bool is_same_user(const struct cred *reader, const struct cred *target)
{
	return uid_eq(reader->uid, target->uid) && uid_eq(reader->uid, target->euid) &&
	       uid_eq(reader->uid, target->suid) && gid_eq(reader->gid, target->gid) &&
	       gid_eq(reader->gid, target->egid) && gid_eq(reader->gid, target->sgid);
}

static bool has_no_fewer_caps(const struct cred *cred, const struct cred *other)
{
	return cred->user_ns == other->user_ns &&
	       cap_issubset(other->cap_permitted, cred->cap_permitted);
}

/* The rules of ptrace_may_access() that need no living task. */
bool rrctl_access_identity(const struct cred *reader, const struct rrctl_identity *identity)
{
	const struct cred *target = identity->cred;

	if (!target)
		return may_trace_any(reader, &init_user_ns);
	if (!identity->dumpable && !may_trace_any(reader, identity->mm_user_ns))
		return false;
	if (is_same_user(reader, target) && has_no_fewer_caps(reader, target))
		return true;
	return may_trace_any(reader, target->user_ns);
}

bool rrctl_access_task(struct task_struct *task)
{
	return rrctl_import(ptrace_may_access)(task, PTRACE_MODE_ATTACH_REALCREDS);
}

/* A privileged program that inherits the device must not lend its privilege to the opener. */
bool rrctl_access_file(const struct file *file)
{
	const struct cred *caller = current_cred(), *opener = file->f_cred;

	return uid_eq(caller->uid, opener->uid) && uid_eq(caller->euid, opener->euid) &&
	       gid_eq(caller->gid, opener->gid) && gid_eq(caller->egid, opener->egid) &&
	       has_no_fewer_caps(opener, caller);
}
