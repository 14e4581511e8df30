// SPDX-License-Identifier: GPL-2.0
/*
 * ioctl.c - the requests of terminals, sockets, file systems and common devices.
 * The size in a request's number is often wrong, so each is listed with what its code stores.
 */
#include <asm/ioctls.h>
#include <linux/fiemap.h>
#include <linux/if_arp.h>
#include <linux/if_tun.h>
#include <linux/inotify.h>
#include <linux/magic.h>
#include <linux/net.h>
#include <linux/nsfs.h>
#include <linux/perf_event.h>
#include <linux/random.h>
#include <linux/rtc.h>
#include <linux/serial.h>
#include <linux/sockios.h>
#include <linux/termios.h>
#include <linux/wireless.h>
#include <net/sock.h>

#include "compat/fs.h"
#include "compat/requests.h"
#include "syscall/descriptor.h"
#include "syscall/request.h"
#include "thread.h"

/* Each of these functions returns how many bytes a request stores at its argument, or this. */
#define UNKNOWN (-1)

/* More extents than this are irrevocable, which is cheaper than logging room for them all. */
#define EXTENTS_MAX 16384

static int terminal_output(unsigned int request)
{
	switch (request) {
	case TCSETS ... TCSETSF:
	case TCSETA ... TCSETAF:
	case TCSETS2:
	case TCSETSW2:
	case TCSETSF2:
	case TCSBRK:
	case TCSBRKP:
	case TCXONC:
	case TCFLSH:
	case TIOCEXCL:
	case TIOCNXCL:
	case TIOCSCTTY:
	case TIOCNOTTY:
	case TIOCSPGRP:
	case TIOCSTI:
	case TIOCSWINSZ:
	case TIOCMBIS:
	case TIOCMBIC:
	case TIOCMSET:
	case TIOCMIWAIT:
	case TIOCSSOFTCAR:
	case TIOCCONS:
	case TIOCSSERIAL:
	case TIOCPKT:
	case TIOCSETD:
	case TIOCSBRK:
	case TIOCCBRK:
	case TIOCSPTLCK:
	case TIOCSIG:
	case TIOCVHANGUP:
	case TIOCGPTPEER:
	case TIOCSLCKTRMIOS:
		return 0;
	case TIOCGPGRP:
	case TIOCGSID:
	case TIOCOUTQ:
	case TIOCMGET:
	case TIOCGSOFTCAR:
	case TIOCGETD:
	case TIOCGPTN:
	case TIOCGDEV:
	case TIOCGPKT:
	case TIOCGPTLCK:
	case TIOCGEXCL:
	case TIOCSERGETLSR:
		return sizeof(int);
	case TIOCGWINSZ:
		return sizeof(struct winsize);
	case TCGETA:
		return sizeof(struct termio);
	case TCGETS:
	case TIOCGLCKTRMIOS:
		return sizeof(struct termios);
	case TCGETS2:
		return sizeof(struct termios2);
	case TIOCGSERIAL:
		return sizeof(struct serial_struct);
	case TIOCGICOUNT:
		return sizeof(struct serial_icounter_struct);
	default:
		return UNKNOWN;
	}
}

static int socket_output(unsigned int request)
{
	switch (request) {
	case FIOSETOWN:
	case SIOCSPGRP:
	case SIOCADDRT:
	case SIOCDELRT:
	case SIOCSIFFLAGS:
	case SIOCSIFADDR:
	case SIOCDIFADDR:
	case SIOCSIFDSTADDR:
	case SIOCSIFBRDADDR:
	case SIOCSIFNETMASK:
	case SIOCSIFMTU:
	case SIOCSIFHWADDR:
	case SIOCADDMULTI:
	case SIOCDELMULTI:
	case SIOCSARP:
	case SIOCDARP:
	case SIOCGSKNS:
		return 0;
	case FIOGETOWN:
	case SIOCGPGRP:
	case SIOCATMARK:
	case SIOCOUTQNSD:
		return sizeof(int);
	case SIOCGSTAMP_OLD:
	case SIOCGSTAMP_NEW:
	case SIOCGSTAMPNS_OLD:
	case SIOCGSTAMPNS_NEW:
		return sizeof(struct __kernel_timespec);
	case SIOCGIFNAME:
	case SIOCSIFNAME:
	case SIOCGIFINDEX:
	case SIOCGIFFLAGS:
	case SIOCGIFPFLAGS:
	case SIOCGIFADDR:
	case SIOCGIFDSTADDR:
	case SIOCGIFBRDADDR:
	case SIOCGIFNETMASK:
	case SIOCGIFMETRIC:
	case SIOCGIFMTU:
	case SIOCGIFHWADDR:
	case SIOCGIFMAP:
	case SIOCGIFTXQLEN:
	case SIOCSIFTXQLEN:
		return sizeof(struct ifreq);
	case SIOCGARP:
		return sizeof(struct arpreq);
	default:
		return UNKNOWN;
	}
}

static int file_output(unsigned int request)
{
	switch (request) {
	case FIOCLEX:
	case FIONCLEX:
	case FIONBIO:
	case FIOASYNC:
	case FICLONE:
	case FICLONERANGE:
	case FIFREEZE:
	case FITHAW:
	case FS_IOC_SETFLAGS:
	case FS_IOC_FSSETXATTR:
	case FS_IOC_SETVERSION:
	case FS_IOC_SETFSLABEL:
		return 0;
	case FIONREAD:
	case FIGETBSZ:
	case FS_IOC_GETFLAGS:
		return sizeof(int);
	case FIOQSIZE:
	case FS_IOC_GETVERSION: /* an int, except through FUSE */
		return sizeof(u64);
	case FS_IOC_FSGETXATTR:
	case FS_IOC_GETFSLABEL:
	case FS_IOC_GETFSUUID:
	case FS_IOC_GETFSSYSFSPATH:
		return _IOC_SIZE(request);
	default:
		return UNKNOWN;
	}
}

static int device_output(unsigned int request)
{
	switch (request) {
	case BLKROSET:
	case BLKRRPART:
	case BLKFLSBUF:
	case BLKRASET:
	case BLKBSZSET:
	case RNDADDTOENTCNT:
	case RNDADDENTROPY:
	case RNDZAPENTCNT:
	case RNDCLEARPOOL:
	case RNDRESEEDCRNG:
	case NS_GET_USERNS:
	case NS_GET_PARENT:
	case NS_GET_NSTYPE:
	case INOTIFY_IOC_SETNEXTWD:
	case PERF_EVENT_IOC_ENABLE ... PERF_EVENT_IOC_RESET:
	case PERF_EVENT_IOC_PERIOD:
	case TUNSETPERSIST:
	case TUNSETOFFLOAD:
		return 0;
	case BLKSECTGET:
	case BLKROTATIONAL:
		return sizeof(short);
	case BLKROGET:
	case BLKSSZGET:
	case BLKBSZGET:
	case BLKPBSZGET:
	case BLKIOMIN:
	case BLKIOOPT:
	case BLKALIGNOFF:
	case BLKDISCARDZEROES:
	case RNDGETENTCNT:
	case NS_GET_OWNER_UID:
	case TUNGETFEATURES:
		return sizeof(int);
	case BLKGETSIZE:
	case BLKGETSIZE64:
	case BLKGETDISKSEQ:
	case BLKRAGET:
	case BLKFRAGET:
	case PERF_EVENT_IOC_ID:
	case RTC_IRQP_READ:
		return sizeof(u64);
	case RTC_RD_TIME:
	case RTC_ALM_READ:
	case RTC_WKALM_RD:
		return _IOC_SIZE(request);
	case TUNSETIFF:
	case TUNGETIFF:
		return sizeof(struct ifreq);
	default:
		return UNKNOWN;
	}
}

static int output_of(unsigned int request)
{
	int size = file_output(request);

	if (size == UNKNOWN)
		size = terminal_output(request);
	if (size == UNKNOWN)
		size = socket_output(request);
	return size == UNKNOWN ? device_output(request) : size;
}

/* The kernel answers some requests of these types itself, whatever the file. */
static bool is_for_file_systems(unsigned int type)
{
	return type == _IOC_TYPE(FIBMAP) || type == _IOC_TYPE(FS_IOC_GETFLAGS) ||
	       type == _IOC_TYPE(FS_IOC_GETVERSION) || type == _IOC_TYPE(FIFREEZE) ||
	       type == _IOC_TYPE(FICLONE) || type == _IOC_TYPE(FS_IOC_GETFSUUID);
}

static bool socket_ignores(const struct socket *socket, unsigned int type)
{
	switch (READ_ONCE(socket->sk->sk_family)) {
	case AF_UNIX:
	case AF_INET:
	case AF_INET6:
	case AF_NETLINK:
	case AF_PACKET:
		return type != SOCK_IOC_TYPE && type != _IOC_TYPE(SIOCIWFIRST);
	default:
		return false;
	}
}

/* Whether every request of this type that stores anything for @file is listed above. */
static bool file_ignores(struct file *file, unsigned int type)
{
	const struct inode *inode = file_inode(file);
	const struct socket *socket = sock_from_file(file);
	unsigned long magic = inode->i_sb->s_magic;

	if (is_for_file_systems(type))
		return false;
	if (!file->f_op->unlocked_ioctl || S_ISFIFO(inode->i_mode))
		return true;
	if (socket)
		return socket_ignores(socket, type);
	return (S_ISREG(inode->i_mode) || S_ISDIR(inode->i_mode)) &&
	       (magic == EXT4_SUPER_MAGIC || magic == XFS_SUPER_MAGIC ||
		magic == BTRFS_SUPER_MAGIC);
}

/* Programs try a device's requests on whatever they are given, and expect ENOTTY. */
static long run_unlisted(struct rrctl_call *call, unsigned int request)
{
	struct fd fd = fdget(call->args[0]);
	struct file *file = fd_file(fd);
	bool ignored = !file || file_ignores(file, _IOC_TYPE(request));
	bool maps_block = file && request == FIBMAP && S_ISREG(file_inode(file)->i_mode);

	fdput(fd);
	if (maps_block) {
		rrctl_call_fills(call, 2, RRCTL_UPDATED, sizeof(int));
		return rrctl_call_run(call);
	}
	return ignored ? rrctl_call_run(call) : rrctl_run_unknown(call);
}

static long list_interfaces(struct rrctl_call *call)
{
	struct ifconf list;

	if (copy_from_user(&list, (void __user *)call->args[2], sizeof(list)))
		return rrctl_call_run(call);
	rrctl_call_fills(call, 2, RRCTL_FILLED, sizeof(list));
	rrctl_call_fills_nested(call, offsetof(struct ifconf, ifc_buf), list.ifc_buf,
				max(list.ifc_len, 0));
	return rrctl_call_run(call);
}

static long list_extents(struct rrctl_call *call)
{
	struct fiemap __user *map = (struct fiemap __user *)call->args[2];
	u32 count;

	if (get_user(count, &map->fm_extent_count))
		return rrctl_call_run(call);
	if (count > EXTENTS_MAX)
		return rrctl_call_run_irrevocable(call);
	rrctl_call_fills(call, 2, RRCTL_UPDATED,
			 sizeof(*map) + count * sizeof(struct fiemap_extent));
	return rrctl_call_run(call);
}

long rrctl_handle_ioctl(struct rrctl_call *call)
{
	unsigned int request = call->args[1];
	int size = output_of(request);

	if (request == SIOCGIFCONF)
		return list_interfaces(call);
	if (request == FS_IOC_FIEMAP)
		return list_extents(call);
	if (size == UNKNOWN)
		return run_unlisted(call, request);
	if (request == FIONREAD && rrctl_process_has_company(call->thread->process))
		call->waits = rrctl_descriptor_waits(call->args[0]);
	/* Other queries answer at once. A setting may wait for output to drain, or for its writer. */
	return size ? rrctl_run_filling(call, 2, size) : rrctl_run_waiting(call);
}
