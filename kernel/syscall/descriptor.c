// SPDX-License-Identifier: GPL-2.0
/* descriptor.c - what reading and writing do on one kind of file or another. */
#include "syscall/descriptor.h"

#include <linux/major.h>
#include <linux/net.h>
#include <linux/pipe_fs_i.h>
#include <linux/poll.h>

#include "compat/fs.h"

#define INFINIBAND_MAJOR 231

/* A splice keeps it so while it waits for input. The open file keeps the pipe alive. */
static bool is_locked_pipe(const struct inode *inode)
{
	return S_ISFIFO(inode->i_mode) && inode->i_pipe && mutex_is_locked(&inode->i_pipe->mutex);
}

static bool file_waits(struct file *file)
{
	const struct inode *inode = file_inode(file);

	if (READ_ONCE(file->f_flags) & O_NONBLOCK)
		return is_locked_pipe(inode);
	/* A driver may sleep without offering poll, but those of /dev/zero and its like do not. */
	return file_can_poll(file) || (S_ISCHR(inode->i_mode) && imajor(inode) != MEM_MAJOR);
}

bool rrctl_descriptor_waits(unsigned int number)
{
	struct fd fd = fdget(number);
	bool waits = fd_file(fd) && file_waits(fd_file(fd));

	fdput(fd);
	return waits;
}

bool rrctl_descriptor_is_stream_socket(unsigned int number)
{
	struct fd fd = fdget(number);
	struct socket *socket = fd_file(fd) ? sock_from_file(fd_file(fd)) : NULL;
	bool is_stream = socket && socket->type == SOCK_STREAM;

	fdput(fd);
	return is_stream;
}

static enum rrctl_transfer file_transfer(struct file *file)
{
	const struct inode *inode = file_inode(file);

	if (S_ISCHR(inode->i_mode) &&
	    (imajor(inode) == SCSI_GENERIC_MAJOR || imajor(inode) == INFINIBAND_MAJOR))
		return RRCTL_TRANSFER_UNKNOWN;
	/* On a pipe, the flag asks for packets. */
	if ((READ_ONCE(file->f_flags) & O_DIRECT) && !S_ISFIFO(inode->i_mode))
		return RRCTL_TRANSFER_IN_BLOCKS;
	return RRCTL_TRANSFER_COUNTED;
}

enum rrctl_transfer rrctl_descriptor_transfer(unsigned int number)
{
	struct fd fd = fdget(number);
	enum rrctl_transfer transfer =
		fd_file(fd) ? file_transfer(fd_file(fd)) : RRCTL_TRANSFER_COUNTED;

	fdput(fd);
	return transfer;
}
