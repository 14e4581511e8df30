// SPDX-License-Identifier: GPL-2.0
/*
 * ledger.c - what a process has done to the world, from the start of one epoch to that of the next.
 * The token guards the ledgers. Each keeps the next alive, so one tells of all that came after.
 */
#include "rollback/ledger.h"

#include <asm/ioctls.h>
#include <asm/unistd.h>
#include <linux/major.h>
#include <linux/mman.h>
#include <linux/slab.h>
#include <linux/socket.h>
#include <linux/uaccess.h>
#include <uapi/linux/sched.h>
#include <uapi/linux/shm.h>

#include "compat/fs.h"
#include "gfp.h"
#include "rollback/findings.h"

#define NAMED_MAX 8

struct transfer {
	enum rrctl_finding_kind kind;
	int fd;
	const struct inode *inode; /* compared, and never followed */
	unsigned long inode_number;
	u64 bytes;
	char *name;
};

struct rrctl_ledger {
	refcount_t refs; /* its epoch, its predecessor, and the process while it is the newest */
	struct rrctl_ledger *next;
	unsigned int nr_named;
	struct transfer named[NAMED_MAX];
	u64 unnamed_bytes[RRCTL_FOUND_WRITTEN + 1];
	DECLARE_BITMAP(calls, NR_syscalls);
	DECLARE_BITMAP(signals, _NSIG + 1);
	bool has_gap;
	bool has_barrier;
};

struct rrctl_ledger *rrctl_ledger_get(struct rrctl_ledger *ledger)
{
	if (ledger)
		refcount_inc(&ledger->refs);
	return ledger;
}

/* Returns a reference to the next. Without memory, the last goes on, and so tells too much. */
struct rrctl_ledger *rrctl_ledger_turn(struct rrctl_ledger **newest)
{
	struct rrctl_ledger *ledger = kzalloc(sizeof(*ledger), RRCTL_GFP);

	if (ledger) {
		refcount_set(&ledger->refs, 1);
		if (*newest)
			(*newest)->next = rrctl_ledger_get(ledger);
		rrctl_ledger_put(*newest);
		*newest = ledger;
	}
	return rrctl_ledger_get(*newest);
}

void rrctl_ledger_put(struct rrctl_ledger *ledger)
{
	while (ledger && refcount_dec_and_test(&ledger->refs)) {
		struct rrctl_ledger *next = ledger->next;

		for (unsigned int i = 0; i < ledger->nr_named; i++)
			kfree(ledger->named[i].name);
		kfree(ledger);
		ledger = next;
	}
}

static noinline char *name_of(const struct file *file)
{
	char *room = kmalloc(PATH_MAX, RRCTL_GFP), *name = NULL;
	const char *path = room ? d_path(&file->f_path, room, PATH_MAX) : NULL;

	if (!IS_ERR_OR_NULL(path))
		name = kstrndup(path, RRCTL_FINDING_NAME_SIZE, RRCTL_GFP);
	kfree(room);
	return name;
}

static u64 *counter_for(struct rrctl_ledger *ledger, enum rrctl_finding_kind kind, int fd,
			const struct file *file)
{
	const struct inode *inode = file_inode(file);
	struct transfer *transfer = ledger->named;

	for (; transfer < ledger->named + ledger->nr_named; transfer++) {
		if (transfer->fd == fd && transfer->kind == kind && transfer->inode == inode &&
		    transfer->inode_number == inode->i_ino)
			return &transfer->bytes;
	}
	if (ledger->nr_named == NAMED_MAX)
		return &ledger->unnamed_bytes[kind];
	*transfer = (struct transfer){ kind, fd, inode, inode->i_ino, 0, name_of(file) };
	ledger->nr_named++;
	return &transfer->bytes;
}

/* Reading a file only moves its offset, and /dev/null and its like remember nothing. */
static void note_transfer(struct rrctl_ledger *ledger, unsigned int fd, bool is_out, long bytes)
{
	enum rrctl_finding_kind kind = is_out ? RRCTL_FOUND_SENT : RRCTL_FOUND_CONSUMED;
	struct fd held = fdget(fd);
	const struct inode *inode = fd_file(held) ? file_inode(fd_file(held)) : NULL;

	if (!inode) {
		ledger->unnamed_bytes[kind] += bytes;
	} else if (S_ISREG(inode->i_mode) || S_ISBLK(inode->i_mode)) {
		if (is_out)
			*counter_for(ledger, RRCTL_FOUND_WRITTEN, fd, fd_file(held)) += bytes;
	} else if (!S_ISCHR(inode->i_mode) || imajor(inode) != MEM_MAJOR) {
		*counter_for(ledger, kind, fd, fd_file(held)) += bytes;
	}
	fdput(held);
}

/* Returns whether it is a call that moves bytes. */
static bool note_transfers(struct rrctl_ledger *ledger, unsigned int nr, const unsigned long *args,
			   long ret)
{
	int from = -1, to = -1;

	switch (nr) {
	case __NR_recvfrom:
	case __NR_recvmsg:
		if (args[nr == __NR_recvfrom ? 3 : 2] & MSG_PEEK)
			return true;
		fallthrough;
	case __NR_read:
	case __NR_readv:
	case __NR_pread64:
	case __NR_preadv:
	case __NR_preadv2:
		from = args[0];
		break;
	case __NR_write:
	case __NR_writev:
	case __NR_pwrite64:
	case __NR_pwritev:
	case __NR_pwritev2:
	case __NR_sendto:
	case __NR_sendmsg:
		to = args[0];
		break;
	case __NR_sendfile:
		to = args[0];
		from = args[1];
		break;
	case __NR_splice:
	case __NR_copy_file_range:
		from = args[0];
		to = args[2];
		break;
	default:
		return false;
	}
	if (from >= 0 && ret > 0)
		note_transfer(ledger, from, false, ret);
	if (to >= 0 && ret > 0)
		note_transfer(ledger, to, true, ret);
	return true;
}

static bool request_lasts(unsigned int request)
{
	switch (request) {
	case TCGETS:
	case TIOCGPGRP:
	case TIOCGWINSZ:
	case TIOCOUTQ:
	case FIONREAD:
	case FIONBIO:
	case FIOCLEX:
	case FIONCLEX:
		return false;
	default:
		return _IOC_DIR(request) != _IOC_READ;
	}
}

static bool command_lasts(unsigned int command)
{
	switch (command) {
	case F_DUPFD ... F_GETLK:
	case F_GETOWN:
	case F_GETSIG:
	case F_GETOWN_EX:
	case F_OFD_GETLK:
	case F_GETLEASE:
	case F_DUPFD_CLOEXEC:
	case F_GETPIPE_SZ:
	case F_GET_SEALS:
		return false;
	default:
		return true;
	}
}

/* The structures of openat2 and clone3 both begin with their flags. */
static u64 flags_at(unsigned long addr, u64 if_unreadable)
{
	u64 flags;

	return get_user(flags, (const u64 __user *)addr) ? if_unreadable : flags;
}

/* Stores through it, now or after an mprotect, would reach the file unseen. */
static bool mapping_lasts(unsigned long flags, unsigned int fd)
{
	struct fd held;
	bool is_writable;

	if (!(flags & MAP_SHARED) || (flags & MAP_ANONYMOUS))
		return false;
	held = fdget(fd);
	is_writable = !fd_file(held) || (fd_file(held)->f_mode & FMODE_WRITE);
	fdput(held);
	return is_writable;
}

/* Whether one that may change something has. */
static bool lasts(unsigned int nr, const unsigned long *args, long ret)
{
	if (IS_ERR_VALUE(ret))
		return nr == __NR_connect && ret == -EINPROGRESS;
	switch (nr) {
	case __NR_open:
		return args[1] & (O_CREAT | O_TRUNC);
	case __NR_openat:
		return args[2] & (O_CREAT | O_TRUNC);
	case __NR_openat2:
		return flags_at(args[2], O_CREAT) & (O_CREAT | O_TRUNC);
	case __NR_clone:
		return !(args[0] & CLONE_THREAD);
	case __NR_clone3:
		return !(flags_at(args[0], 0) & CLONE_THREAD);
	case __NR_mmap:
		return mapping_lasts(args[3], args[4]);
	case __NR_shmat:
		return !(args[2] & SHM_RDONLY);
	case __NR_ioctl:
		return request_lasts(args[1]);
	case __NR_fcntl:
		return command_lasts(args[1]);
	case __NR_wait4:
		return ret;
	case __NR_kill:
		return (int)args[1];
	case __NR_prlimit64:
		return args[2];
	default:
		return true;
	}
}

/* For a call whose row says that it may move bytes or change something. */
void rrctl_ledger_note_call(struct rrctl_ledger *ledger, unsigned int nr, const unsigned long *args,
			    long ret)
{
	if (ledger && !note_transfers(ledger, nr, args, ret) && nr < NR_syscalls &&
	    lasts(nr, args, ret))
		__set_bit(nr, ledger->calls);
}

void rrctl_ledger_note_irrevocable(struct rrctl_ledger *ledger, unsigned int nr, long ret,
				   bool changed_confinement)
{
	if (!ledger)
		return;
	if (nr < NR_syscalls && !IS_ERR_VALUE(ret))
		__set_bit(nr, ledger->calls);
	ledger->has_barrier |= changed_confinement;
}

void rrctl_ledger_note_signal(struct rrctl_ledger *ledger, int signal)
{
	if (ledger)
		__set_bit(signal, ledger->signals);
}

void rrctl_ledger_note_gap(struct rrctl_ledger *ledger)
{
	if (ledger)
		ledger->has_gap = true;
}

static void report_one(const struct rrctl_ledger *ledger, struct rrctl_findings *findings)
{
	for (unsigned int i = 0; i < ledger->nr_named; i++) {
		const struct transfer *transfer = &ledger->named[i];

		rrctl_findings_add(findings, transfer->kind, transfer->fd, transfer->bytes,
				   transfer->name);
	}
	for (unsigned int kind = 0; kind < ARRAY_SIZE(ledger->unnamed_bytes); kind++) {
		if (ledger->unnamed_bytes[kind])
			rrctl_findings_add(findings, kind, -1, ledger->unnamed_bytes[kind], NULL);
	}
	if (ledger->has_gap)
		rrctl_findings_add(findings, RRCTL_FOUND_GAP, 0, 0, NULL);
	if (ledger->has_barrier)
		rrctl_findings_add(findings, RRCTL_OBSTACLE_CONFINEMENT, 0, 0, NULL);
}

/* Of @ledger and all that follow it. */
void rrctl_ledger_report(const struct rrctl_ledger *ledger, struct rrctl_findings *findings)
{
	DECLARE_BITMAP(signals, _NSIG + 1) = {};
	DECLARE_BITMAP(calls, NR_syscalls) = {};
	unsigned int number;

	for (; ledger; ledger = ledger->next) {
		report_one(ledger, findings);
		bitmap_or(calls, calls, ledger->calls, NR_syscalls);
		bitmap_or(signals, signals, ledger->signals, _NSIG + 1);
		cond_resched();
	}
	for_each_set_bit(number, calls, NR_syscalls)
		rrctl_findings_add(findings, RRCTL_FOUND_CALL, number, 0, NULL);
	for_each_set_bit(number, signals, _NSIG + 1)
		rrctl_findings_add(findings, RRCTL_FOUND_SIGNAL, number, 0, NULL);
}
