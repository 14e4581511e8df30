// SPDX-License-Identifier: GPL-2.0
/* mapped.c - follows the calls that change a file which is mapped, or which an epoch still needs. */
#include "mapped.h"

#include "hooks.h"
#include "point.h"

/*
 * Returns whether rrctl_mapped_changed() has to follow. The thread then holds its tokens, and has to
 * keep them until then.
 */
bool rrctl_mapped_will_change(struct rrctl_thread *thread, struct inode *inode)
{
	if (!S_ISREG(inode->i_mode))
		return false;
	rrctl_files_preserve(&thread->process->tree->files, inode);
	return mapping_mapped(inode->i_mapping) && !thread->stray && rrctl_point_hold_all(thread) &&
	       rrctl_sharing_join_for(thread, inode);
}

/* Finds the next mapping of @inode from @range's end on, and where in the file it begins. */
static bool next_mapping(const struct inode *inode, struct rrctl_range *range, loff_t *offset)
{
	VMA_ITERATOR(iterator, current->mm, range->end);
	struct vm_area_struct *vma;

	mmap_read_lock(current->mm);
	for_each_vma(iterator, vma) {
		if (vma->vm_file && vma->vm_file->f_mapping->host == inode) {
			*range = (struct rrctl_range){ vma->vm_start, vma->vm_end };
			*offset = (loff_t)vma->vm_pgoff << PAGE_SHIFT;
			break;
		}
	}
	mmap_read_unlock(current->mm);
	return vma;
}

/* The bytes in [@start, @end) of the file may have changed. */
void rrctl_mapped_changed(struct rrctl_thread *thread, struct inode *inode, loff_t start,
			  loff_t end)
{
	struct rrctl_log *log = rrctl_point_log(thread);
	struct rrctl_range range = {};
	loff_t offset;

	if (start < 0 || start >= end)
		return;
	rrctl_sharing_file_changed(thread->process, inode, PFN_DOWN(start), PFN_UP((u64)end));
	while (log && next_mapping(inode, &range, &offset)) {
		loff_t from = max(start, offset) - offset;
		loff_t to = min_t(loff_t, end - offset, range.end - range.start);

		if (from < to)
			rrctl_log_remote(log, current->mm, range.start + from, to - from);
	}
}

/* Where open(O_TRUNC), truncate and ftruncate meet. */
int rrctl_wrap_do_truncate(void *idmap, struct dentry *dentry, loff_t length,
			   unsigned int time_attributes, struct file *file)
{
	struct rrctl_thread *thread = rrctl_thread_current();
	struct inode *inode = d_real_inode(dentry);
	bool may_pass = thread->may_pass, is_mapped = rrctl_mapped_will_change(thread, inode);
	loff_t old_size = i_size_read(inode);
	int err = rrctl_original(do_truncate)(idmap, dentry, length, time_attributes, file);

	/* A private copy of the last page may have had bytes past the end. */
	if (is_mapped && !err)
		rrctl_mapped_changed(thread, inode, length, round_up(old_size, PAGE_SIZE));
	WRITE_ONCE(thread->may_pass, may_pass);
	return err;
}
