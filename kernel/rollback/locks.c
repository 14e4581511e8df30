// SPDX-License-Identifier: GPL-2.0
/*
 * locks.c - closes a descriptor that is newer than a checkpoint. An ordinary close would release all
 * of the process's POSIX locks on its file, also those that it had then.
 */
#include "rollback/locks.h"

#include <linux/sched.h>

#include "compat/fs.h"

/* Stores in @range one that the process has taken through @file, if there is any. */
static bool find_lock_through(const struct file *file, struct file_lock *range)
{
	struct file_lock_context *locks = locks_inode_context(file_inode(file));
	struct file_lock_core *lock;
	bool found = false;

	if (!locks)
		return false;
	spin_lock(&locks->flc_lock);
	list_for_each_entry(lock, &locks->flc_posix, flc_list) {
		found = lock->flc_file == file && lock->flc_owner == current->files;
		if (found) {
			range->fl_start = rrctl_file_lock_of(lock)->fl_start;
			range->fl_end = rrctl_file_lock_of(lock)->fl_end;
			break;
		}
	}
	spin_unlock(&locks->flc_lock);
	return found;
}

/* Returns whether no lock refers to @file any more. */
static bool release_locks_through(struct file *file)
{
	struct file_lock request;
	struct file_lock_core *core = rrctl_file_lock_core(&request);

	for (loff_t last_start = -1;; last_start = request.fl_start) {
		locks_init_lock(&request);
		if (!find_lock_through(file, &request))
			return true;
		core->flc_type = F_UNLCK;
		core->flc_flags = FL_POSIX;
		core->flc_owner = current->files;
		core->flc_pid = current->tgid;
		core->flc_file = file;
		if (request.fl_start == last_start || vfs_lock_file(file, F_SETLK, &request, NULL))
			return false;
		locks_release_private(&request);
		cond_resched();
	}
}

/* Takes over the reference of a descriptor. @stays_open says that another one has the same file. */
void rrctl_close_sparing_locks(struct file *file, bool stays_open)
{
	bool spares =
		S_ISREG(file_inode(file)->i_mode) && (stays_open || release_locks_through(file));

	filp_close(file, spares ? NULL : current->files);
}
