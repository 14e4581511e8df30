// SPDX-License-Identifier: GPL-2.0
/*
 * heritage.c - takes the copying of page tables out of a checkpoint's pause.
 *
 * A page that the process still shares with an earlier checkpoint, the base, is write-protected
 * already and cannot change. So the pause only notes the ranges of such pages, and a worker copies
 * their entries from the base while the process runs on. Until then the new checkpoint, the heir,
 * must not be read, and the base must keep its pages where they are.
 */
#include "heritage.h"

#include <linux/wait_bit.h>

#include "cgroup.h"
#include "checkpoint.h"
#include "compat/mm.h"
#include "gfp.h"
#include "pages.h"
#include "tree.h"
#include "unchanged.h"

/* Past this backlog, a process copies its own page tables, which slows it to the workers' pace. */
#define HEIRS_MAX 4
/* During an errand the process's CPU looks idle, and a worker that began then would be put there. */
#define ERRAND_DELAY (HZ / 50)
#define WITHHOLD_PATIENCE (10 * HZ)

static DEFINE_SPINLOCK(heritage_lock); /* a leaf */
/* Workers of the other queues wait for these. */
static struct workqueue_struct *workqueue;
static atomic_t pending;

int __init rrctl_heritages_init(void)
{
	workqueue = alloc_workqueue("rrctl-heritage", WQ_UNBOUND, 0);
	return workqueue ? 0 : -ENOMEM;
}

void rrctl_heritages_deinit(void)
{
	/* The queue does not know of work that is still delayed. */
	wait_var_event(&pending, !atomic_read(&pending));
	destroy_workqueue(workqueue);
}

/* Chooses a base: @previous, which may be NULL, or the one that it is still waiting for. */
void rrctl_heritage_begin(struct rrctl_checkpoint *heir, struct rrctl_checkpoint *previous)
{
	struct rrctl_checkpoint *base;

	if (!previous)
		return;
	spin_lock(&heritage_lock);
	base = previous->heritage.base ?: previous;
	if (base->heritage.heirs < HEIRS_MAX && !base->heritage.withheld &&
	    !READ_ONCE(base->lost)) {
		base->heritage.heirs++;
		heir->heritage.base = rrctl_checkpoint_get(base);
	}
	spin_unlock(&heritage_lock);
}

static void leave_base(struct rrctl_checkpoint *heir)
{
	struct rrctl_checkpoint *base = heir->heritage.base;

	xa_destroy(&heir->heritage.ranges);
	spin_lock(&heritage_lock);
	heir->heritage.base = NULL;
	base->heritage.heirs--;
	spin_unlock(&heritage_lock);
	smp_mb(); /* as wake_up_var() requires */
	wake_up_var(&heir->heritage);
	wake_up_var(&base->heritage);
	rrctl_checkpoint_put(base);
}

struct division {
	struct xarray *ranges;
	struct vm_area_struct *vma;
	struct vm_area_struct *original;
	unsigned long done; /* all below has been shared or put off */
};

static int put_off(void *context, unsigned long start, unsigned long end)
{
	struct division *division = context;
	unsigned long done = division->done;

	/* Without memory for the note, the range goes with the next one that is shared. */
	if (xa_insert(division->ranges, PFN_DOWN(start), xa_mk_value(PFN_DOWN(end)), RRCTL_GFP))
		return 0;
	division->done = end;
	return rrctl_pages_share_range(division->vma, division->original, done, start);
}

/* Gives @vma, which mirrors @original, the pages of that: now, or later from the base. */
int rrctl_heritage_share(struct rrctl_checkpoint *heir, struct vm_area_struct *vma,
			 struct vm_area_struct *original)
{
	struct division division = { &heir->heritage.ranges, vma, original, vma->vm_start };
	struct rrctl_checkpoint *base = heir->heritage.base;
	unsigned long index = vma->vm_start;
	struct vm_area_struct *old;
	int err = 0;

	/* The base's mappings are constant, so this need not wait for another heir's worker. */
	while (base && !err && (old = mt_find(&base->mm->mm_mt, &index, vma->vm_end - 1))) {
		if (rrctl_pages_are_compatible(old, original))
			err = rrctl_unchanged_visit(original, old, put_off, &division);
	}
	return err ?: rrctl_pages_share_range(vma, original, division.done, vma->vm_end);
}

static int take_ranges(struct rrctl_checkpoint *heir, struct mm_struct *source)
{
	unsigned long first;
	int err = 0;
	void *end;

	mmap_write_lock(source);
	mmap_write_lock_nested(heir->mm, SINGLE_DEPTH_NESTING);
	xa_for_each(&heir->heritage.ranges, first, end) {
		unsigned long start = PFN_PHYS(first);

		err = rrctl_pages_share_range(vma_lookup(heir->mm, start),
					      vma_lookup(source, start), start,
					      PFN_PHYS(xa_to_value(end)));
		if (err)
			break;
	}
	mmap_write_unlock(heir->mm);
	mmap_write_unlock(source);
	return err;
}

static void inherit(struct work_struct *work)
{
	struct rrctl_checkpoint *heir =
		container_of(work, struct rrctl_checkpoint, heritage.work.work);
	struct mem_cgroup *active = set_active_memcg(rrctl_cgroup_root(heir->cgroup));
	struct rrctl_checkpoint *base = heir->heritage.base;
	struct rrctl_tree *tree = heir->heritage.tree;
	int err = take_ranges(heir, base->mm);

	set_active_memcg(active);
	/* Pairs with rrctl_checkpoint_lose(), which may have emptied either of them meanwhile. */
	smp_mb();
	if (err || READ_ONCE(base->lost) || READ_ONCE(heir->lost))
		rrctl_checkpoint_lose(heir);
	leave_base(heir);
	rrctl_checkpoint_put(heir);
	rrctl_tree_put(tree);
	if (atomic_dec_and_test(&pending))
		wake_up_var(&pending);
}

void rrctl_heritage_init(struct rrctl_heritage *heritage)
{
	INIT_DELAYED_WORK(&heritage->work, inherit);
	xa_init(&heritage->ranges);
}

/* The heir has all its mappings. Its files are those of @tree. */
void rrctl_heritage_end(struct rrctl_checkpoint *heir, struct rrctl_tree *tree)
{
	if (!heir->heritage.base)
		return;
	if (xa_empty(&heir->heritage.ranges)) {
		leave_base(heir);
		return;
	}
	atomic_inc(&pending);
	kref_get(&tree->refs);
	heir->heritage.tree = tree;
	rrctl_checkpoint_get(heir);
	queue_delayed_work(workqueue, &heir->heritage.work,
			   current->flags & PF_KTHREAD ? ERRAND_DELAY : 0);
}

static bool is_settled(struct rrctl_heritage *heritage, bool with_heirs)
{
	bool settled;

	spin_lock(&heritage_lock);
	settled = !heritage->base && !(with_heirs && heritage->heirs);
	spin_unlock(&heritage_lock);
	return settled;
}

/* Until it has all of its pages, or is lost. */
void rrctl_heritage_wait(struct rrctl_checkpoint *checkpoint)
{
	wait_var_event(&checkpoint->heritage, is_settled(&checkpoint->heritage, false));
}

static void set_withheld(struct rrctl_heritage *heritage, bool withheld)
{
	spin_lock(&heritage_lock);
	heritage->withheld = withheld;
	spin_unlock(&heritage_lock);
}

/*
 * Returns whether its pages may move, until rrctl_heritage_offer(), which has to follow either way.
 * It gives up in the end, since a worker may be waiting for memory that the caller is to free.
 */
bool rrctl_heritage_withhold(struct rrctl_checkpoint *checkpoint)
{
	struct rrctl_heritage *heritage = &checkpoint->heritage;

	set_withheld(heritage, true);
	return wait_var_event_timeout(heritage, is_settled(heritage, true), WITHHOLD_PATIENCE);
}

void rrctl_heritage_offer(struct rrctl_checkpoint *checkpoint)
{
	set_withheld(&checkpoint->heritage, false);
}
