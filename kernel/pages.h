/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_PAGES_H
#define RRCTL_PAGES_H

#include <linux/mm_types.h>
#include <linux/rrctl.h>

#define RRCTL_WINDOW_SIZE (RRCTL_WINDOW_PAGES * PAGE_SIZE)

/* An aligned stretch of addresses. Each page has an id, 0 if absent; equal ids are one page. */
struct rrctl_window {
	unsigned long start;
	unsigned long ids[RRCTL_WINDOW_PAGES];
};

static inline unsigned long rrctl_pages_id(unsigned long pfn)
{
	/* A swap entry serves as its own id, and never has the present bit. */
	return pfn << PAGE_SHIFT | _PAGE_PRESENT;
}

bool rrctl_pages_find_private(struct mm_struct *mm, unsigned long start, unsigned long end,
			      struct rrctl_window *window);
bool rrctl_pages_try_find_private(struct mm_struct *mm, unsigned long start, unsigned long end,
				  struct rrctl_window *window);
int rrctl_pages_share(struct vm_area_struct *vma, struct vm_area_struct *original);
bool rrctl_pages_can_share(struct vm_area_struct *vma);
struct vm_area_struct *rrctl_pages_add_mirror(struct mm_struct *mm, struct vm_area_struct *original,
					      unsigned long start);
bool rrctl_pages_are_compatible(struct vm_area_struct *mirror, struct vm_area_struct *vma);
int rrctl_pages_share_range(struct vm_area_struct *vma, struct vm_area_struct *source,
			    unsigned long start, unsigned long end);
struct vm_area_struct *rrctl_pages_add_vma(struct mm_struct *mm, unsigned long start,
					   unsigned long end, vm_flags_t flags);
struct page *rrctl_pages_get(struct mm_struct *mm, unsigned long addr);

#endif /* RRCTL_PAGES_H */
