// SPDX-License-Identifier: GPL-2.0
/* owners.c - the table of who holds each page. It takes half as much memory as the page tables. */
#include "parallel/owners.h"

#include <linux/sched.h>
#include <linux/slab.h>

#include "gfp.h"

void rrctl_owners_init(struct rrctl_owners *owners)
{
	xa_init(&owners->chunks);
}

/* It is empty afterwards, and may be used again. */
void rrctl_owners_deinit(struct rrctl_owners *owners)
{
	struct rrctl_owner *chunk;
	unsigned long index;

	xa_for_each(&owners->chunks, index, chunk)
		kfree(chunk);
	xa_destroy(&owners->chunks);
}

/* Its neighbours in the same page table are beside it. Returns NULL if none has been touched. */
struct rrctl_owner *rrctl_owners_find(struct rrctl_owners *owners, unsigned long addr)
{
	struct rrctl_owner *chunk = xa_load(&owners->chunks, addr >> PMD_SHIFT);

	return chunk ? &chunk[pte_index(addr)] : NULL;
}

/* Likewise, but returns NULL only without memory. */
struct rrctl_owner *rrctl_owners_get(struct rrctl_owners *owners, unsigned long addr)
{
	struct rrctl_owner *chunk = rrctl_owners_find(owners, addr);

	if (chunk)
		return chunk;
	chunk = kcalloc(PTRS_PER_PTE, sizeof(*chunk), RRCTL_GFP);
	if (chunk && !xa_insert(&owners->chunks, addr >> PMD_SHIFT, chunk, RRCTL_GFP))
		return &chunk[pte_index(addr)];
	kfree(chunk);
	return NULL;
}

/* Moves @addr on to the first page before @end that has an entry. */
struct rrctl_owner *rrctl_owners_next(struct rrctl_owners *owners, unsigned long *addr,
				      unsigned long end)
{
	unsigned long index = *addr >> PMD_SHIFT;
	struct rrctl_owner *chunk;

	if (*addr >= end)
		return NULL;
	chunk = xa_find(&owners->chunks, &index, (end - 1) >> PMD_SHIFT, XA_PRESENT);
	*addr = max(*addr, index << PMD_SHIFT);
	return chunk ? &chunk[pte_index(*addr)] : NULL;
}

/* Frees the chunks that have nothing left, so the caller holds the mmap lock for writing. */
void rrctl_owners_forget(struct rrctl_owners *owners, unsigned long start, unsigned long end)
{
	struct rrctl_owner *owner;

	for (; (owner = rrctl_owners_next(owners, &start, end)); start = pmd_addr_end(start, end)) {
		struct rrctl_owner *chunk = owner - pte_index(start);

		memset(owner, 0, PFN_DOWN(pmd_addr_end(start, end) - start) * sizeof(*owner));
		if (!memchr_inv(chunk, 0, PTRS_PER_PTE * sizeof(*chunk)))
			kfree(xa_erase(&owners->chunks, start >> PMD_SHIFT));
		cond_resched();
	}
}
