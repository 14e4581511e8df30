// SPDX-License-Identifier: GPL-2.0
/* pages.c - shares private pages between address spaces, and tells which exist and are shared. */
#include "pages.h"

#include <linux/userfaultfd_k.h>

#include "compat/mm.h"
#include "compat/symbols.h"

/* What would make a copy count against limits, lose pages or be touched by a daemon. */
#define FLAGS_NOT_COPIED                                                                       \
	(VM_ACCOUNT | VM_LOCKED | VM_LOCKONFAULT | VM_GROWSDOWN | VM_MERGEABLE | VM_HUGEPAGE | \
	 VM_DONTCOPY | VM_WIPEONFORK | __VM_UFFD_FLAGS)

struct search {
	struct rrctl_window *window;
	bool found;
};

static void note(struct search *search, unsigned long addr, unsigned long id)
{
	struct rrctl_window *window = search->window;

	if (!search->found) {
		search->found = true;
		window->start = ALIGN_DOWN(addr, RRCTL_WINDOW_SIZE);
		memset(window->ids, 0, sizeof(window->ids));
	}
	window->ids[(addr - window->start) >> PAGE_SHIFT] = id;
}

static bool is_private(unsigned long pfn)
{
	return pfn_valid(pfn) && PageAnon(pfn_to_page(pfn));
}

static int visit_pmd(pmd_t *pmd, unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	struct search *search = walk->private;
	spinlock_t *lock; /* of the entry */
	pmd_t entry;

	BUILD_BUG_ON(RRCTL_WINDOW_SIZE != PMD_SIZE);
	if (search->found && ALIGN_DOWN(addr, PMD_SIZE) != search->window->start)
		return 1;

	/* Left to itself, the walk would split a huge page to show us its entries. */
	lock = pmd_lock(walk->mm, pmd);
	entry = *pmd;
	if (pmd_trans_huge(entry) && pmd_present(entry)) {
		if (is_private(pmd_pfn(entry))) {
			for (; addr < end; addr += PAGE_SIZE)
				note(search, addr,
				     rrctl_pages_id(pmd_pfn(entry) + pte_index(addr)));
		}
		walk->action = ACTION_CONTINUE;
	} else if (is_swap_pmd(entry)) {
		for (; addr < end; addr += PAGE_SIZE)
			note(search, addr, pmd_val(entry));
		walk->action = ACTION_CONTINUE;
	}
	spin_unlock(lock);
	return 0;
}

static int visit_pte(pte_t *pte, unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	pte_t entry = ptep_get(pte);

	if (pte_none(entry))
		return 0;
	if (!pte_present(entry))
		note(walk->private, addr, pte_val(entry));
	else if (!pte_special(entry) && is_private(pte_pfn(entry)))
		note(walk->private, addr, rrctl_pages_id(pte_pfn(entry)));
	return 0;
}

static const struct mm_walk_ops search_ops = {
	.pmd_entry = visit_pmd,
	.pte_entry = visit_pte,
};

/* Fills in the first window that has a private page in [@start, @end), if there is one. */
bool rrctl_pages_find_private(struct mm_struct *mm, unsigned long start, unsigned long end,
			      struct rrctl_window *window)
{
	struct search search = { .window = window };

	if (start >= end)
		return false;
	mmap_read_lock(mm);
	rrctl_import(walk_page_range)(mm, start, end, &search_ops, &search);
	mmap_read_unlock(mm);
	return search.found;
}

/* Likewise, but finds nothing rather than wait for a process that may be waiting for us. */
bool rrctl_pages_try_find_private(struct mm_struct *mm, unsigned long start, unsigned long end,
				  struct rrctl_window *window)
{
	struct search search = { .window = window };

	if (!mmap_read_trylock(mm))
		return false;
	rrctl_import(walk_page_range)(mm, start, end, &search_ops, &search);
	mmap_read_unlock(mm);
	return search.found;
}

/* Ignores the page's protection. A hole is -EFAULT, and stays a hole. */
struct page *rrctl_pages_get(struct mm_struct *mm, unsigned long addr)
{
	struct page *page;
	int locked = 1;
	long ret;

	if (mmap_read_lock_killable(mm))
		return ERR_PTR(-EINTR);
	ret = get_user_pages_remote(mm, addr, 1, FOLL_FORCE | FOLL_DUMP, &page, &locked);
	if (locked)
		mmap_read_unlock(mm);
	return ret == 1 ? page : ERR_PTR(ret ?: -EFAULT);
}

/* An anonymous mapping that merges with no neighbour, or NULL. */
struct vm_area_struct *rrctl_pages_add_vma(struct mm_struct *mm, unsigned long start,
					   unsigned long end, vm_flags_t flags)
{
	struct vm_area_struct *vma = rrctl_import(vm_area_alloc)(mm);

	mmap_assert_write_locked(mm);
	if (!vma)
		return NULL;
	vma_set_anonymous(vma);
	vma->vm_start = start;
	vma->vm_end = end;
	vma->vm_page_prot = vm_get_page_prot(flags);
	vm_flags_init(vma, flags);
	if (!rrctl_import(insert_vm_struct)(mm, vma))
		return vma;
	rrctl_import(vm_area_free)(vma);
	return NULL;
}

/* Gives a new @vma the pages of @original, copy-on-write. Both are locked for writing. */
int rrctl_pages_share(struct vm_area_struct *vma, struct vm_area_struct *original)
{
	/* The reverse map needs the offset, which stays behind when a mapping moves. */
	vma->vm_pgoff = original->vm_pgoff;
	vma_start_write(original);
	return rrctl_import(anon_vma_fork)(vma, original) ?:
		       rrctl_import(copy_page_range)(vma, original);
}

bool rrctl_pages_can_share(struct vm_area_struct *vma)
{
	return vma_is_anonymous(vma) && vma->anon_vma && !(vma->vm_flags & VM_SPECIAL);
}

/*
 * Adds a mapping for the pages of @original from @start on, or returns NULL. It gets no anon_vma of
 * its own, so a page that comes back from swap through it can be handed on to any other mirror.
 * Both address spaces are locked for writing.
 */
struct vm_area_struct *rrctl_pages_add_mirror(struct mm_struct *mm, struct vm_area_struct *original,
					      unsigned long start)
{
	struct vm_area_struct *vma = rrctl_pages_add_vma(mm, start, original->vm_end,
							 original->vm_flags & ~FLAGS_NOT_COPIED);

	if (!vma)
		return NULL;
	vma->vm_pgoff = original->vm_pgoff + PFN_DOWN(start - original->vm_start);
	vma->anon_vma = original->anon_vma;
	vma_start_write(original);
	return rrctl_import(anon_vma_clone)(vma, original) ? NULL : vma;
}

/* Whether each could map the other's pages as they are, and have the reverse map find them. */
bool rrctl_pages_are_compatible(struct vm_area_struct *mirror, struct vm_area_struct *vma)
{
	return mirror->anon_vma == vma->anon_vma &&
	       mirror->vm_flags == (vma->vm_flags & ~FLAGS_NOT_COPIED) &&
	       mirror->vm_pgoff - PFN_DOWN(mirror->vm_start) ==
		       vma->vm_pgoff - PFN_DOWN(vma->vm_start);
}

/* Gives a mirror the pages of @source in [@start, @end), which must not cut through a huge page. */
int rrctl_pages_share_range(struct vm_area_struct *vma, struct vm_area_struct *source,
			    unsigned long start, unsigned long end)
{
	struct vm_area_struct part;

	if (start == end)
		return 0;
	vma_start_write(source);
	/* copy_page_range() takes its bounds from the source, which it neither changes nor keeps. */
	data_race(memcpy(&part, source, sizeof(part)));
	part.vm_pgoff += PFN_DOWN(start - source->vm_start);
	part.vm_start = start;
	part.vm_end = end;
	return rrctl_import(copy_page_range)(vma, &part);
}
