// SPDX-License-Identifier: GPL-2.0
/* layout.c - describes the current process's mappings, and finds the pages that are their own. */
#include "layout.h"

#include <linux/highmem.h>
#include <linux/hugetlb_inline.h>
#include <linux/mman.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/sched/signal.h>
#include <linux/shmem_fs.h>
#include <linux/siphash.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "compat/fs.h"
#include "compat/mm.h"
#include "gfp.h"
#include "pages.h"
#include "syscall/scratch.h"

/*
 * A file that somebody has open for writing is likely to change. Its private mappings are copied
 * up to this size.
 */
#define VOLATILE_FILE_MAX SZ_4M

void rrctl_layout_deinit(struct rrctl_layout *layout)
{
	rrctl_layout_settle(layout);
	for (size_t i = 0; i < layout->count; i++)
		rrctl_file_put(layout->areas[i].file);
	kvfree(layout->areas);
}

static struct rrctl_area *append(struct rrctl_layout *layout)
{
	if (layout->count == layout->capacity) {
		size_t capacity = max_t(size_t, 2 * layout->capacity, 4);
		struct rrctl_area *areas = kvmalloc_array(capacity, sizeof(*areas), RRCTL_GFP);

		if (!areas)
			return NULL;
		if (layout->count)
			memcpy(areas, layout->areas, layout->count * sizeof(*areas));
		kvfree(layout->areas);
		layout->areas = areas;
		layout->capacity = capacity;
	}
	return &layout->areas[layout->count++];
}

static enum rrctl_backing backing_of(struct vm_area_struct *vma)
{
	struct inode *inode = vma->vm_file ? file_inode(vma->vm_file) : NULL;

	if (vma->vm_flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP))
		return RRCTL_BACKING_NONE;
	if (vma_is_anonymous(vma))
		return RRCTL_BACKING_ANON;
	if (!inode || is_vm_hugetlb_page(vma))
		return RRCTL_BACKING_VOLATILE;
	if (!S_ISREG(inode->i_mode))
		return RRCTL_BACKING_NONE;
	if (vma->vm_flags & VM_SHARED)
		return RRCTL_BACKING_VOLATILE;
	if (inode_is_open_for_write(inode) &&
	    ((vma->vm_flags & VM_MAYSHARE) || i_size_read(inode) <= VOLATILE_FILE_MAX))
		return RRCTL_BACKING_VOLATILE;
	return RRCTL_BACKING_FILE;
}

/* Inode numbers are not unique in shared memory, and a kernel address must not get out. */
static u64 object_id(const struct file *file)
{
	static siphash_aligned_key_t key;

	get_random_once(&key, sizeof(key));
	return siphash_1u64((unsigned long)file->f_mapping->host, &key) | 1;
}

static void describe(struct rrctl_area *area, struct vm_area_struct *vma, unsigned long start,
		     unsigned long end)
{
	struct rrctl_mapping *mapping = &area->mapping;

	BUILD_BUG_ON(VM_READ != PROT_READ || VM_WRITE != PROT_WRITE || VM_EXEC != PROT_EXEC);
	*area = (struct rrctl_area){ .backing = backing_of(vma), .vm_flags = vma->vm_flags };
	if (vma->vm_file && area->backing != RRCTL_BACKING_ANON)
		area->inode = rrctl_inode_id_of(vma->vm_file);
	mapping->start = max(start, vma->vm_start);
	mapping->end = min(end, vma->vm_end);
	mapping->prot = vma->vm_flags & VM_ACCESS_FLAGS;
	if (vma->vm_flags & VM_MAYSHARE)
		mapping->flags |= RRCTL_MAP_SHARED;
	if (vma->vm_flags & VM_GROWSDOWN)
		mapping->flags |= RRCTL_MAP_GROWSDOWN;
	if (vma->vm_start == (unsigned long)vma->vm_mm->context.vdso)
		mapping->flags |= RRCTL_MAP_VDSO;
	if (area->backing == RRCTL_BACKING_NONE) {
		mapping->flags |= RRCTL_MAP_OPAQUE;
	} else if (area->backing != RRCTL_BACKING_ANON && vma->vm_file) {
		mapping->offset = (vma->vm_pgoff << PAGE_SHIFT) + (mapping->start - vma->vm_start);
		area->mapped = get_file(vma->vm_file);
		if (vma->vm_flags & VM_MAYSHARE)
			mapping->object = object_id(vma->vm_file);
	}
}

/* A shared mapping of a read-only descriptor lacks VM_SHARED, but still shows others' writes. */
bool rrctl_layout_is_shared(struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_MAYSHARE) || !vma->vm_file ||
	    backing_of(vma) == RRCTL_BACKING_NONE)
		return false;
	return (vma->vm_flags & VM_SHARED) || shmem_mapping(vma->vm_file->f_mapping) ||
	       inode_is_open_for_write(file_inode(vma->vm_file));
}

/* Appends what is mapped in [@start, @end). */
int rrctl_layout_scan(struct rrctl_layout *layout, unsigned long start, unsigned long end)
{
	VMA_ITERATOR(iterator, current->mm, start);
	struct vm_area_struct *vma;

	mmap_assert_locked(current->mm);
	for_each_vma_range(iterator, vma, end) {
		struct rrctl_area *area;

		if (rrctl_scratch_owns(vma))
			continue;
		area = append(layout);
		if (!area)
			return -ENOMEM;
		describe(area, vma, start, end);
		if (area->backing == RRCTL_BACKING_NONE && vma->vm_file)
			layout->hazards |= RRCTL_HAZARD_DEVICE;
		else if (rrctl_layout_is_shared(vma))
			layout->hazards |= RRCTL_HAZARD_SHARED;
	}
	return 0;
}

/* A file that cannot be kept open has its pages copied instead. */
void rrctl_layout_resolve(struct rrctl_layout *layout, struct rrctl_files *files)
{
	for (size_t i = 0; i < layout->count; i++) {
		struct rrctl_area *area = &layout->areas[i];

		if (area->backing == RRCTL_BACKING_VOLATILE && area->mapped &&
		    (area->mapping.flags & RRCTL_MAP_SHARED) &&
		    (area->mapped->f_mode & FMODE_WRITE))
			rrctl_files_preserve(files, file_inode(area->mapped));
		if (area->backing != RRCTL_BACKING_FILE)
			continue;
		area->file = rrctl_file_get(files, area->mapped);
		if (area->file)
			area->mapping.file = area->file->id;
		else
			area->backing = RRCTL_BACKING_VOLATILE;
	}
}

void rrctl_layout_settle(struct rrctl_layout *layout)
{
	for (size_t i = 0; i < layout->count; i++) {
		if (layout->areas[i].mapped)
			fput(layout->areas[i].mapped);
		layout->areas[i].mapped = NULL;
	}
}

/* Appends a settled copy of a resolved area that a file backs. */
int rrctl_layout_add_file(struct rrctl_layout *layout, const struct rrctl_area *area)
{
	struct rrctl_area *copy = append(layout);

	if (!copy)
		return -ENOMEM;
	*copy = *area;
	copy->mapped = NULL;
	kref_get(&copy->file->refs);
	return 0;
}

static int visit_page(unsigned long addr, rrctl_page_visitor *visit, void *context)
{
	struct page *page = rrctl_pages_get(current->mm, addr);
	void *contents;
	int err;

	/* EFAULT is a hole, or past the end of a file: zeroes either way. */
	if (IS_ERR(page))
		return PTR_ERR(page) == -EFAULT ? 0 : PTR_ERR(page);
	contents = kmap_local_page(page);
	err = visit(context, addr, contents);
	kunmap_local(contents);
	put_page(page);
	cond_resched();
	return err;
}

static int visit_private(const struct rrctl_mapping *mapping, rrctl_page_visitor *visit,
			 void *context)
{
	struct rrctl_window *window = kmalloc(sizeof(*window), RRCTL_GFP);
	unsigned long addr = mapping->start;
	int err = 0;

	if (!window)
		return -ENOMEM;
	while (!err && rrctl_pages_find_private(current->mm, addr, mapping->end, window)) {
		for (unsigned int i = 0; i < RRCTL_WINDOW_PAGES && !err; i++) {
			if (window->ids[i])
				err = visit_page(window->start + i * PAGE_SIZE, visit, context);
		}
		addr = window->start + RRCTL_WINDOW_SIZE;
	}
	kfree(window);
	return err;
}

static int visit_volatile(const struct rrctl_area *area, size_t max_bytes,
			  rrctl_page_visitor *visit, void *context)
{
	const struct rrctl_mapping *mapping = &area->mapping;
	struct address_space *cache = area->mapped ? area->mapped->f_mapping : NULL;
	unsigned long first = mapping->offset >> PAGE_SHIFT;
	unsigned long end = first + ((mapping->end - mapping->start) >> PAGE_SHIFT);
	/* Reading a hole in shared memory would fill it. */
	bool sparse = cache && shmem_mapping(cache) && (mapping->flags & RRCTL_MAP_SHARED);

	if (cache)
		end = min_t(u64, end, DIV_ROUND_UP(i_size_read(cache->host), PAGE_SIZE));
	if (!sparse && end > first + (max_bytes >> PAGE_SHIFT))
		return -ENOMEM;
	for (unsigned long index = first; index < end; index++) {
		int err;

		if (sparse && !xa_find(&cache->i_pages, &index, end - 1, XA_PRESENT))
			break;
		err = visit_page(mapping->start + ((index - first) << PAGE_SHIFT), visit, context);
		if (err)
			return err;
	}
	return 0;
}

/*
 * Visits each page of an unsettled area that its description alone does not account for. Fails at
 * once if that would read more than @max_bytes of a file.
 */
int rrctl_area_visit_pages(const struct rrctl_area *area, size_t max_bytes,
			   rrctl_page_visitor *visit, void *context)
{
	might_sleep();
	switch (area->backing) {
	case RRCTL_BACKING_ANON:
	case RRCTL_BACKING_FILE:
		return visit_private(&area->mapping, visit, context);
	case RRCTL_BACKING_VOLATILE:
		return visit_volatile(area, max_bytes, visit, context);
	default:
		return 0;
	}
}
