/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_CHECKPOINT_H
#define RRCTL_CHECKPOINT_H

#include <linux/mm.h>
#include <linux/xarray.h>

#include "access.h"
#include "heritage.h"
#include "layout.h"

struct rrctl_account;
struct rrctl_context;
struct rrctl_process;

/*
 * A process at one moment. Its contents are constant, but pages may move from mm to copies. Those of
 * mm are all there only after rrctl_heritage_wait().
 */
struct rrctl_checkpoint {
	struct kref refs;
	u64 id;
	struct rrctl_identity identity;
	struct rrctl_layout layout;
	struct mm_struct *mm; /* its anonymous mappings, shared copy-on-write */
	struct xarray copies; /* the other pages that are its own, by page number */
	void *threads;	      /* as RRCTL_ITEM_THREADS has them */
	size_t threads_size;
	struct rrctl_context *context; /* NULL if there was no memory for it */
	size_t overhead_bytes;	       /* everything but pages and page tables */
	size_t max_bytes;	       /* of copies */
	struct rrctl_account *account; /* pays for both; the tree keeps it */
	struct mem_cgroup *cgroup;     /* which the pages of mm are charged to */
	struct mm_struct *origin;      /* grabbed, and perhaps long dead */

	struct mutex pages_lock; /* keeps pages from moving; outside mm's lock */
	bool lost;		 /* mm has been emptied for lack of memory */

	struct rrctl_heritage heritage;

	/* The relief's. */
	struct list_head in_machine;
	size_t evacuated_bytes;
	size_t newer_bytes; /* evacuated from its successors */
};

struct rrctl_checkpoint *rrctl_checkpoint_create_empty(struct mm_struct *origin);
struct rrctl_checkpoint *rrctl_checkpoint_create(struct rrctl_process *process, size_t max_bytes);
void rrctl_checkpoint_put(struct rrctl_checkpoint *checkpoint);

static inline struct rrctl_checkpoint *rrctl_checkpoint_get(struct rrctl_checkpoint *checkpoint)
{
	if (checkpoint)
		kref_get(&checkpoint->refs);
	return checkpoint;
}

/* Everything but pages. */
static inline size_t rrctl_checkpoint_overhead_bytes(const struct rrctl_checkpoint *checkpoint)
{
	return checkpoint->overhead_bytes + mm_pgtables_bytes(checkpoint->mm);
}

/* In copies.c. */
int rrctl_copies_add(struct rrctl_checkpoint *checkpoint, struct rrctl_checkpoint *previous,
		     unsigned long addr, const void *contents);
void rrctl_copies_deinit(struct rrctl_checkpoint *checkpoint);
size_t rrctl_copies_bytes_not_in(struct rrctl_checkpoint *checkpoint,
				 struct rrctl_checkpoint *other);

/* In evacuate.c. */
long rrctl_checkpoint_evacuate(struct rrctl_checkpoint *checkpoint,
			       struct rrctl_checkpoint *successor, struct mm_struct *live);
void rrctl_checkpoint_uncharge_evacuated(struct rrctl_checkpoint *checkpoint);
bool rrctl_checkpoint_hoards_swap(struct rrctl_checkpoint *checkpoint, struct mm_struct *live);
bool rrctl_checkpoint_lose(struct rrctl_checkpoint *checkpoint);

/* In compare.c. */
size_t rrctl_checkpoint_bytes_not_in(struct rrctl_checkpoint *checkpoint,
				     struct rrctl_checkpoint *other);
int rrctl_checkpoint_read_pages(struct rrctl_checkpoint *checkpoint, struct rrctl_checkpoint *base,
				struct rrctl_pages *request);

#endif /* RRCTL_CHECKPOINT_H */
