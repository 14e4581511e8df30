// SPDX-License-Identifier: GPL-2.0
/*
 * memory.c - the calls that change the address space.
 * Their effects are read back from the mappings, so a call that fails halfway needs no care.
 */
#include <linux/hugetlb_inline.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <uapi/linux/shm.h>

#include "parallel/claims.h"
#include "point.h"
#include "syscall/handlers.h"

/* The pages that a call given @start and @size can touch. */
static struct rrctl_range pages_of(unsigned long start, unsigned long size)
{
	start = min(start & PAGE_MASK, TASK_SIZE_MAX);
	return (struct rrctl_range){ start, start + PAGE_ALIGN(min(size, TASK_SIZE_MAX - start)) };
}

static bool scan(struct rrctl_log *log, struct rrctl_layout *layout, struct rrctl_range range)
{
	int err;

	if (!log || range.start >= range.end)
		return false;
	mmap_read_lock(current->mm);
	err = rrctl_layout_scan(layout, range.start, range.end);
	mmap_read_unlock(current->mm);
	if (err)
		rrctl_log_fail(log);
	return !err;
}

static void log_holes(struct rrctl_log *log, const struct rrctl_layout *layout,
		      struct rrctl_range range)
{
	struct rrctl_range hole = { .start = range.start };

	for (size_t i = 0; i <= layout->count; i++) {
		hole.end = i < layout->count ? layout->areas[i].mapping.start : range.end;
		if (hole.start < hole.end)
			rrctl_log_append(log, RRCTL_LOG_UNMAP, 0, 0, &hole, sizeof(hole));
		if (i < layout->count)
			hole.start = layout->areas[i].mapping.end;
	}
}

static int log_page(void *log, unsigned long addr, const void *contents)
{
	rrctl_log_bytes(log, addr, contents, PAGE_SIZE);
	return ((struct rrctl_log *)log)->failed ? -ENOMEM : 0;
}

static int log_page_unless_zero(void *log, unsigned long addr, const void *contents)
{
	return memchr_inv(contents, 0, PAGE_SIZE) ? log_page(log, addr, contents) : 0;
}

static int log_area(struct rrctl_log *log, const struct rrctl_area *area)
{
	int err = area->file ? rrctl_layout_add_file(&log->mapped, area) : 0;

	if (err)
		return err;
	rrctl_log_append(log, RRCTL_LOG_MAP, 0, 0, &area->mapping, sizeof(area->mapping));
	return rrctl_area_visit_pages(area, log->max_bytes,
				      area->file ? log_page : log_page_unless_zero, log);
}

/* Makes a call that changes no mapping outside @range, unless it adds one. */
static long run_within(struct rrctl_call *call, struct rrctl_range range)
{
	rrctl_claim_mappings(call->thread, range);
	return rrctl_call_invoke_with(call->nr, call->regs);
}

/* Likewise, if it may take away the pages. */
static long run_unmapping(struct rrctl_call *call, struct rrctl_range range)
{
	rrctl_claim_mappings(call->thread, range);
	rrctl_sharing_publish(call->thread->process, range.start, range.end);
	return rrctl_call_invoke_with(call->nr, call->regs);
}

/* As rrctl_point_log(), after the mappings in @range have changed. */
static struct rrctl_log *log_for(struct rrctl_call *call, struct rrctl_range range)
{
	struct rrctl_thread *thread = call->thread;

	if (!rrctl_point_hold(thread) || range.start >= range.end ||
	    !rrctl_sharing_update(thread, range.start, range.end))
		return NULL;
	return rrctl_point_log(thread);
}

/* Logs everything about @range anew: its mappings and their contents. */
static void log_replaced(struct rrctl_call *call, struct rrctl_range range)
{
	struct rrctl_log *log = log_for(call, range);
	struct rrctl_layout layout = {};

	if (scan(log, &layout, range)) {
		int err = 0;

		rrctl_layout_resolve(&layout, &call->thread->process->tree->files);
		log_holes(log, &layout, range);
		for (size_t i = 0; i < layout.count && !err; i++)
			err = log_area(log, &layout.areas[i]);
		if (err)
			rrctl_log_fail(log);
		rrctl_log_hazard(log, layout.hazards);
	}
	rrctl_layout_deinit(&layout);
}

static void log_unmapped(struct rrctl_call *call, struct rrctl_range range)
{
	struct rrctl_log *log = log_for(call, range);
	struct rrctl_layout layout = {};

	if (scan(log, &layout, range))
		log_holes(log, &layout, range);
	rrctl_layout_deinit(&layout);
}

static struct rrctl_range mapping_at(unsigned long addr, bool *is_hugetlb)
{
	struct rrctl_range range = { addr, addr };
	struct vm_area_struct *vma;

	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, addr);
	*is_hugetlb = vma && is_vm_hugetlb_page(vma);
	if (vma)
		range.end = vma->vm_end;
	mmap_read_unlock(current->mm);
	return range;
}

static void note_code(struct rrctl_call *call, struct rrctl_range range)
{
	if (!(call->args[2] & PROT_EXEC) || !rrctl_point_hold(call->thread))
		return;
	rrctl_sites_arm(call->thread, range.start, range.end);
	/* Execute-only pages get a protection key, which the kernel closes. */
	if (!(call->args[2] & (PROT_READ | PROT_WRITE)))
		rrctl_cpu_log_extended(call->thread->process->log, current);
}

long rrctl_handle_mmap(struct rrctl_call *call)
{
	struct rrctl_range range = {}, whole;
	bool is_hugetlb;
	long ret;

	if ((call->args[3] & MAP_TYPE) != MAP_PRIVATE)
		rrctl_point_hold_all(call->thread);
	else if (call->args[2] & PROT_EXEC)
		rrctl_point_hold_pages(call->thread);
	if (call->args[3] & MAP_FIXED)
		range = pages_of(call->args[0], call->args[1]);
	ret = run_unmapping(call, range);
	if (IS_ERR_VALUE(ret)) {
		log_unmapped(call, range);
		return ret;
	}
	/* The length is rounded up to whole huge pages. */
	whole = mapping_at(ret, &is_hugetlb);
	range = is_hugetlb ? whole : pages_of(ret, call->args[1]);
	log_replaced(call, range);
	note_code(call, range);
	return ret;
}

long rrctl_handle_munmap(struct rrctl_call *call)
{
	struct rrctl_range range = pages_of(call->args[0], call->args[1]);
	long ret = run_unmapping(call, range);

	log_unmapped(call, range);
	return ret;
}

long rrctl_handle_shmat(struct rrctl_call *call)
{
	bool is_hugetlb;
	long ret;

	rrctl_point_hold_all(call->thread);
	ret = run_unmapping(call, pages_of(0, call->args[2] & SHM_REMAP ? TASK_SIZE_MAX : 0));
	if (!IS_ERR_VALUE(ret))
		log_replaced(call, mapping_at(ret, &is_hugetlb));
	return ret;
}

/* The segment may be in pieces by now, anywhere above its address. */
long rrctl_handle_shmdt(struct rrctl_call *call)
{
	struct rrctl_range range = pages_of(call->args[0], TASK_SIZE_MAX);
	long ret = run_unmapping(call, range);

	if (!ret)
		log_unmapped(call, range);
	return ret;
}

long rrctl_handle_remap_file_pages(struct rrctl_call *call)
{
	struct rrctl_range range = pages_of(call->args[0], call->args[1]);
	long ret = run_unmapping(call, range);

	log_replaced(call, range);
	return ret;
}

/* And pkey_mprotect. */
long rrctl_handle_mprotect(struct rrctl_call *call)
{
	struct rrctl_layout layout = {};
	struct rrctl_log *log;
	long ret;

	/* It reaches down to the start of a stack, which replay may not have grown as far. */
	if (call->args[2] & PROT_GROWSDOWN)
		return rrctl_call_run_irrevocable(call);

	if (call->args[2] & PROT_EXEC)
		rrctl_point_hold_pages(call->thread);
	ret = run_within(call, pages_of(call->args[0], call->args[1]));
	log = rrctl_point_log(call->thread);
	if (scan(log, &layout, pages_of(call->args[0], call->args[1]))) {
		for (size_t i = 0; i < layout.count; i++) {
			const struct rrctl_mapping *mapping = &layout.areas[i].mapping;
			struct rrctl_range range = { mapping->start, mapping->end };

			rrctl_log_append(log, RRCTL_LOG_PROTECT, 0, mapping->prot, &range,
					 sizeof(range));
		}
	}
	rrctl_layout_deinit(&layout);
	note_code(call, pages_of(call->args[0], call->args[1]));
	return ret;
}

long rrctl_handle_brk(struct rrctl_call *call)
{
	unsigned long before, after;
	long ret;

	if (call->args[0] && call->args[0] < READ_ONCE(current->mm->brk))
		rrctl_point_hold_pages(call->thread);
	before = PAGE_ALIGN(READ_ONCE(current->mm->brk));
	ret = rrctl_call_invoke_with(call->nr, call->regs);
	after = PAGE_ALIGN(READ_ONCE(current->mm->brk));
	log_replaced(call, (struct rrctl_range){ min(before, after), max(before, after) });
	return ret;
}

long rrctl_handle_mremap(struct rrctl_call *call)
{
	struct rrctl_range old = pages_of(call->args[0], call->args[1]), new;
	long ret;
	u64 kept;

	if (call->args[3] & MREMAP_FIXED)
		rrctl_point_hold_pages(call->thread);
	rrctl_claim_mappings(call->thread, old);
	rrctl_sharing_publish(call->thread->process, 0, TASK_SIZE_MAX);
	ret = rrctl_call_invoke_with(call->nr, call->regs);
	if (IS_ERR_VALUE(ret)) {
		log_unmapped(call, old);
		if (call->args[3] & MREMAP_FIXED)
			log_unmapped(call, pages_of(call->args[4], call->args[2]));
		return ret;
	}

	new = pages_of(ret, call->args[2]);
	kept = min(old.end - old.start, new.end - new.start);
	if (new.start != old.start && kept) {
		u64 move[] = { old.start, old.start + kept, new.start };

		rrctl_log_append(rrctl_point_log(call->thread), RRCTL_LOG_MOVE, 0, 0, move,
				 sizeof(move));
	} else {
		old.start += kept;
	}
	/* MREMAP_DONTUNMAP leaves an empty mapping behind. */
	log_replaced(call, old);
	if (new.start != old.start)
		log_for(call, new);
	new.start += kept;
	log_replaced(call, new);
	return ret;
}

long rrctl_handle_madvise(struct rrctl_call *call)
{
	struct rrctl_range range = pages_of(call->args[0], call->args[1]);
	long ret;

	switch ((int)call->args[2]) {
	case MADV_DONTNEED:
	case MADV_DONTNEED_LOCKED:
	case MADV_REMOVE:
		ret = run_unmapping(call, range);
		break;
	case MADV_FREE:
		/* The kernel may zero these pages at any time from now on. Make that time now. */
		ret = run_within(call, range);
		if (!ret || ret == -ENOMEM)
			rrctl_call_invoke(__NR_madvise, call->args[0], call->args[1],
					  MADV_DONTNEED);
		break;
	case MADV_NORMAL ... MADV_WILLNEED:
	case MADV_DONTFORK ... MADV_POPULATE_WRITE:
	case MADV_COLLAPSE:
		return rrctl_call_run(call);
	default:
		return rrctl_call_run_irrevocable(call);
	}
	log_replaced(call, range);
	return ret;
}

long rrctl_handle_mincore(struct rrctl_call *call)
{
	struct rrctl_range range = pages_of(call->args[0], call->args[1]);

	rrctl_call_fills(call, 2, RRCTL_UPDATED, (range.end - range.start) >> PAGE_SHIFT);
	return rrctl_call_run(call);
}
