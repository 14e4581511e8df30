/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_COMPAT_FS_H
#define RRCTL_COMPAT_FS_H

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/version.h>

/*
 * "fs: new accessor methods for atime and mtime" and "fs: create helper file_user_path() for user
 * displayed mapped file path", both in 6.7.
 */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
#define inode_get_mtime(inode) ((inode)->i_mtime)
#define file_user_path(file) (&(file)->f_path)
#endif

/* "filelock: move file locking definitions to separate header file", in 6.3. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
#include <linux/filelock.h>
#endif

/* "introduce fd_file(), convert all accessors to it", in 6.12. */
#ifndef fd_file
#define fd_file(fd) ((fd).file)
#endif

#endif /* RRCTL_COMPAT_FS_H */
