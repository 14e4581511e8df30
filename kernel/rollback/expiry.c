// SPDX-License-Identifier: GPL-2.0
/*
 * expiry.c - lets go of the paths of files that the process has closed, before they do harm.
 * One keeps its mount busy and, once deleted, its space; and an idle ring never drops an epoch.
 */
#include "rollback/expiry.h"

#include <linux/magic.h>
#include <linux/statfs.h>

#include "compat/symbols.h"
#include "epoch.h"
#include "point.h"
#include "rollback/context.h"

/* A deleted file goes unless its file system has room for so many more, and a tenth of its size. */
#define ROOM_FACTOR 4
#define ROOM_DIVISOR 10

/* Asking any other kind of file system might mean waiting for a server. */
static bool is_local(const struct super_block *sb)
{
	return sb->s_magic == TMPFS_MAGIC ||
	       ((sb->s_type->fs_flags & FS_REQUIRES_DEV) && sb->s_magic != FUSE_SUPER_MAGIC);
}

static bool takes_needed_room(const struct path *path)
{
	struct inode *inode = d_real_inode(path->dentry);
	struct kstatfs space;

	if (inode->i_nlink || !inode->i_blocks || !is_local(inode->i_sb) ||
	    vfs_statfs(path, &space) || !space.f_blocks)
		return false;
	return space.f_bavail < space.f_blocks / ROOM_DIVISOR ||
	       space.f_bavail * space.f_bsize < (u64)ROOM_FACTOR * inode->i_blocks * SECTOR_SIZE;
}

static bool is_closed(const struct rrctl_opening *opening, struct task_struct *task)
{
	bool is_open = false;

	task_lock(task);
	if (task->files) {
		const struct file *file;

		spin_lock(&task->files->file_lock);
		file = files_lookup_fd_locked(task->files, opening->fd);
		is_open = file && rrctl_opening_is(opening, file);
		spin_unlock(&task->files->file_lock);
	}
	task_unlock(task);
	return !is_open;
}

struct tending {
	struct task_struct *task;
	u64 now_ns;
	u64 hold_ns;
};

static void tend(struct rrctl_context *context, void *argument)
{
	const struct tending *tending = argument;
	struct rrctl_opening *opening;

	rrctl_for_each_opening(opening, &context->descriptors) {
		if (!opening->path.dentry)
			continue;
		if (!opening->closed_ns && is_closed(opening, tending->task))
			opening->closed_ns = tending->now_ns;
		if (opening->closed_ns &&
		    (tending->now_ns > opening->closed_ns + tending->hold_ns ||
		     takes_needed_room(&opening->path)))
			rrctl_opening_let_go(opening);
	}
	rrctl_for_each_opening(opening, &context->shared) {
		if (opening->path.dentry && takes_needed_room(&opening->path))
			rrctl_opening_let_go(opening);
	}
	cond_resched();
}

/* A closed file is held for as long as the ring of a busy process would reach back. */
void rrctl_expiry_tend(struct rrctl_process *process)
{
	const struct rrctl_options *options = &process->tree->options;
	struct tending tending = {
		.task = rrctl_process_get_task(process),
		.now_ns = ktime_get_ns(),
		.hold_ns = options->keep_ns ?: options->epoch_ns,
	};

	if (!tending.task)
		return;
	if (!options->keep_ns && options->keep_epochs)
		tending.hold_ns = options->keep_epochs *
				  min(options->epoch_ns, RRCTL_SPAN_NS_MAX / options->keep_epochs);
	rrctl_contexts_visit(process, tend, &tending);
	put_task_struct(tending.task);
}

/* Returns whether descriptor @fd had a file that is deleted by now, as the open epoch began. */
static bool was_deleted_file(struct rrctl_process *process, unsigned int fd)
{
	struct rrctl_context *context = process->epoch ? process->epoch->start->context : NULL;
	const struct rrctl_openings *openings;
	const struct rrctl_opening *opening;
	bool is_deleted;

	if (!context)
		return false;
	openings = &context->descriptors;
	opening = rrctl_openings_from(openings, fd);
	if (opening == openings->items + openings->count || opening->fd != fd ||
	    opening->kind != RRCTL_OPENING_FILE || !mutex_trylock(&context->lock))
		return false;
	is_deleted = opening->path.dentry && !d_inode(opening->path.dentry)->i_nlink;
	mutex_unlock(&context->lock);
	return is_deleted;
}

/* After a call that has succeeded. The program may count on the room at once. */
void rrctl_expiry_note_call(struct rrctl_call *call)
{
	struct rrctl_thread *thread = call->thread;

	switch (call->nr) {
	case __NR_close:
		if (!rrctl_point_hold(thread) || !was_deleted_file(thread->process, call->args[0]))
			break;
		fallthrough;
	case __NR_rename:
	case __NR_renameat:
	case __NR_renameat2:
	case __NR_unlink:
	case __NR_unlinkat:
		rrctl_expiry_tend(thread->process);
	}
}
