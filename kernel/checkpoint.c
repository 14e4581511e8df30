// SPDX-License-Identifier: GPL-2.0
/*
 * checkpoint.c - takes a checkpoint of the current process, whose token the caller holds.
 *
 * Anonymous memory is shared copy-on-write with an address space that no task uses. That space
 * maps no files, so it pins no locks or seals, and truncation cannot reach into it. The few
 * private pages of file mappings, and all of shared ones, are copied instead, unless the previous
 * checkpoint already has the same bytes.
 */
#include "checkpoint.h"

#include <linux/slab.h>

#include "account.h"
#include "cgroup.h"
#include "compat/mm.h"
#include "compat/symbols.h"
#include "descriptors.h"
#include "gfp.h"
#include "pages.h"
#include "relief.h"
#include "rollback/context.h"
#include "rollback/space.h"
#include "thread.h"

static int share_anonymous(struct rrctl_checkpoint *checkpoint)
{
	VMA_ITERATOR(iterator, current->mm, 0);
	struct mm_struct *mm = checkpoint->mm;
	struct vm_area_struct *vma, *mirror;
	int err = 0;

	mmap_assert_write_locked(current->mm);
	mmap_write_lock_nested(mm, SINGLE_DEPTH_NESTING);
	for_each_vma(iterator, vma) {
		if (!rrctl_pages_can_share(vma))
			continue;
		mirror = rrctl_pages_add_mirror(mm, vma, vma->vm_start);
		err = mirror ? rrctl_heritage_share(checkpoint, mirror, vma) : -ENOMEM;
		if (err)
			break;
	}
	mmap_write_unlock(mm);
	/* The process's pages have just been write-protected. */
	rrctl_import(flush_tlb_mm_range)(current->mm, 0, -1UL, 0, true);
	return err;
}

static int take_address_space(struct rrctl_checkpoint *checkpoint, bool share)
{
	int err;

	if (mmap_write_lock_killable(current->mm))
		return -EINTR;
	err = rrctl_layout_scan(&checkpoint->layout, 0, TASK_SIZE_MAX);
	if (!err && share)
		err = share_anonymous(checkpoint);
	mmap_write_unlock(current->mm);
	return err;
}

/* Its page tables count against the ring's budget, and not against the process's cgroup. */
static int take_uncharged(struct rrctl_checkpoint *checkpoint, bool share)
{
	struct mem_cgroup *active = set_active_memcg(rrctl_cgroup_root(checkpoint->cgroup));
	int err = take_address_space(checkpoint, share);

	set_active_memcg(active);
	return err;
}

struct copier {
	struct rrctl_checkpoint *checkpoint;
	struct rrctl_checkpoint *previous;
	size_t pages_left;
};

static int copy_one_page(void *context, unsigned long addr, const void *contents)
{
	struct copier *copier = context;

	if (!copier->pages_left--)
		return -ENOMEM;
	return rrctl_copies_add(copier->checkpoint, copier->previous, addr, contents);
}

/* What exec has left is all that says where a program's arguments are. */
static bool keeps_data(const struct rrctl_process *process)
{
	return !process->tree->options.no_data ||
	       (!(current->flags & PF_KTHREAD) && READ_ONCE(process->nr_threads) == 1 &&
		current_pt_regs()->sp == current->mm->start_stack && !current->thread.fsbase);
}

/* The vDSO, and what the dynamic linker has relocated. */
static bool is_no_data(const struct rrctl_area *area)
{
	return (area->mapping.flags & RRCTL_MAP_VDSO) ||
	       (area->backing == RRCTL_BACKING_FILE && !(area->vm_flags & VM_WRITE));
}

static int take_copies(struct rrctl_checkpoint *checkpoint, struct rrctl_checkpoint *previous,
		       bool shared, bool with_data, size_t max_bytes)
{
	struct copier copier = { checkpoint, previous, max_bytes >> PAGE_SHIFT };
	int err = 0;

	for (size_t i = 0; i < checkpoint->layout.count && !err; i++) {
		const struct rrctl_area *area = &checkpoint->layout.areas[i];

		if (with_data ? area->backing != RRCTL_BACKING_ANON || !shared : is_no_data(area))
			err = rrctl_area_visit_pages(area, max_bytes, copy_one_page, &copier);
	}
	return err;
}

/* Threads come and change their size only under the token. Only killed ones can go meanwhile. */
static int take_threads(struct rrctl_checkpoint *checkpoint, struct rrctl_process *process)
{
	struct rrctl_thread *thread;
	size_t size = 0;
	void *next;

	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling)
		size += sizeof(struct rrctl_thread_state) + rrctl_cpu_xsave_size(thread->task);
	spin_unlock(&process->threads_lock);

	checkpoint->threads = kvmalloc(size, RRCTL_GFP);
	if (!checkpoint->threads)
		return -ENOMEM;
	if (!(current->flags & PF_KTHREAD))
		rrctl_cpu_save_extended();

	next = checkpoint->threads;
	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling) {
		size_t used = rrctl_cpu_get_state(thread, next, checkpoint->threads + size - next);

		if (!used)
			break;
		next += used;
	}
	spin_unlock(&process->threads_lock);
	checkpoint->threads_size = next - checkpoint->threads;
	return checkpoint->threads_size == size ? 0 : -EINTR;
}

/* It has an address space without mappings. Returns NULL without memory. */
struct rrctl_checkpoint *rrctl_checkpoint_create_empty(struct mm_struct *origin)
{
	struct rrctl_checkpoint *checkpoint = kzalloc(sizeof(*checkpoint), RRCTL_GFP);
	struct mem_cgroup *active;

	if (!checkpoint)
		return NULL;
	kref_init(&checkpoint->refs);
	checkpoint->cgroup = get_mem_cgroup_from_mm(origin);
	checkpoint->origin = origin;
	mmgrab(origin);
	mutex_init(&checkpoint->pages_lock);
	INIT_LIST_HEAD(&checkpoint->in_machine);
	xa_init(&checkpoint->copies);
	rrctl_heritage_init(&checkpoint->heritage);

	active = set_active_memcg(rrctl_cgroup_root(checkpoint->cgroup));
	checkpoint->mm = rrctl_import(mm_alloc)();
	set_active_memcg(active);
	if (!checkpoint->mm) {
		rrctl_checkpoint_put(checkpoint);
		return NULL;
	}
	rrctl_space_set_owner(checkpoint->mm, NULL);
	return checkpoint;
}

static bool may_share_pages(struct rrctl_process *process)
{
	struct task_struct *task;
	bool pins;

	if (!(process->lasting_hazards & RRCTL_HAZARD_ASYNC_IO))
		return true;
	task = rrctl_process_get_task(process);
	if (!task)
		return false;
	pins = rrctl_descriptors_pin_pages(task);
	put_task_struct(task);
	return pins;
}

static int charge_overhead(struct rrctl_checkpoint *checkpoint)
{
	size_t bytes = sizeof(*checkpoint) + sizeof(struct mm_struct) + checkpoint->threads_size +
		       checkpoint->mm->map_count * sizeof(struct vm_area_struct) +
		       checkpoint->layout.capacity * sizeof(struct rrctl_area) +
		       rrctl_context_bytes(checkpoint->context);

	if (!rrctl_account_try_add(checkpoint->account, bytes))
		return -EDQUOT;
	checkpoint->overhead_bytes = bytes;
	return 0;
}

/* At most @max_bytes of pages are copied. */
struct rrctl_checkpoint *rrctl_checkpoint_create(struct rrctl_process *process, size_t max_bytes)
{
	struct rrctl_checkpoint *checkpoint = rrctl_checkpoint_create_empty(current->mm);
	bool share = !process->tree->options.no_data && may_share_pages(process);
	int err;

	might_sleep();
	if (!checkpoint)
		return ERR_PTR(-ENOMEM);
	checkpoint->id = atomic64_inc_return(&process->tree->checkpoints);
	rrctl_process_identify(process, &checkpoint->identity);
	checkpoint->max_bytes = max_bytes;
	checkpoint->account = process->tree->ring.account;

	err = take_threads(checkpoint, process);
	if (!err) {
		/* First, so that a call which it finds complete has left its bytes in memory. */
		if (!process->tree->options.branches_only)
			checkpoint->context = rrctl_context_create(process);
		rrctl_heritage_begin(checkpoint,
				     /* Pairs with the draft's publication in start.c. */
				     process->newest ?: smp_load_acquire(&process->draft));
		err = take_uncharged(checkpoint, share);
		rrctl_heritage_end(checkpoint, process->tree);
	}
	if (!err) {
		rrctl_context_hold_shared(checkpoint->context, &checkpoint->layout);
		rrctl_layout_resolve(&checkpoint->layout, &process->tree->files);
		err = take_copies(checkpoint, process->newest, share, keeps_data(process),
				  max_bytes);
	}
	/* Threads that are killed write to memory, without the token. */
	if (!err && fatal_signal_pending(current))
		err = -EINTR;
	if (!err) {
		rrctl_layout_settle(&checkpoint->layout);
		err = charge_overhead(checkpoint);
	}
	if (err) {
		rrctl_checkpoint_put(checkpoint);
		return ERR_PTR(err);
	}

	rrctl_relief_add(checkpoint);
	rrctl_checkpoint_put(xchg(&process->draft, NULL));
	return checkpoint;
}

static void checkpoint_destroy(struct kref *refs)
{
	struct rrctl_checkpoint *checkpoint = container_of(refs, struct rrctl_checkpoint, refs);

	might_sleep();
	rrctl_relief_remove(checkpoint);
	if (checkpoint->account)
		rrctl_account_add(checkpoint->account, -checkpoint->overhead_bytes);
	rrctl_copies_deinit(checkpoint);
	rrctl_checkpoint_uncharge_evacuated(checkpoint);
	if (checkpoint->mm)
		mmput(checkpoint->mm);
	rrctl_context_put(checkpoint->context);
	rrctl_layout_deinit(&checkpoint->layout);
	rrctl_identity_deinit(&checkpoint->identity);
	mem_cgroup_put(checkpoint->cgroup);
	mmdrop(checkpoint->origin);
	kvfree(checkpoint->threads);
	kfree(checkpoint);
}

void rrctl_checkpoint_put(struct rrctl_checkpoint *checkpoint)
{
	if (checkpoint)
		kref_put(&checkpoint->refs, checkpoint_destroy);
}
