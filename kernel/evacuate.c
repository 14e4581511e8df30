// SPDX-License-Identifier: GPL-2.0
/* evacuate.c - takes pages out of a checkpoint's address space, so that their cgroup is rid of them. */
#include <linux/delay.h>
#include <linux/highmem.h>
#include <linux/slab.h>

#include "account.h"
#include "checkpoint.h"
#include "compat/symbols.h"
#include "gfp.h"
#include "pages.h"

#define LOCK_ATTEMPTS 1000
#define LOCK_INTERVAL_US 500
/* Swap is worth a checkpoint once that has this part of what its process has. */
#define HOARD_DIVISOR 16

/* No cgroup pays for the copies, so all together stay within the machine's budget. */
static atomic_long_t total_bytes;

struct evacuation {
	struct rrctl_checkpoint *checkpoint;
	struct rrctl_checkpoint *successor;
	struct rrctl_window window;
	struct rrctl_window live;
};

/*
 * As truncation does, it goes without mmap_lock, whose holder may be waiting for this very relief.
 * A checkpoint's mappings are constant, and its page tables stay until it is freed.
 */
static void zap(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	unsigned long index = start;
	struct vm_area_struct *vma;

	if (start >= end)
		return;
	mt_for_each(&mm->mm_mt, vma, index, end - 1) {
		unsigned long from = max(start, vma->vm_start);

		rrctl_import(zap_page_range_single)(vma, from, min(end, vma->vm_end) - from, NULL);
	}
}

/* The copies of one process's checkpoints, newest first, stay within its budget. */
static struct page *copy_of(struct evacuation *evacuation, unsigned long addr, struct page *page)
{
	struct rrctl_checkpoint *checkpoint = evacuation->checkpoint;
	struct rrctl_checkpoint *successor = evacuation->successor;
	struct page *copy = successor ? xa_load(&successor->copies, addr >> PAGE_SHIFT) : NULL;

	if (copy && !memcmp(page_address(copy), page_address(page), PAGE_SIZE)) {
		get_page(copy);
		return copy;
	}
	if (checkpoint->evacuated_bytes + checkpoint->newer_bytes >= checkpoint->max_bytes ||
	    atomic_long_read(&total_bytes) >= rrctl_accounts_limit())
		return NULL;
	copy = alloc_page(RRCTL_GFP);
	if (copy) {
		copy_highpage(copy, page);
		checkpoint->evacuated_bytes += PAGE_SIZE;
		atomic_long_add(PAGE_SIZE, &total_bytes);
	}
	return copy;
}

static int copy_out(struct evacuation *evacuation, unsigned long addr)
{
	struct rrctl_checkpoint *checkpoint = evacuation->checkpoint;
	struct page *copy, *page = rrctl_pages_get(checkpoint->mm, addr);
	int err;

	if (IS_ERR(page))
		return PTR_ERR(page);
	copy = copy_of(evacuation, addr, page);
	put_page(page);
	if (!copy)
		return -ENOMEM;
	err = xa_insert(&checkpoint->copies, addr >> PAGE_SHIFT, copy, RRCTL_GFP);
	if (err)
		put_page(copy);
	return err;
}

/* A reader may hold the lock while it swaps a page in, and be waiting for this very relief. */
static bool try_lock_pages(struct rrctl_checkpoint *checkpoint)
{
	for (unsigned int i = 0; i < LOCK_ATTEMPTS; i++) {
		if (mutex_trylock(&checkpoint->pages_lock))
			return true;
		fsleep(LOCK_INTERVAL_US);
	}
	return false;
}

/* Returns how many pages it has moved. Those in swap cost the cgroup no memory. */
static long evacuate_window(struct evacuation *evacuation)
{
	struct rrctl_checkpoint *checkpoint = evacuation->checkpoint;
	unsigned long addr = evacuation->window.start, copied_from = addr;
	long moved = 0;
	int err = 0;

	if (!try_lock_pages(checkpoint))
		return -EBUSY;
	for (unsigned int i = 0; i < RRCTL_WINDOW_PAGES; i++, addr += PAGE_SIZE) {
		unsigned long id = evacuation->window.ids[i];

		if (!id)
			continue;
		if ((id & _PAGE_PRESENT) && id != evacuation->live.ids[i]) {
			err = copy_out(evacuation, addr);
			if (err)
				break;
			moved++;
		} else {
			zap(checkpoint->mm, copied_from, addr);
			copied_from = addr + PAGE_SIZE;
		}
	}
	zap(checkpoint->mm, copied_from, addr);
	mutex_unlock(&checkpoint->pages_lock);
	return err ?: moved;
}

/*
 * Replaces its pages by copies, other than those that @live maps. @successor is the next newer of
 * the same process. Either may be NULL. Returns how many it has moved, or an error if any are left.
 */
long rrctl_checkpoint_evacuate(struct rrctl_checkpoint *checkpoint,
			       struct rrctl_checkpoint *successor, struct mm_struct *live)
{
	struct evacuation *evacuation = kmalloc(sizeof(*evacuation), RRCTL_GFP);
	unsigned long addr = 0;
	long total = 0;

	if (!evacuation)
		return -ENOMEM;
	evacuation->checkpoint = checkpoint;
	evacuation->successor = successor;
	checkpoint->newer_bytes =
		successor ? successor->newer_bytes + successor->evacuated_bytes : 0;
	if (!rrctl_heritage_withhold(checkpoint))
		total = -EBUSY;
	while (total >= 0 &&
	       rrctl_pages_find_private(checkpoint->mm, addr, TASK_SIZE_MAX, &evacuation->window)) {
		long moved;

		addr = evacuation->window.start + RRCTL_WINDOW_SIZE;
		if (!live || !rrctl_pages_try_find_private(live, evacuation->window.start, addr,
							   &evacuation->live))
			memset(&evacuation->live, 0, sizeof(evacuation->live));
		moved = evacuate_window(evacuation);
		total = moved < 0 ? moved : total + moved;
		cond_resched();
	}
	rrctl_heritage_offer(checkpoint);
	kfree(evacuation);
	return total;
}

/* Whether it has many pages in swap that @live has not. To copy them would take the cgroup's memory. */
bool rrctl_checkpoint_hoards_swap(struct rrctl_checkpoint *checkpoint, struct mm_struct *live)
{
	struct evacuation *scan = kmalloc(sizeof(*scan), RRCTL_GFP);
	unsigned long addr = 0, own = 0;

	if (!scan)
		return false;
	while (rrctl_pages_find_private(checkpoint->mm, addr, TASK_SIZE_MAX, &scan->window)) {
		addr = scan->window.start + RRCTL_WINDOW_SIZE;
		if (!rrctl_pages_try_find_private(live, scan->window.start, addr, &scan->live))
			memset(&scan->live, 0, sizeof(scan->live));
		for (unsigned int i = 0; i < RRCTL_WINDOW_PAGES; i++) {
			unsigned long id = scan->window.ids[i];

			own += id && !(id & _PAGE_PRESENT) && id != scan->live.ids[i];
		}
		cond_resched();
	}
	kfree(scan);
	return own > get_mm_counter(live, MM_SWAPENTS) / HOARD_DIVISOR;
}

/* Its copies are being freed. */
void rrctl_checkpoint_uncharge_evacuated(struct rrctl_checkpoint *checkpoint)
{
	atomic_long_sub(checkpoint->evacuated_bytes, &total_bytes);
}

/* Gives up its anonymous memory, which makes it useless. Returns whether it had yet to. */
bool rrctl_checkpoint_lose(struct rrctl_checkpoint *checkpoint)
{
	bool was_lost = READ_ONCE(checkpoint->lost);

	/* A reader looks at this last. */
	smp_store_mb(checkpoint->lost, true);
	zap(checkpoint->mm, 0, TASK_SIZE_MAX);
	return !was_lost;
}
