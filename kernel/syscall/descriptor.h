/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SYSCALL_DESCRIPTOR_H
#define RRCTL_SYSCALL_DESCRIPTOR_H

#include <linux/types.h>

enum rrctl_transfer {
	RRCTL_TRANSFER_COUNTED,	  /* the result counts the bytes */
	RRCTL_TRANSFER_IN_BLOCKS, /* the last block is stored whole, even past the file's end */
	RRCTL_TRANSFER_UNKNOWN,	  /* the bytes are a command, with pointers to its results */
};

bool rrctl_descriptor_waits(unsigned int number);
bool rrctl_descriptor_is_stream_socket(unsigned int number);
enum rrctl_transfer rrctl_descriptor_transfer(unsigned int number);

#endif /* RRCTL_SYSCALL_DESCRIPTOR_H */
