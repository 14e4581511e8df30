// SPDX-License-Identifier: GPL-2.0
/*
 * reference.c - logs where a read's bytes came from, in place of a copy, if that file is at rest.
 * Most epochs of a ring are never saved. The file is then kept, and checked, as a mapped one is.
 */
#include "syscall/reference.h"

#include <asm/unistd.h>
#include <linux/fs_struct.h>
#include <linux/magic.h>
#include <linux/mount.h>

#include "compat/fs.h"
#include "gfp.h"
#include "log.h"
#include "syscall/checksum.h"
#include "thread.h"

#define REST_SECONDS 60
/* Each stays open for as long as the epoch is kept. */
#define FILES_PER_LOG 256

/* Other file systems make contents up, or do not know of every change. */
static bool is_on_plain_storage(const struct inode *inode)
{
	const struct super_block *storage = inode->i_sb;

	return storage->s_magic == TMPFS_MAGIC || ((storage->s_type->fs_flags & FS_REQUIRES_DEV) &&
						   storage->s_magic != FUSE_SUPER_MAGIC);
}

/* Keeping it open must not be what makes an umount fail. The mounts are only compared. */
static bool is_on_busy_mount(const struct file *file)
{
	return file->f_path.mnt == READ_ONCE(current->fs->root.mnt) ||
	       file->f_path.mnt == READ_ONCE(current->fs->pwd.mnt);
}

/* One that a recorded process goes on to change has to be small enough for a copy then. */
static bool is_at_rest(const struct file *file)
{
	const struct inode *inode = file_inode(file);

	return S_ISREG(inode->i_mode) && inode->i_nlink && !inode_is_open_for_write(inode) &&
	       !mapping_writably_mapped(inode->i_mapping) && is_on_busy_mount(file) &&
	       is_on_plain_storage(inode) && !(READ_ONCE(file->f_flags) & O_DIRECT) &&
	       inode_get_mtime(inode).tv_sec + REST_SECONDS < ktime_get_real_seconds() &&
	       (i_size_read(inode) <= RRCTL_FILE_COPY_MAX || sb_rdonly(inode->i_sb));
}

/* As rrctl_call_run(), for a read or a pread64 that has been described. */
long rrctl_reference_run(struct rrctl_call *call)
{
	struct fd fd = fdget(call->args[0]);
	struct file *file = fd_file(fd);
	long ret;

	if (file && is_at_rest(file))
		call->origin = (struct rrctl_origin){ file, call->nr == __NR_read ?
								    READ_ONCE(file->f_pos) :
								    call->args[3] };
	ret = rrctl_call_run(call);
	call->origin.file = NULL;
	fdput(fd);
	return ret;
}

/* Returns the file's place among the log's mappings, where it has an empty one; or -1. */
static long list_file(struct rrctl_log *log, struct rrctl_file *file)
{
	struct rrctl_area area = { .mapping.file = file->id,
				   .backing = RRCTL_BACKING_FILE,
				   .file = file };
	void *known = xa_load(&log->referred, file->id);
	long index = log->mapped.count;

	if (known)
		return xa_to_value(known);
	if (rrctl_layout_add_file(&log->mapped, &area))
		return -1;
	log->nr_referred++;
	/* Without this, it is only listed again. */
	xa_store(&log->referred, file->id, xa_mk_value(index), RRCTL_GFP);
	return index;
}

/* The call has an origin, and has read @size bytes. Returns false if those have to be copied. */
bool rrctl_reference_log(struct rrctl_log *log, const struct rrctl_call *call, size_t size)
{
	const struct rrctl_origin *origin = &call->origin;
	struct rrctl_reference reference = { call->args[1], origin->offset, size };
	struct rrctl_file *file;
	long index;

	if (!log || log->nr_referred == FILES_PER_LOG || size < RRCTL_REFERENCE_MIN ||
	    size != call->result || !is_at_rest(origin->file))
		return false;
	/* Another process may have the same open file. */
	if (call->nr == __NR_read && READ_ONCE(origin->file->f_pos) != origin->offset + size)
		return false;
	/* A file's time can be set back, and tmpfs misses stores through a mapping. */
	if (!rrctl_checksum(log, u64_to_user_ptr(reference.addr), size, &reference.hash))
		return false;
	file = rrctl_file_get(&call->thread->process->tree->files, origin->file);
	if (!file)
		return false;
	index = list_file(log, file);
	reference.file = file->id;
	rrctl_file_put(file);
	if (index >= 0)
		rrctl_log_append(log, RRCTL_LOG_REFERENCE, 0, index, &reference, sizeof(reference));
	return index >= 0;
}
