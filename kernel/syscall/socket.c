// SPDX-License-Identifier: GPL-2.0
/* socket.c - the calls that receive, send and wait for descriptors. */
#include <linux/fdtable.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/sizes.h>
#include <linux/socket.h>
#include <linux/tcp.h>
#include <linux/uaccess.h>

#include "compat/fs.h"
#include "syscall/descriptor.h"
#include "syscall/handlers.h"

/* Larger option and control buffers are rare enough to be irrevocable. */
#define SIDE_BUFFER_MAX SZ_64K

/* The firewalls' headers do not go together. */
#define IPTABLES_REPLACE 64
#define ARPTABLES_REPLACE 96
#define EBTABLES_FIRST 128
#define EBTABLES_LAST 131
#define MPTCP_LAST_FLAT_OPTION 3

static void apply_flags(struct rrctl_call *call, unsigned int flags)
{
	if (flags & MSG_DONTWAIT)
		call->waits = false;
}

/* With MSG_TRUNC, a stream may count bytes that it has merely discarded. */
static bool may_discard(const struct rrctl_call *call, unsigned int flags)
{
	return (flags & MSG_TRUNC) && rrctl_descriptor_is_stream_socket(call->args[0]);
}

long rrctl_handle_recvfrom(struct rrctl_call *call)
{
	apply_flags(call, call->args[3]);
	rrctl_call_counts(call, 1, call->args[2], 1);
	if (call->nr_buffers)
		call->buffers[0].miscounted = may_discard(call, call->args[3]);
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
	if (header.msg_controllen > SIDE_BUFFER_MAX)
		call->undescribed = true;

	rrctl_call_fills(call, 1, RRCTL_FILLED, sizeof(header));
	rrctl_call_fills_nested(
		call, offsetof(struct user_msghdr, msg_name), header.msg_name,
		clamp_t(int, header.msg_namelen, 0, sizeof(struct sockaddr_storage)));
	rrctl_call_fills_nested(call, offsetof(struct user_msghdr, msg_control), header.msg_control,
				header.msg_controllen);
	rrctl_call_scatters(call, true, offsetof(struct user_msghdr, msg_iov), header.msg_iov,
			    header.msg_iovlen);
	if (call->nr_buffers)
		call->buffers[call->nr_buffers - 1].miscounted = may_discard(call, call->args[2]);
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

/* These write more than their length says: it counts something else, or they lead to pointers. */
static bool getting_is_irregular(int level, int option)
{
	switch (level) {
	case SOL_SOCKET:
		return option == SO_GET_FILTER;
	case SOL_TCP:
		return option == TCP_ZEROCOPY_RECEIVE;
	case SOL_IP:
		return option == IP_MSFILTER || option == MCAST_MSFILTER ||
		       (option >= EBTABLES_FIRST && option <= EBTABLES_LAST);
	case SOL_IPV6:
		return option == MCAST_MSFILTER;
	case SOL_MPTCP:
		return option > MPTCP_LAST_FLAT_OPTION;
	default:
		return false;
	}
}

long rrctl_handle_getsockopt(struct rrctl_call *call)
{
	u32 size;

	if (getting_is_irregular(call->args[1], call->args[2]) ||
	    (!get_user(size, (u32 __user *)call->args[4]) && size > SIDE_BUFFER_MAX))
		return rrctl_call_run_irrevocable(call);
	rrctl_call_updates_sized(call, 3, 4);
	return rrctl_call_run(call);
}

/* These give something back: a firewall's old counters, a new flow label, or a region's cookie. */
static bool setting_writes(int level, int option)
{
	switch (level) {
	case SOL_IP:
		return option == IPTABLES_REPLACE || option == ARPTABLES_REPLACE ||
		       option == EBTABLES_FIRST;
	case SOL_IPV6:
		return option == IPTABLES_REPLACE || option == IPV6_FLOWLABEL_MGR;
	default:
		return level == SOL_RDS;
	}
}

long rrctl_handle_setsockopt(struct rrctl_call *call)
{
	call->undescribed = setting_writes(call->args[1], call->args[2]);
	return rrctl_call_run(call);
}

/* The end of the pipe decides the direction. */
long rrctl_handle_vmsplice(struct rrctl_call *call)
{
	const void __user *vector = (const void __user *)call->args[1];
	struct fd fd = fdget(call->args[0]);
	bool sends = fd_file(fd) && (fd_file(fd)->f_mode & FMODE_WRITE);

	fdput(fd);
	if (sends)
		rrctl_call_gathers(call, vector, (u32)call->args[2]);
	else
		rrctl_call_scatters(call, false, 1, vector, (u32)call->args[2]);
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
