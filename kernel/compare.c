// SPDX-License-Identifier: GPL-2.0
/*
 * compare.c - finds the pages of a checkpoint that another one does not share.
 * A page that two checkpoints map cannot have been written between them, so none has to be read.
 */
#include <linux/highmem.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "checkpoint.h"
#include "gfp.h"
#include "pages.h"

struct comparison {
	struct rrctl_window window;
	struct rrctl_window other;
	DECLARE_BITMAP(present, RRCTL_WINDOW_PAGES);
	DECLARE_BITMAP(same, RRCTL_WINDOW_PAGES);
};

/* Fills in the first window with a page in [@start, @end), both multiples of its size. */
static bool fill_window(struct rrctl_checkpoint *checkpoint, unsigned long start, unsigned long end,
			struct rrctl_window *window)
{
	unsigned long index = start >> PAGE_SHIFT, first;
	bool has_copy = xa_find(&checkpoint->copies, &index, (end >> PAGE_SHIFT) - 1, XA_PRESENT);
	struct page *page;

	if (has_copy)
		end = ALIGN_DOWN(index << PAGE_SHIFT, RRCTL_WINDOW_SIZE) + RRCTL_WINDOW_SIZE;
	if (!rrctl_pages_find_private(checkpoint->mm, start, end, window)) {
		if (!has_copy)
			return false;
		window->start = end - RRCTL_WINDOW_SIZE;
		memset(window->ids, 0, sizeof(window->ids));
	}

	first = window->start >> PAGE_SHIFT;
	xa_for_each_range(&checkpoint->copies, index, page, first, first + RRCTL_WINDOW_PAGES - 1)
		window->ids[index - first] = rrctl_pages_id(page_to_pfn(page));
	return true;
}

static bool find_window(struct rrctl_checkpoint *checkpoint, unsigned long start, unsigned long end,
			struct rrctl_window *window)
{
	bool found;

	rrctl_heritage_wait(checkpoint);
	mutex_lock(&checkpoint->pages_lock);
	found = fill_window(checkpoint, start, end, window);
	mutex_unlock(&checkpoint->pages_lock);
	return found;
}

static void keep_same_as(struct comparison *comparison, struct rrctl_checkpoint *checkpoint)
{
	unsigned long start = comparison->window.start;
	unsigned int i;

	if (!checkpoint ||
	    !find_window(checkpoint, start, start + RRCTL_WINDOW_SIZE, &comparison->other)) {
		bitmap_zero(comparison->same, RRCTL_WINDOW_PAGES);
		return;
	}
	for_each_set_bit(i, comparison->same, RRCTL_WINDOW_PAGES) {
		if (comparison->window.ids[i] != comparison->other.ids[i])
			__clear_bit(i, comparison->same);
	}
}

static bool compare_next(struct comparison *comparison, struct rrctl_checkpoint *checkpoint,
			 struct rrctl_checkpoint *other, unsigned long start)
{
	unsigned long end = ALIGN(TASK_SIZE_MAX, RRCTL_WINDOW_SIZE);

	if (start >= end || !find_window(checkpoint, start, end, &comparison->window))
		return false;
	for (unsigned int i = 0; i < RRCTL_WINDOW_PAGES; i++)
		__assign_bit(i, comparison->present, comparison->window.ids[i]);
	bitmap_copy(comparison->same, comparison->present, RRCTL_WINDOW_PAGES);
	keep_same_as(comparison, other);
	return true;
}

/* With its overhead. @other may be NULL. */
size_t rrctl_checkpoint_bytes_not_in(struct rrctl_checkpoint *checkpoint,
				     struct rrctl_checkpoint *other)
{
	struct comparison *comparison = kmalloc(sizeof(*comparison), RRCTL_GFP);
	unsigned long start = 0;
	size_t pages = 0;

	rrctl_heritage_wait(checkpoint);
	if (!comparison)
		return rrctl_checkpoint_overhead_bytes(checkpoint) +
		       (get_mm_rss(checkpoint->mm) << PAGE_SHIFT);
	while (compare_next(comparison, checkpoint, other, start)) {
		pages += bitmap_weight(comparison->present, RRCTL_WINDOW_PAGES) -
			 bitmap_weight(comparison->same, RRCTL_WINDOW_PAGES);
		start = comparison->window.start + RRCTL_WINDOW_SIZE;
		cond_resched();
	}
	kfree(comparison);
	return rrctl_checkpoint_overhead_bytes(checkpoint) + (pages << PAGE_SHIFT);
}

static int read_page(struct rrctl_checkpoint *checkpoint, unsigned long addr, void __user *buffer)
{
	struct page *page;
	void *contents;
	int err;

	mutex_lock(&checkpoint->pages_lock);
	page = xa_load(&checkpoint->copies, addr >> PAGE_SHIFT);
	if (page)
		get_page(page);
	else
		page = rrctl_pages_get(checkpoint->mm, addr);
	mutex_unlock(&checkpoint->pages_lock);
	/* A guard or poison marker has no contents. */
	if (page == ERR_PTR(-EFAULT))
		return clear_user(buffer, PAGE_SIZE) ? -EFAULT : 0;
	if (IS_ERR(page))
		return PTR_ERR(page);

	contents = kmap_local_page(page);
	err = copy_to_user(buffer, contents, PAGE_SIZE) ? -EFAULT : 0;
	kunmap_local(contents);
	put_page(page);
	return err;
}

/* Serves RRCTL_IOC_PAGES. @base may be NULL. */
int rrctl_checkpoint_read_pages(struct rrctl_checkpoint *checkpoint, struct rrctl_checkpoint *base,
				struct rrctl_pages *request)
{
	struct comparison *comparison = kmalloc(sizeof(*comparison), GFP_KERNEL_ACCOUNT);
	void __user *buffer = u64_to_user_ptr(request->buffer);
	bool chosen = request->flags & RRCTL_PAGES_CHOSEN;
	DECLARE_BITMAP(wanted, RRCTL_WINDOW_PAGES);
	unsigned int i, copied = 0;
	int ret = 0;

	if (!comparison)
		return -ENOMEM;
	if (!compare_next(comparison, checkpoint, base, request->addr))
		goto out;
	/* Ours may have been swapped or migrated between the two looks, and its id reused. */
	keep_same_as(comparison, checkpoint);

	if (chosen) {
		bitmap_from_arr64(wanted, request->present, RRCTL_WINDOW_PAGES);
		bitmap_and(wanted, wanted, comparison->present, RRCTL_WINDOW_PAGES);
	} else {
		bitmap_andnot(wanted, comparison->present, comparison->same, RRCTL_WINDOW_PAGES);
	}
	request->addr = comparison->window.start;
	bitmap_to_arr64(request->present, comparison->present, RRCTL_WINDOW_PAGES);
	bitmap_to_arr64(request->same, comparison->same, RRCTL_WINDOW_PAGES);
	for_each_set_bit(i, wanted, RRCTL_WINDOW_PAGES) {
		ret = read_page(checkpoint, request->addr + i * PAGE_SIZE,
				buffer + (chosen ? i : copied++) * PAGE_SIZE);
		if (ret)
			goto out;
	}
	ret = 1;
out:
	kfree(comparison);
	/* Pairs with rrctl_checkpoint_lose(). */
	smp_rmb();
	return READ_ONCE(checkpoint->lost) ? -ESTALE : ret;
}
