// SPDX-License-Identifier: GPL-2.0
/*
 * dirty.c - finds the pages that have been written, by the dirty bits in the page tables.
 * A bit that is cleared moves to its folio, as it does at unmapping, so reclaim loses nothing.
 */
#include "dirty.h"

#include <linux/hugetlb.h>

#include "bitset.h"
#include "compat/symbols.h"
#include "syscall/scratch.h"

#define TABLE_WORDS (PTRS_PER_PTE / RRCTL_BITSET_WORD)

struct harvest {
	struct xarray *pages;
	unsigned long keys;
	long count;
};

/*
 * A checkpoint or a fork write-protects private pages and leaves them dirty. One that is still
 * protected has not been written since, and after an attach that is nearly the whole heap.
 */
static __always_inline bool is_written(const struct mm_walk *walk, pte_t entry)
{
	const struct harvest *harvest = walk->private;

	if (!(pte_flags(entry) & (_PAGE_PRESENT | _PAGE_PROTNONE)) || !pte_dirty(entry) ||
	    !(harvest->keys & BIT(pte_flags_pkey(pte_flags(entry)))))
		return false;
	return pte_write(entry) || pte_protnone(entry) || (walk->vma->vm_flags & VM_SHARED);
}

/* Entries of every level have their flags in the same places. The caller holds this one's lock. */
static bool clean(const struct mm_walk *walk, pte_t *entry)
{
	pte_t old = ptep_get(entry);
	struct folio *folio;

	if (!is_written(walk, old))
		return false;
	/* The CPU may be setting the accessed bit. */
	while (!try_cmpxchg(&entry->pte, &old.pte, pte_mkclean(old).pte))
		;
	folio = page_folio(pte_page(old));
	if (!folio_test_dirty(folio))
		folio_mark_dirty(folio);
	return true;
}

static int note_huge_page(struct harvest *harvest, unsigned long start, unsigned long end)
{
	int err = 0;

	harvest->count += (end - start) >> PAGE_SHIFT;
	for (unsigned long page = start >> PAGE_SHIFT; page < end >> PAGE_SHIFT && !err; page++)
		err = rrctl_bitset_add_word(harvest->pages, page / RRCTL_BITSET_WORD,
					    BIT(page % RRCTL_BITSET_WORD));
	return err;
}

static int harvest_table(pmd_t *pmd, unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	unsigned long base = ((addr & PMD_MASK) >> PAGE_SHIFT) / RRCTL_BITSET_WORD;
	unsigned int first = pte_index(addr), count = (end - addr) >> PAGE_SHIFT;
	struct harvest *harvest = walk->private;
	u32 words[TABLE_WORDS] = {};
	spinlock_t *lock; /* of the table */
	pte_t *entries;
	int err = 0;

	if (!rrctl_pte_try_map_lock(entries, walk->mm, pmd, addr, lock)) {
		walk->action = ACTION_AGAIN;
		return 0;
	}
	for (unsigned int i = 0; i < count; i++) {
		if (!is_written(walk, entries[i]) || pte_special(entries[i]) ||
		    !clean(walk, &entries[i]))
			continue;
		words[(first + i) / RRCTL_BITSET_WORD] |= BIT((first + i) % RRCTL_BITSET_WORD);
		harvest->count++;
	}
	pte_unmap_unlock(entries, lock);

	for (unsigned int i = 0; i < TABLE_WORDS && !err; i++) {
		if (words[i])
			err = rrctl_bitset_add_word(harvest->pages, base + i, words[i]);
	}
	return err;
}

static int visit_pmd(pmd_t *pmd, unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	spinlock_t *lock = pmd_lock(walk->mm, pmd); /* of the entry */
	pmd_t entry = *pmd;
	bool is_huge = pmd_trans_huge(entry), written = is_huge && clean(walk, (pte_t *)pmd);

	spin_unlock(lock);
	cond_resched();
	if (written)
		return note_huge_page(walk->private, addr, end);
	if (is_huge || !pmd_present(entry) || pmd_bad(entry))
		return 0;
	return harvest_table(pmd, addr, end, walk);
}

static int visit_hugetlb(pte_t *pte, unsigned long mask, unsigned long addr, unsigned long end,
			 struct mm_walk *walk)
{
	spinlock_t *lock = huge_pte_lock(hstate_vma(walk->vma), walk->mm, pte); /* of the entry */
	bool written = clean(walk, pte);

	spin_unlock(lock);
	return written ? note_huge_page(walk->private, addr, end) : 0;
}

/* Returns 1 to skip it. What is shared may have been writable when it was last looked at. */
static int test_vma(unsigned long start, unsigned long end, struct mm_walk *walk)
{
	const struct vm_area_struct *vma = walk->vma;

	return !(vma->vm_flags & (VM_WRITE | VM_SHARED)) ||
	       (vma->vm_flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP)) || rrctl_scratch_owns(vma);
}

static const struct mm_walk_ops harvest_ops = {
	.pmd_entry = visit_pmd,
	.hugetlb_entry = visit_hugetlb,
	.test_walk = test_vma,
};

/*
 * Adds the numbers of the pages that were written since the last harvest to the bitset @pages, and
 * returns how many there are. It looks only at those with one of the protection @keys, to which no
 * user code may be writing.
 */
long rrctl_dirty_harvest(struct mm_struct *mm, unsigned long start, unsigned long end,
			 unsigned long keys, struct xarray *pages)
{
	struct harvest harvest = { .pages = pages, .keys = keys };
	int err;

	mmap_read_lock(mm);
	err = rrctl_import(walk_page_range)(mm, start, end, &harvest_ops, &harvest);
	/* A CPU that remembers a page as dirty would not set its bit again. */
	if (harvest.count)
		rrctl_import(flush_tlb_mm_range)(mm, 0, -1UL, 0, false);
	mmap_read_unlock(mm);
	return err ?: harvest.count;
}
