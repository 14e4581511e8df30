// SPDX-License-Identifier: GPL-2.0
/* descriptors.c - looks through the files that a process has open. */
#include "descriptors.h"

#include <linux/fdtable.h>
#include <linux/fs_struct.h>
#include <linux/miscdevice.h>
#include <linux/slab.h>

#include "compat/fs.h"
#include "compat/mm.h"
#include "compat/symbols.h"
#include "gfp.h"

struct listing {
	struct rrctl_text text;
	char *room; /* for one path */
};

/* Returns false once it is full. */
static bool append(struct listing *listing, int fd, const struct path *path)
{
	struct rrctl_text *text = &listing->text;
	const char *name = path->dentry ? d_path(path, listing->room, PATH_MAX) : "";
	size_t left = RRCTL_DESCRIPTORS_MAX - text->size, size;

	if (IS_ERR(name))
		name = "";
	if (fd < 0)
		size = snprintf(text->data + text->size, left, "%s", name) + 1;
	else
		size = snprintf(text->data + text->size, left, "%d %s", fd, name) + 1;
	if (size > left)
		return false;
	text->size += size;
	return true;
}

static int one_past(const void *context, struct file *file, unsigned int fd)
{
	return fd + 1;
}

/* Returns the first open descriptor from @from on, or -1. */
int rrctl_descriptors_next(struct task_struct *task, unsigned int from)
{
	int found;

	task_lock(task);
	found = iterate_fd(task->files, from, one_past, NULL);
	task_unlock(task);
	return found - 1;
}

static int is_direct_without_disk(const void *context, struct file *file, unsigned int fd)
{
	const struct inode *inode = file_inode(file);

	return (file->f_flags & O_DIRECT) && S_ISREG(inode->i_mode) &&
	       !(inode->i_sb->s_type->fs_flags & FS_REQUIRES_DEV);
}

/* Whether any direct I/O of @task's pins its pages, so that they cannot be shared under it. */
bool rrctl_descriptors_pin_pages(struct task_struct *task)
{
	bool pins;

	task_lock(task);
	pins = RRCTL_BLOCK_IO_PINS_PAGES &&
	       !iterate_fd(task->files, 0, is_direct_without_disk, NULL);
	task_unlock(task);
	return pins;
}

static int is_fuse_device(const void *context, struct file *file, unsigned int fd)
{
	const struct inode *inode = file_inode(file);

	return S_ISCHR(inode->i_mode) && inode->i_rdev == MKDEV(MISC_MAJOR, FUSE_MINOR);
}

bool rrctl_descriptors_serve_fuse(struct task_struct *task)
{
	bool found;

	task_lock(task);
	found = iterate_fd(task->files, 0, is_fuse_device, NULL);
	task_unlock(task);
	return found;
}

static void list(struct listing *listing, struct task_struct *task)
{
	struct path directory = {};
	bool has_room;

	task_lock(task);
	if (task->fs)
		get_fs_pwd(task->fs, &directory);
	task_unlock(task);
	has_room = append(listing, -1, &directory);
	path_put(&directory);

	for (int fd = 0; has_room && (fd = rrctl_descriptors_next(task, fd)) >= 0; fd++) {
		struct file *file = rrctl_import(fget_task)(task, fd);

		if (file) {
			has_room = append(listing, fd, &file->f_path);
			fput(file);
		}
	}
}

/* As RRCTL_ITEM_DESCRIPTORS has them, as far as they fit. Without memory, the list is empty. */
struct rrctl_text rrctl_descriptors_list(struct task_struct *task)
{
	struct listing listing = {
		.text.data = kvmalloc(RRCTL_DESCRIPTORS_MAX, RRCTL_GFP),
		.room = kmalloc(PATH_MAX, RRCTL_GFP),
	};
	struct rrctl_text fitted;

	if (listing.text.data && listing.room)
		list(&listing, task);
	fitted = rrctl_text_copy(listing.text);
	kfree(listing.room);
	kvfree(listing.text.data);
	return fitted;
}
