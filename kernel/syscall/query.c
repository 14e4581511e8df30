// SPDX-License-Identifier: GPL-2.0
/* query.c - calls that ask about files, memory and the system, and whose answers vary in size. */
#include <linux/dqblk_xfs.h>
#include <linux/exportfs.h>
#include <linux/fs.h>
#include <linux/quota.h>
#include <linux/syslog.h>
#include <linux/uaccess.h>

#include "compat/requests.h"
#include "point.h"
#include "syscall/request.h"

#define SYSFS_GET_NAME 2
#define LDT_READ 0
#define LDT_READ_DEFAULT 2

long rrctl_handle_syslog(struct rrctl_call *call)
{
	int action = call->args[0], size = call->args[2];

	if (action >= SYSLOG_ACTION_READ && action <= SYSLOG_ACTION_READ_CLEAR && size > 0)
		rrctl_call_counts(call, 1, size, 1);
	call->waits = action == SYSLOG_ACTION_READ;
	return rrctl_call_run(call);
}

/* The caller has to guess how long a name can be. */
long rrctl_handle_sysfs(struct rrctl_call *call)
{
	const char __user *name = (const char __user *)call->args[2];
	long ret;

	rrctl_point_hold_pages(call->thread);
	ret = rrctl_call_run(call);
	if ((int)call->args[0] == SYSFS_GET_NAME && (!ret || ret == -EFAULT))
		rrctl_log_memory(rrctl_point_log(call->thread), name,
				 ret ? NAME_MAX : strnlen_user(name, NAME_MAX));
	return ret;
}

long rrctl_handle_modify_ldt(struct rrctl_call *call)
{
	int function = call->args[0];

	if (function == LDT_READ || function == LDT_READ_DEFAULT)
		rrctl_call_counts(call, 1, call->args[2], 1);
	return rrctl_call_run(call);
}

long rrctl_handle_get_mempolicy(struct rrctl_call *call)
{
	size_t mask_size = ALIGN(call->args[2] - 1, BITS_PER_LONG) / BITS_PER_BYTE;

	/* The mode is stored before a mask that is too large is refused. */
	rrctl_call_fills(call, 0, RRCTL_UPDATED, sizeof(int));
	return rrctl_run_filling(call, 1, mask_size <= PAGE_SIZE ? mask_size : 0);
}

/* With EOVERFLOW, it still gives the mount and the size needed. */
long rrctl_handle_name_to_handle_at(struct rrctl_call *call)
{
	struct file_handle __user *handle = (struct file_handle __user *)call->args[2];
	u32 size;

	if (get_user(size, &handle->handle_bytes) || size > MAX_HANDLE_SZ)
		return rrctl_call_run(call);
	rrctl_call_fills(call, 2, RRCTL_UPDATED, sizeof(*handle) + size);
	rrctl_call_fills(call, 3, RRCTL_UPDATED,
			 call->args[4] & AT_HANDLE_MNT_ID_UNIQUE ? sizeof(u64) : sizeof(int));
	return rrctl_call_run(call);
}

static long run_quota_command(struct rrctl_call *call, unsigned int command)
{
	switch (command >> SUBCMDSHIFT) {
	case Q_SYNC:
	case Q_QUOTAON:
	case Q_QUOTAOFF:
	case Q_SETINFO:
	case Q_SETQUOTA:
	case Q_XQUOTAON:
	case Q_XQUOTAOFF:
	case Q_XQUOTARM:
	case Q_XSETQLIM:
	case Q_XQUOTASYNC:
		return rrctl_call_run(call);
	case Q_GETFMT:
		return rrctl_run_filling(call, 3, sizeof(u32));
	case Q_GETINFO:
		return rrctl_run_filling(call, 3, sizeof(struct if_dqinfo));
	case Q_GETQUOTA:
		return rrctl_run_filling(call, 3, sizeof(struct if_dqblk));
	case Q_GETNEXTQUOTA:
		return rrctl_run_filling(call, 3, sizeof(struct if_nextdqblk));
	case Q_XGETQUOTA:
	case Q_XGETNEXTQUOTA:
		return rrctl_run_filling(call, 3, sizeof(struct fs_disk_quota));
	case Q_XGETQSTAT:
		return rrctl_run_filling(call, 3, sizeof(struct fs_quota_stat));
	case Q_XGETQSTATV:
		return rrctl_run_filling(call, 3, sizeof(struct fs_quota_statv));
	default:
		return rrctl_call_run_irrevocable(call);
	}
}

long rrctl_handle_quotactl(struct rrctl_call *call)
{
	return run_quota_command(call, call->args[0]);
}

long rrctl_handle_quotactl_fd(struct rrctl_call *call)
{
	return run_quota_command(call, call->args[1]);
}
