/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_MAPPED_H
#define RRCTL_MAPPED_H

#include <linux/fs.h>

struct rrctl_thread;

bool rrctl_mapped_will_change(struct rrctl_thread *thread, struct inode *inode);
void rrctl_mapped_changed(struct rrctl_thread *thread, struct inode *inode, loff_t start,
			  loff_t end);

/* The inode whose pages a mapping of @file would show. */
static inline struct inode *rrctl_mapped_inode(const struct file *file)
{
	return d_real_inode(file->f_path.dentry);
}

#endif /* RRCTL_MAPPED_H */
