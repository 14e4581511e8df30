// SPDX-License-Identifier: GPL-2.0
/* claims.c - finds the segments that stand in the way of a call, and learns from that. */
#include "parallel/claims.h"

#include "point.h"

struct claim;
typedef void claim_visitor(struct claim *claim, unsigned long start, unsigned long end,
			   bool writes);

/* Of a call's buffers, or else of one range that is written. */
struct claim {
	struct rrctl_need need;
	struct rrctl_lanes *lanes;
	const struct rrctl_call *call;
	long result;
	bool has_returned;
	struct rrctl_range range;

	unsigned long rivals;
	unsigned long disputed; /* the keys that it has had to wait for */
};

static void visit_bytes(struct claim *claim, claim_visitor *visit, const void __user *addr,
			size_t size, bool writes)
{
	unsigned long start = min_t(unsigned long, (unsigned long)addr, TASK_SIZE_MAX);

	if (size)
		visit(claim, start, start + min(size, TASK_SIZE_MAX - start), writes);
}

static void visit_parts(struct claim *claim, claim_visitor *visit, size_t size, bool writes)
{
	const struct rrctl_call *call = claim->call;

	for (unsigned int i = 0; i < call->nr_parts && size; i++) {
		size_t part = min(size, call->parts[i].iov_len);

		visit_bytes(claim, visit, call->parts[i].iov_base, part, writes);
		size -= part;
	}
}

static void visit_call(struct claim *claim, claim_visitor *visit)
{
	const struct rrctl_call *call = claim->call;

	for (unsigned int i = 0; i < call->nr_buffers; i++) {
		const struct rrctl_buffer *buffer = &call->buffers[i];
		size_t size = buffer->size;

		if (claim->has_returned && !call->faulted && !rrctl_buffer_is_compared(buffer))
			size = rrctl_buffer_written(buffer, claim->result);
		if (buffer->fill == RRCTL_VECTOR)
			visit_parts(claim, visit, size, true);
		else
			visit_bytes(claim, visit, buffer->addr, size, true);
	}
	if (call->sends)
		visit_parts(claim, visit,
			    claim->has_returned ? max(claim->result, 0L) : MAX_RW_COUNT, false);
}

static void visit_all(struct claim *claim, claim_visitor *visit)
{
	mmap_read_lock(current->mm);
	if (READ_ONCE(claim->lanes->is_parallel) && claim->call)
		visit_call(claim, visit);
	else if (READ_ONCE(claim->lanes->is_parallel))
		visit(claim, claim->range.start, claim->range.end, true);
	mmap_read_unlock(current->mm);
}

static void add_rivals(struct claim *claim, unsigned long start, unsigned long end, bool writes)
{
	const struct rrctl_owner *owner;
	unsigned long addr;

	rrctl_for_each_owner(owner, addr, &claim->lanes->owners, start, end)
		claim->rivals |= rrctl_owner_rivals(owner, writes);
}

static unsigned long rivals_of_bytes(struct rrctl_thread *thread, struct rrctl_need *need)
{
	struct claim *claim = container_of(need, struct claim, need);

	claim->rivals = 0;
	visit_all(claim, add_rivals);
	claim->disputed |= claim->rivals & READ_ONCE(claim->lanes->open) & ~thread->runner.keys;
	return claim->rivals;
}

static bool has_code(struct rrctl_range range)
{
	VMA_ITERATOR(iterator, current->mm, range.start);
	struct vm_area_struct *vma;
	vm_flags_t flags = 0;

	mmap_read_lock(current->mm);
	for_each_vma_range(iterator, vma, range.end)
		flags |= vma->vm_flags;
	mmap_read_unlock(current->mm);
	return flags & VM_EXEC;
}

/* Keys do not cover the fetching of instructions, so any segment may be using code. */
static unsigned long rivals_of_mappings(struct rrctl_thread *thread, struct rrctl_need *need)
{
	const struct claim *claim = container_of(need, struct claim, need);

	return has_code(claim->range) ? RRCTL_ALL_KEYS : rivals_of_bytes(thread, need);
}

/* A buffer that passes between a call and another thread will do so again. */
static void let_roam(struct claim *claim, unsigned long start, unsigned long end, bool writes)
{
	struct rrctl_owner *owner;
	bool has_changed = false;
	unsigned long addr;

	rrctl_for_each_owner(owner, addr, &claim->lanes->owners, start, end) {
		if (owner->key == RRCTL_KEY_HOT ||
		    !(rrctl_owner_rivals(owner, writes) & claim->disputed))
			continue;
		/* An instruction that was preempted has yet to fault on it again. */
		if (rrctl_owner_rivals(owner, true) & READ_ONCE(claim->lanes->open))
			continue;
		*owner = (struct rrctl_owner){ .roams = true, .starts = addr <= start };
		has_changed = true;
	}
	if (!has_changed)
		return;
	rrctl_keys_strip(current->mm, start & PAGE_MASK, PAGE_ALIGN(end));
	rrctl_keys_flush(current->mm, start & PAGE_MASK, PAGE_ALIGN(end));
}

static bool obtain_bytes(struct rrctl_thread *thread, struct claim *claim)
{
	claim->need.rivals = rivals_of_bytes;
	claim->lanes = &thread->process->lanes;
	if (!rrctl_point_hold(thread) || !rrctl_lanes_obtain(thread, &claim->need))
		return false;
	if (claim->disputed)
		visit_all(claim, let_roam);
	return true;
}

void __rrctl_claim_buffers(struct rrctl_call *call, long result, bool has_returned)
{
	obtain_bytes(
		call->thread,
		&(struct claim){ .call = call, .result = result, .has_returned = has_returned });
}

/* To write them. Returns as rrctl_point_hold() does. */
bool rrctl_claim_bytes(struct rrctl_thread *thread, const void __user *addr, size_t size)
{
	unsigned long start = (unsigned long)addr;

	if (!READ_ONCE(thread->process->lanes.open))
		return rrctl_point_hold(thread);
	return obtain_bytes(thread, &(struct claim){ .range = { start, start + size } });
}

/* To change or move them. Nobody holds their pages afterwards. */
void rrctl_claim_mappings(struct rrctl_thread *thread, struct rrctl_range range)
{
	struct rrctl_lanes *lanes = &thread->process->lanes;
	struct claim claim = { { rivals_of_mappings }, lanes, .range = range };

	if (range.start >= range.end || !rrctl_point_hold(thread) || !lanes->is_parallel ||
	    lanes->is_keyless || !rrctl_lanes_obtain(thread, &claim.need))
		return;
	mmap_write_lock(current->mm);
	if (READ_ONCE(lanes->is_parallel)) {
		rrctl_owners_forget(&lanes->owners, range.start, range.end);
		rrctl_keys_strip(current->mm, range.start, range.end);
		rrctl_keys_flush(current->mm, range.start, range.end);
	}
	mmap_write_unlock(current->mm);
}
