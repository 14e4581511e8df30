// SPDX-License-Identifier: GPL-2.0
/*
 * copies.c - the pages that a checkpoint copies as it is taken, and who pays for them.
 *
 * No cgroup does, so the recording's account is charged for as long as any checkpoint has the page.
 * The checkpoints of several processes may share one; its private word counts them.
 */
#include "account.h"
#include "checkpoint.h"
#include "gfp.h"

/* Those without it have been evacuated, within a budget of their own. */
#define CHARGED XA_MARK_0

static atomic_long_t *holders(struct page *page)
{
	return (atomic_long_t *)&page->private;
}

static void uncharge(struct rrctl_checkpoint *checkpoint, struct page *page)
{
	if (atomic_long_dec_and_test(holders(page)))
		rrctl_account_add(checkpoint->account, -PAGE_SIZE);
}

/* Returns a reference to a page with those @contents, which is charged for. */
static struct page *get_copy(struct rrctl_checkpoint *checkpoint, struct rrctl_checkpoint *previous,
			     unsigned long index, const void *contents)
{
	struct page *page = previous ? xa_load(&previous->copies, index) : NULL;

	if (page && !memcmp(page_address(page), contents, PAGE_SIZE) &&
	    atomic_long_inc_not_zero(holders(page))) {
		get_page(page);
		return page;
	}
	if (!rrctl_account_try_add(checkpoint->account, PAGE_SIZE))
		return ERR_PTR(-EDQUOT);
	page = alloc_page(RRCTL_GFP);
	if (!page) {
		rrctl_account_add(checkpoint->account, -PAGE_SIZE);
		return ERR_PTR(-ENOMEM);
	}
	atomic_long_set(holders(page), 1);
	memcpy(page_address(page), contents, PAGE_SIZE);
	return page;
}

/* @previous may be NULL. Fails with EDQUOT past the account's budget. */
int rrctl_copies_add(struct rrctl_checkpoint *checkpoint, struct rrctl_checkpoint *previous,
		     unsigned long addr, const void *contents)
{
	unsigned long index = addr >> PAGE_SHIFT;
	struct page *page = get_copy(checkpoint, previous, index, contents);
	int err;

	if (IS_ERR(page))
		return PTR_ERR(page);
	err = xa_insert(&checkpoint->copies, index, page, RRCTL_GFP);
	if (err) {
		uncharge(checkpoint, page);
		put_page(page);
		return err;
	}
	xa_set_mark(&checkpoint->copies, index, CHARGED);
	return 0;
}

void rrctl_copies_deinit(struct rrctl_checkpoint *checkpoint)
{
	unsigned long index;
	struct page *page;

	xa_for_each_marked(&checkpoint->copies, index, page, CHARGED)
		uncharge(checkpoint, page);
	xa_for_each(&checkpoint->copies, index, page)
		put_page(page);
	xa_destroy(&checkpoint->copies);
}

/* The part of rrctl_checkpoint_bytes_not_in() that is charged for already. @other may be NULL. */
size_t rrctl_copies_bytes_not_in(struct rrctl_checkpoint *checkpoint,
				 struct rrctl_checkpoint *other)
{
	unsigned long index;
	struct page *page;
	size_t bytes = 0;

	xa_for_each_marked(&checkpoint->copies, index, page, CHARGED) {
		if (!other || xa_load(&other->copies, index) != page)
			bytes += PAGE_SIZE;
		cond_resched();
	}
	return bytes;
}
