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

/* "filelock: add a new locks_inode_context accessor function", in 6.2, which some have backported. */
#define locks_inode_context(inode) smp_load_acquire(&(inode)->i_flctx) /* pairs with its creation */

/* "filelock: split common fields into struct file_lock_core", in 6.9. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 9, 0)
#define file_lock_core file_lock
#define flc_file fl_file
#define flc_flags fl_flags
#define flc_list fl_list
#define flc_owner fl_owner
#define flc_pid fl_pid
#define flc_type fl_type
#define rrctl_file_lock_core(lock) (lock)
#define rrctl_file_lock_of(core) (core)
#else
#define rrctl_file_lock_core(lock) (&(lock)->c)
#define rrctl_file_lock_of(core) container_of(core, struct file_lock, c)
#endif

/* "introduce fd_file(), convert all accessors to it", in 6.12. */
#ifndef fd_file
#define fd_file(fd) ((fd).file)
#endif

#endif /* RRCTL_COMPAT_FS_H */
