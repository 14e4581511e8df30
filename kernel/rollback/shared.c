// SPDX-License-Identifier: GPL-2.0
/*
 * shared.c - shared mappings at a rollback. What others can see stays as it is now, and is listed
 * if it has changed. Anonymous memory that nobody else maps is made anew.
 */
#include "rollback/shared.h"

#include <linux/shmem_fs.h>

#include "compat/symbols.h"
#include "gfp.h"
#include "rollback/context.h"
#include "rollback/findings.h"

#define ANONYMOUS_NAME "dev/zero"

bool rrctl_shared_is_own(struct file *file, const struct mm_struct *present)
{
	struct address_space *cache = file->f_mapping;
	bool is_own = true;

	/* Nobody can rename one of the kernel's own files. */
	if (!shmem_mapping(cache) || !IS_PRIVATE(cache->host) ||
	    strcmp(file->f_path.dentry->d_name.name, ANONYMOUS_NAME))
		return false;
	i_mmap_lock_read(cache);
	for (struct rb_node *node = rb_first_cached(&cache->i_mmap); node && is_own;
	     node = rb_next(node))
		is_own = rb_entry(node, struct vm_area_struct, shared.rb)->vm_mm == present;
	i_mmap_unlock_read(cache);
	return is_own;
}

/* Returns NULL if the file has been let go of. */
struct file *rrctl_shared_reopen(const struct rrctl_checkpoint *checkpoint,
				 const struct rrctl_area *area)
{
	const struct rrctl_openings *shared = &checkpoint->context->shared;
	int index = area - checkpoint->layout.areas;
	const struct rrctl_opening *opening = rrctl_openings_from(shared, index);
	struct file *file;

	if (opening == shared->items + shared->count || opening->fd != index ||
	    !opening->path.dentry)
		return NULL;
	file = rrctl_opening_reopen(opening);
	/* A System V segment would no longer be one. */
	if (IS_ERR(file) || file->f_op == opening->operations)
		return file;
	fput(file);
	return ERR_PTR(-ENODEV);
}

/* Returns a reference to an empty stand-in, the same for all mappings of one object. */
struct file *rrctl_shared_renew(struct xarray *renewed, const struct rrctl_mapping *mapping)
{
	loff_t size = mapping->offset + (mapping->end - mapping->start);
	struct file *file = xa_load(renewed, mapping->object);

	if (file) {
		i_size_write(file_inode(file), max(size, i_size_read(file_inode(file))));
		return get_file(file);
	}
	file = rrctl_import(shmem_kernel_file_setup)(ANONYMOUS_NAME, size, VM_NORESERVE);
	if (IS_ERR(file))
		return file;
	if (!xa_insert(renewed, mapping->object, file, RRCTL_GFP))
		return get_file(file);
	fput(file);
	return ERR_PTR(-ENOMEM);
}

struct comparison {
	struct xarray *copies;
	size_t nr_same;
};

static int compare_page(void *context, unsigned long addr, const void *contents)
{
	struct comparison *comparison = context;
	struct page *copy = xa_load(comparison->copies, addr >> PAGE_SHIFT);

	if (!copy)
		return memchr_inv(contents, 0, PAGE_SIZE) ? -ESTALE : 0;
	comparison->nr_same++;
	return memcmp(contents, page_address(copy), PAGE_SIZE) ? -ESTALE : 0;
}

/* @file is mapped in the current address space as @area says. */
int rrctl_shared_compare(struct rrctl_checkpoint *checkpoint, const struct rrctl_area *area,
			 struct file *file, struct rrctl_findings *findings)
{
	const struct rrctl_mapping *mapping = &area->mapping;
	struct comparison comparison = { .copies = &checkpoint->copies };
	struct rrctl_area now = *area;
	unsigned long index;
	struct page *copy;
	int err;

	if (area->backing != RRCTL_BACKING_VOLATILE)
		return 0;
	now.mapped = file;
	err = rrctl_area_visit_pages(&now, TASK_SIZE_MAX, compare_page, &comparison);
	if (err && err != -ESTALE)
		return err;
	/* A page that has become a hole is not visited. */
	xa_for_each_range(&checkpoint->copies, index, copy, PFN_DOWN(mapping->start),
			  PFN_DOWN(mapping->end) - 1)
		comparison.nr_same--;
	if (err || comparison.nr_same)
		rrctl_findings_add_file(findings, RRCTL_FOUND_SHARED, mapping->start, file);
	return 0;
}
