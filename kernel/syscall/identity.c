// SPDX-License-Identifier: GPL-2.0
/*
 * identity.c - calls that can change credentials, namespaces or seccomp.
 * A change is irrevocable on purpose, so that none happens within an epoch. A query is not.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/keyctl.h>
#include <linux/seccomp.h>
#include <linux/uaccess.h>
#include <uapi/linux/sched.h>

#include "syscall/request.h"

#define UNCHANGED ((u32)-1)

static unsigned int count_ids(const struct rrctl_call *call)
{
	switch (call->nr) {
	case __NR_setresuid:
	case __NR_setresgid:
		return 3;
	case __NR_setreuid:
	case __NR_setregid:
		return 2;
	default:
		return 1;
	}
}

/* @only is the id that the caller has in every role, or UNCHANGED if it has several. */
static long set_ids(struct rrctl_call *call, u32 only)
{
	bool is_query = call->nr == __NR_setfsuid || call->nr == __NR_setfsgid;

	/* The others reset the file system's id even when they are given nothing to set. */
	if (only == UNCHANGED && !is_query)
		return rrctl_call_run_irrevocable(call);
	for (unsigned int i = 0; i < count_ids(call); i++) {
		if ((u32)call->args[i] != UNCHANGED && (u32)call->args[i] != only)
			return rrctl_call_run_irrevocable(call);
	}
	return rrctl_call_run(call);
}

long rrctl_handle_setuid(struct rrctl_call *call)
{
	const struct cred *cred = current_cred();
	bool has_one = uid_eq(cred->uid, cred->euid) && uid_eq(cred->uid, cred->suid) &&
		       uid_eq(cred->uid, cred->fsuid);

	return set_ids(call, has_one ? from_kuid(cred->user_ns, cred->uid) : UNCHANGED);
}

long rrctl_handle_setgid(struct rrctl_call *call)
{
	const struct cred *cred = current_cred();
	bool has_one = gid_eq(cred->gid, cred->egid) && gid_eq(cred->gid, cred->sgid) &&
		       gid_eq(cred->gid, cred->fsgid);

	return set_ids(call, has_one ? from_kgid(cred->user_ns, cred->gid) : UNCHANGED);
}

/* A version that the kernel does not know is replaced by its own. */
long rrctl_handle_capget(struct rrctl_call *call)
{
	u32 version, count = _LINUX_CAPABILITY_U32S_3;

	if (!get_user(version, (u32 __user *)call->args[0]) &&
	    version == _LINUX_CAPABILITY_VERSION_1)
		count = _LINUX_CAPABILITY_U32S_1;
	rrctl_call_fills(call, 0, RRCTL_UPDATED, sizeof(version));
	return rrctl_run_filling(call, 1, count * sizeof(struct __user_cap_data_struct));
}

long rrctl_handle_unshare(struct rrctl_call *call)
{
	if (call->args[0] & ~(CLONE_FILES | CLONE_FS | CLONE_SYSVSEM))
		return rrctl_call_run_irrevocable(call);
	return rrctl_call_run(call);
}

long rrctl_handle_seccomp(struct rrctl_call *call)
{
	switch ((unsigned int)call->args[0]) {
	case SECCOMP_GET_ACTION_AVAIL:
		return rrctl_call_run(call);
	case SECCOMP_GET_NOTIF_SIZES:
		return rrctl_run_filling(call, 2, sizeof(struct seccomp_notif_sizes));
	default:
		return rrctl_run_unknown(call);
	}
}

/* Any request may wait for a key that another process is constructing. */
long rrctl_handle_keyctl(struct rrctl_call *call)
{
	switch ((int)call->args[0]) {
	case KEYCTL_GET_KEYRING_ID:
	case KEYCTL_UPDATE ... KEYCTL_SETPERM:
	case KEYCTL_CLEAR ... KEYCTL_SEARCH:
	case KEYCTL_SET_TIMEOUT:
	case KEYCTL_INVALIDATE:
	case KEYCTL_GET_PERSISTENT:
	case KEYCTL_PKEY_VERIFY:
	case KEYCTL_RESTRICT_KEYRING:
	case KEYCTL_MOVE:
	case KEYCTL_WATCH_KEY:
		return rrctl_call_run(call);
	/* The result is the size needed, whatever was stored. */
	case KEYCTL_DESCRIBE:
		return rrctl_run_filling(call, 2, (unsigned int)call->args[3]);
	case KEYCTL_READ:
	case KEYCTL_GET_SECURITY:
	case KEYCTL_DH_COMPUTE:
		return rrctl_run_filling(call, 2, call->args[3]);
	case KEYCTL_CAPABILITIES:
		return rrctl_run_filling(call, 1, call->args[2]);
	case KEYCTL_PKEY_QUERY:
		return rrctl_run_filling(call, 4, sizeof(struct keyctl_pkey_query));
	default:
		return rrctl_call_run_irrevocable(call);
	}
}
