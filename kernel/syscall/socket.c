// SPDX-License-Identifier: GPL-2.0
/* socket.c - the calls that receive, send and wait for descriptors. */
#include <linux/fdtable.h>
#include <linux/tcp.h>
#include <linux/sizes.h>
#include <linux/socket.h>
#include <linux/uaccess.h>

#include "syscall/handlers.h"

/* Larger option and control buffers are rare enough to be irrevocable. */
#define SIDE_BUFFER_MAX SZ_64K

static void apply_flags(struct rrctl_call *call, unsigned int flags)
{
	if (flags & MSG_DONTWAIT)
		call->waits = false;
}

long rrctl_handle_recvfrom(struct rrctl_call *call)
{
	apply_flags(call, call->args[3]);
	/* With MSG_TRUNC, the result counts bytes that a stream has merely discarded. */
	if (call->args[3] & MSG_TRUNC)
		rrctl_call_fills(call, 1, RRCTL_FILLED, call->args[2]);
	else
		rrctl_call_counts(call, 1, call->args[2], 1);
	if (call->args[4])
		rrctl_call_fills_sized(call, 4, 5, sizeof(struct sockaddr_storage));
	return rrctl_call_run(call);
}

long rrctl_handle_recvmsg(struct rrctl_call *call)
{
	struct user_msghdr header;

	apply_flags(call, call->args[2]);
	if (copy_from_user(&header, (void __user *)call->args[1], sizeof(header)))
		return rrctl_call_run(call);
	if (header.msg_controllen > SIDE_BUFFER_MAX || (call->waits && (call->args[2] & MSG_TRUNC)))
		call->undescribed = true;

	rrctl_call_fills(call, 1, RRCTL_FILLED, sizeof(header));
	rrctl_call_fills_nested(
		call, offsetof(struct user_msghdr, msg_name), header.msg_name,
		clamp_t(int, header.msg_namelen, 0, sizeof(struct sockaddr_storage)));
	rrctl_call_fills_nested(call, offsetof(struct user_msghdr, msg_control), header.msg_control,
				header.msg_controllen);
	rrctl_call_scatters(call, true, offsetof(struct user_msghdr, msg_iov), header.msg_iov,
			    header.msg_iovlen);
	return rrctl_call_run(call);
}

long rrctl_handle_sendmsg(struct rrctl_call *call)
{
	struct user_msghdr header;

	apply_flags(call, call->args[2]);
	if (!copy_from_user(&header, (void __user *)call->args[1], sizeof(header)))
		rrctl_call_gathers(call, header.msg_iov, header.msg_iovlen);
	return rrctl_call_run(call);
}

long rrctl_handle_getsockopt(struct rrctl_call *call)
{
	int level = call->args[1], option = call->args[2], size;

	/* These write more than their length says: it counts instructions, or leads to pointers. */
	if ((level == SOL_SOCKET && option == SO_GET_FILTER) ||
	    (level == SOL_TCP && option == TCP_ZEROCOPY_RECEIVE))
		call->undescribed = true;
	if (!get_user(size, (int __user *)call->args[4]) && size > SIDE_BUFFER_MAX)
		call->undescribed = true;
	rrctl_call_fills_sized(call, 3, 4, SIDE_BUFFER_MAX);
	return rrctl_call_run(call);
}

/* And pselect6. The kernel looks no further than the descriptor table reaches. */
long rrctl_handle_select(struct rrctl_call *call)
{
	int count = call->args[0];

	rcu_read_lock();
	count = clamp_t(int, count, 0, files_fdtable(current->files)->max_fds);
	rcu_read_unlock();
	for (unsigned int set = 1; set <= 3; set++)
		rrctl_call_fills(call, set, RRCTL_FILLED, BITS_TO_LONGS(count) * sizeof(long));
	rrctl_call_fills(call, 4, RRCTL_UPDATED, sizeof(struct __kernel_timespec));
	return rrctl_call_run(call);
}
