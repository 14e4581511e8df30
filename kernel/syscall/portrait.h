/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SYSCALL_PORTRAIT_H
#define RRCTL_SYSCALL_PORTRAIT_H

#include <linux/bitmap.h>
#include <linux/fcntl.h>
#include <linux/sched.h>

/* A higher descriptor is portrayed at every use. The last bit is the working directory's. */
#define RRCTL_PORTRAITS_MAX 16384U

struct rrctl_log;

/* The descriptors whose last DESCRIPTOR record in the open epoch still holds. */
struct rrctl_portraits {
	const struct files_struct *table; /* that they are of; compared, and never followed */
	DECLARE_BITMAP(valid, RRCTL_PORTRAITS_MAX);
};

void rrctl_portrait_log(struct rrctl_portraits *portraits, struct rrctl_log *log, int fd,
			bool is_after);

/* Returns RRCTL_PORTRAITS_MAX if it has none. */
static inline unsigned int rrctl_portrait_bit(int fd)
{
	if ((unsigned int)fd < RRCTL_PORTRAITS_MAX - 1)
		return fd;
	return RRCTL_PORTRAITS_MAX - (fd == AT_FDCWD);
}

static inline bool rrctl_portrait_is_valid(const struct rrctl_portraits *portraits, int fd)
{
	unsigned int bit = rrctl_portrait_bit(fd);

	return portraits->table == current->files && bit < RRCTL_PORTRAITS_MAX &&
	       test_bit(bit, portraits->valid);
}

static inline void rrctl_portrait_forget(struct rrctl_portraits *portraits, int fd)
{
	if (rrctl_portrait_bit(fd) < RRCTL_PORTRAITS_MAX)
		__clear_bit(rrctl_portrait_bit(fd), portraits->valid);
}

static inline void rrctl_portraits_forget(struct rrctl_portraits *portraits)
{
	portraits->table = NULL;
}

/* As any call begins: it may make a table of descriptors at the address of one that is gone. */
static inline void rrctl_portraits_forget_others(struct rrctl_portraits *portraits)
{
	if (portraits->table != current->files)
		rrctl_portraits_forget(portraits);
}

#endif /* RRCTL_SYSCALL_PORTRAIT_H */
