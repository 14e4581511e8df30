// SPDX-License-Identifier: GPL-2.0
/* view.c - keeps track of who maps what shared. All of it runs under the sharing's lock. */
#include "view.h"

#include <linux/file.h>
#include <linux/slab.h>

#include "gfp.h"
#include "layout.h"
#include "process.h"
#include "signal.h"
#include "syscall/scratch.h"

struct rrctl_shared *rrctl_shared_find(struct rrctl_sharing *sharing, const struct inode *inode)
{
	struct rrctl_shared *object;

	lockdep_assert_held(&sharing->lock);
	hash_for_each_possible(sharing->objects, object, node, (unsigned long)inode) {
		if (object->inode == inode)
			break;
	}
	return object;
}

static struct rrctl_shared *shared_get(struct rrctl_sharing *sharing, struct file *file)
{
	struct rrctl_shared *object = rrctl_shared_find(sharing, file->f_mapping->host);

	if (object)
		return object;
	object = kmalloc(sizeof(*object), RRCTL_GFP);
	if (!object)
		return NULL;
	object->inode = file->f_mapping->host;
	object->path = file->f_path;
	path_get(&object->path);
	INIT_LIST_HEAD(&object->views);
	xa_init(&object->shadows);
	hash_add(sharing->objects, &object->node, (unsigned long)object->inode);
	return object;
}

static void shared_put(struct rrctl_sharing *sharing, struct rrctl_shared *object)
{
	if (!list_empty(&object->views))
		return;
	hash_del(&object->node);
	rrctl_shared_drop_shadows(sharing, object, 0, ULONG_MAX);
	path_put(&object->path);
	kfree(object);
}

void rrctl_shared_drop_shadows(struct rrctl_sharing *sharing, struct rrctl_shared *object,
			       pgoff_t first, pgoff_t end)
{
	unsigned long index;
	void *shadow;

	xa_for_each_range(&object->shadows, index, shadow, first, end - 1) {
		xa_erase(&object->shadows, index);
		free_page((unsigned long)shadow);
		sharing->nr_shadows--;
	}
}

/* Says that the pages in this range may have been written. Works in any context. */
void rrctl_view_lose(struct rrctl_view *view, unsigned long start, unsigned long end)
{
	unsigned long first = (max(start, view->start) - view->start) >> view->lost_shift;
	unsigned long last = (min(end, view->end) - 1 - view->start) >> view->lost_shift;

	for (; first <= last; first++)
		set_bit(first, view->lost);
}

/* The process publishes what it has written before it unmaps anything itself. */
static bool invalidate(struct mmu_interval_notifier *notifier,
		       const struct mmu_notifier_range *range, unsigned long sequence)
{
	if (range->event == MMU_NOTIFY_CLEAR || range->event == MMU_NOTIFY_PROTECTION_PAGE)
		rrctl_view_lose(container_of(notifier, struct rrctl_view, notifier), range->start,
				range->end);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = {
	.invalidate = invalidate,
};

static struct vm_area_struct *find_shared(unsigned long start, unsigned long end)
{
	VMA_ITERATOR(iterator, current->mm, start);
	struct vm_area_struct *vma;

	if (start >= end)
		return NULL;
	for_each_vma_range(iterator, vma, end) {
		if (rrctl_layout_is_shared(vma) && !rrctl_scratch_owns(vma))
			return vma;
	}
	return NULL;
}

/* Whether the current process maps anything shared in this range. It needs no lock. */
bool rrctl_views_are_needed(unsigned long start, unsigned long end)
{
	bool found;

	mmap_read_lock(current->mm);
	found = find_shared(start, end);
	mmap_read_unlock(current->mm);
	return found;
}

/* Describes the first shared mapping in the range, and returns its file; or else NULL. */
static struct file *describe_next(struct rrctl_view *view, unsigned long start, unsigned long end)
{
	struct vm_area_struct *vma;
	struct file *file = NULL;

	mmap_read_lock(current->mm);
	vma = find_shared(start, end);
	if (vma) {
		view->start = max(start, vma->vm_start);
		view->end = min(end, vma->vm_end);
		view->first = vma->vm_pgoff + ((view->start - vma->vm_start) >> PAGE_SHIFT);
		view->is_writable = vma->vm_flags & VM_SHARED;
		file = get_file(vma->vm_file);
	}
	mmap_read_unlock(current->mm);
	return file;
}

/* The first notifier of an address space is refused while any signal is pending. */
static int watch(struct rrctl_view *view)
{
	bool was_hidden = false;
	int err;

	for (;;) {
		err = mmu_interval_notifier_insert(&view->notifier, current->mm, view->start,
						   view->end - view->start, &notifier_ops);
		if (err != -EINTR || !rrctl_signal_hide())
			break;
		was_hidden = true;
	}
	if (was_hidden)
		rrctl_signal_reveal();
	return err;
}

static int view_init(struct rrctl_view *view, struct rrctl_process *process, struct file *file)
{
	struct rrctl_sharing *sharing = &process->tree->sharing;
	unsigned long size = view->end - view->start;
	int err;

	view->process = process;
	view->lost_shift = max_t(int, order_base_2(size) - ilog2(RRCTL_LOST_BITS), PAGE_SHIFT);
	xa_init(&view->written);
	xa_init(&view->news);
	view->object = shared_get(sharing, file);
	if (!view->object)
		return -ENOMEM;
	err = watch(view);
	if (err) {
		shared_put(sharing, view->object);
		return err;
	}
	list_add(&view->in_object, &view->object->views);
	list_add(&view->in_process, &process->sharer.views);
	return 0;
}

/* For each shared mapping of the current process in a range that has no views. */
int rrctl_views_create(struct rrctl_process *process, unsigned long start, unsigned long end)
{
	for (;;) {
		struct rrctl_view *view = kzalloc(sizeof(*view), RRCTL_GFP);
		struct file *file = view ? describe_next(view, start, end) : NULL;
		int err = view ? 0 : -ENOMEM;

		if (file) {
			err = view_init(view, process, file);
			fput(file);
		}
		if (err || !file) {
			kfree(view);
			return err;
		}
		start = view->end;
	}
}

void rrctl_view_destroy(struct rrctl_view *view)
{
	mmu_interval_notifier_remove(&view->notifier);
	list_del(&view->in_process);
	list_del(&view->in_object);
	shared_put(&view->process->tree->sharing, view->object);
	xa_destroy(&view->written);
	xa_destroy(&view->news);
	kfree(view);
}
