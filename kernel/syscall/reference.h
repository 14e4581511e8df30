/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SYSCALL_REFERENCE_H
#define RRCTL_SYSCALL_REFERENCE_H

#include <linux/sizes.h>
#include <linux/types.h>

/* Fewer bytes are cheaper to copy. */
#define RRCTL_REFERENCE_MIN SZ_8K

struct file;
struct rrctl_call;
struct rrctl_log;

/* Where the call that is under way reads from. */
struct rrctl_origin {
	struct file *file; /* NULL unless a reference may do */
	loff_t offset;
};

long rrctl_reference_run(struct rrctl_call *call);
bool rrctl_reference_log(struct rrctl_log *log, const struct rrctl_call *call, size_t size);

#endif /* RRCTL_SYSCALL_REFERENCE_H */
