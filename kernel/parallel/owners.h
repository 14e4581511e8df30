/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_PARALLEL_OWNERS_H
#define RRCTL_PARALLEL_OWNERS_H

#include <linux/pgtable.h>
#include <linux/rrctl.h>
#include <linux/xarray.h>

#include "parallel/keys.h"

/* Who holds a page, and what has been learnt about it. All zero for one that nobody has touched. */
struct rrctl_owner {
	u8 key;
	u8 last;	 /* the home of the thread that took it last */
	u8 roams : 1;	 /* it is lent for one segment at a time */
	u8 by_read : 1;	 /* its holder took it for a read */
	u8 starts : 1;	 /* a sweep has begun here, so others end before it */
	u8 guessed : 1;	 /* it came with another, and may never have been touched */
	u8 coolings : 2; /* how often it has been hot in vain */
	u8 strikes : 4;	 /* disputes since it last was hot; or if it is, reads in a row */
	u8 repeats : 4;	 /* how often in a row that thread has */
};

/*
 * The table of one address space, in chunks that each cover one page table. It changes under the token
 * and the mmap lock for reading. A page's key stays while a segment has the right to it, so that
 * segment needs only the mmap lock to look. Chunks are freed under that lock for writing.
 */
struct rrctl_owners {
	struct xarray chunks;
};

void rrctl_owners_init(struct rrctl_owners *owners);
void rrctl_owners_deinit(struct rrctl_owners *owners);

struct rrctl_owner *rrctl_owners_find(struct rrctl_owners *owners, unsigned long addr);
struct rrctl_owner *rrctl_owners_get(struct rrctl_owners *owners, unsigned long addr);
struct rrctl_owner *rrctl_owners_next(struct rrctl_owners *owners, unsigned long *addr,
				      unsigned long end);
void rrctl_owners_forget(struct rrctl_owners *owners, unsigned long start, unsigned long end);

/* Passes over whole chunks that do not exist. */
#define rrctl_for_each_owner(owner, addr, owners, start, end)                     \
	for ((addr) = (start)&PAGE_MASK, (owner) = NULL;                          \
	     ((owner) = (owner) && pte_index(addr) && (addr) < (end) ?            \
				(owner) + 1 :                                     \
				rrctl_owners_next(owners, &(addr), end)) != NULL; \
	     (addr) += PAGE_SIZE)

/* The keys whose segments stand in the way of an access. */
static inline unsigned long rrctl_owner_rivals(const struct rrctl_owner *owner, bool writes)
{
	if (owner->key == RRCTL_KEY_SHARED)
		return writes ? RRCTL_ALL_KEYS : 0;
	return BIT(owner->key);
}

#endif /* RRCTL_PARALLEL_OWNERS_H */
