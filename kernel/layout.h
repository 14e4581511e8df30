/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_LAYOUT_H
#define RRCTL_LAYOUT_H

#include <linux/mm_types.h>

#include "file.h"

/* Where the contents of a mapping are to be had. */
enum rrctl_backing {
	RRCTL_BACKING_NONE,	/* nowhere: a device */
	RRCTL_BACKING_ANON,	/* private pages over zeroes */
	RRCTL_BACKING_FILE,	/* private pages over a file that is expected to stay as it is */
	RRCTL_BACKING_VOLATILE, /* every page has to be copied */
};

struct rrctl_area {
	struct rrctl_mapping mapping;
	enum rrctl_backing backing;
	vm_flags_t vm_flags;
	struct rrctl_inode_id inode; /* zero unless it maps a file */
	struct rrctl_file *file;     /* for RRCTL_BACKING_FILE, once the layout is resolved */
	struct file *mapped;	     /* the process's own open file, until the layout is settled */
};

/*
 * A list of mappings. It is filled in three steps, because mmap_lock allows little: scan under
 * the lock, resolve the files outside it, and settle once the pages have been visited.
 */
struct rrctl_layout {
	struct rrctl_area *areas;
	size_t count;
	size_t capacity;
	u32 hazards;
};

typedef int rrctl_page_visitor(void *context, unsigned long addr, const void *contents);

bool rrctl_layout_is_shared(struct vm_area_struct *vma);
void rrctl_layout_deinit(struct rrctl_layout *layout);
int rrctl_layout_scan(struct rrctl_layout *layout, unsigned long start, unsigned long end);
void rrctl_layout_resolve(struct rrctl_layout *layout, struct rrctl_files *files);
void rrctl_layout_settle(struct rrctl_layout *layout);
int rrctl_layout_add_file(struct rrctl_layout *layout, const struct rrctl_area *area);
int rrctl_area_visit_pages(const struct rrctl_area *area, size_t max_bytes,
			   rrctl_page_visitor *visit, void *context);

#endif /* RRCTL_LAYOUT_H */
