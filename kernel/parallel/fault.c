// SPDX-License-Identifier: GPL-2.0
/*
 * fault.c - serves the page faults of a segment that runs in parallel.
 *
 * The key of its mappings is closed to it, so the kernel refuses every one of them, and we bring
 * the page in ourselves. A segment that has to wait for a page ends first. That point is cheap: it is
 * the segment's first such access to the page, so replay finds it by denying that.
 */
#include <asm/trap_pf.h>
#include <linux/hugetlb_inline.h>
#include <linux/mman.h>
#include <linux/module.h>

#include "compat/mm.h"
#include "hooks.h"
#include "parallel/take.h"
#include "point.h"

#define MISSES_MAX 16
#define VECTOR_BYTES_MAX 64

enum verdict {
	SERVED,
	WANTED,	 /* the page is there, but the segment has no right to it */
	REFUSED, /* as it would be without us */
	UNFIT,	 /* for running in parallel */
};

struct fault {
	struct rrctl_need need;
	struct rrctl_thread *thread;
	struct pt_regs *regs;
	unsigned long error;
	unsigned long addr;
	vm_flags_t vm_flags;
	bool is_mapped;
	bool roams;		    /* the page does */
	bool is_entering;	    /* a hot segment, which the page is to learn of */
	enum rrctl_breadth breadth; /* of the instruction, which the segment may not read */
	struct rrctl_access access;
	struct rrctl_grant grant;
};

static bool is_allowed(const struct fault *fault)
{
	if (fault->error & X86_PF_INSTR)
		return fault->vm_flags & VM_EXEC;
	return fault->vm_flags & (fault->access.writes ? VM_WRITE : VM_ACCESS_FLAGS);
}

static bool is_writable_code(const struct fault *fault)
{
	return (fault->vm_flags & VM_WRITE) && (fault->vm_flags & VM_EXEC);
}

static enum verdict look_at_mapping(struct fault *fault)
{
	struct vm_area_struct *vma = vma_lookup(current->mm, fault->addr);
	struct rrctl_access *access = &fault->access;

	fault->is_mapped = vma;
	fault->vm_flags = vma ? vma->vm_flags : 0;
	if (!is_allowed(fault))
		return REFUSED;
	if (is_writable_code(fault) || (vma->vm_flags & (VM_SPECIAL & ~VM_DONTEXPAND)) ||
	    (vma->vm_flags & (VM_SHARED | VM_SHADOW_STACK)) || is_vm_hugetlb_page(vma))
		return UNFIT;
	access->is_constant = !(vma->vm_flags & VM_WRITE);
	access->bounds = (struct rrctl_range){ max(vma->vm_start, access->addr & PMD_MASK),
					       pmd_addr_end(access->addr, vma->vm_end) };
	return WANTED;
}

/* Whether the open segment may make this access. */
static bool has_right(const struct fault *fault, const struct rrctl_owner *owner)
{
	unsigned int key = owner ? READ_ONCE(owner->key) : RRCTL_KEY_NONE;

	if (key == RRCTL_KEY_SHARED)
		return !fault->access.writes;
	return fault->thread->runner.keys & BIT(key);
}

/* A huge page of a file comes back whole each time that it is split. */
static enum verdict tag_again(struct fault *fault, const struct rrctl_owner *owner)
{
	struct rrctl_range range = { fault->access.addr, fault->access.addr + PAGE_SIZE };
	struct rrctl_runner *runner = &fault->thread->runner;

	if ((fault->error & X86_PF_PK) || fault->access.is_huge || fault->access.is_constant)
		range = rrctl_take_run(owner, &fault->access);
	if (rrctl_keys_tag(current->mm, range.start, range.end, owner->key))
		runner->misses = 0;
	return runner->misses++ < MISSES_MAX ? SERVED : UNFIT;
}

/* All that can be done without the token. The caller holds the mmap lock, which this may drop. */
static enum verdict bring_in(struct fault *fault)
{
	struct rrctl_lanes *lanes = &fault->thread->process->lanes;
	enum verdict verdict = look_at_mapping(fault);
	const struct rrctl_owner *owner;
	bool has_unlocked = false;

	if (verdict != WANTED)
		return verdict;
	/* A remote access is not held against our PKRU. */
	if (fixup_user_fault(current->mm, fault->addr,
			     FAULT_FLAG_REMOTE | (fault->access.writes ? FAULT_FLAG_WRITE : 0),
			     &has_unlocked))
		return UNFIT;
	if (has_unlocked || (fault->error & X86_PF_INSTR))
		return SERVED;
	if (!READ_ONCE(lanes->is_parallel))
		return WANTED;
	fault->access.is_huge = rrctl_keys_is_huge(fault->addr);
	owner = rrctl_owners_find(&lanes->owners, fault->addr);
	return has_right(fault, owner) ? tag_again(fault, owner) : WANTED;
}

/* The lane that is to get the page. If every one is open, the thread will wait, and plan again. */
static unsigned int choose_lane(struct fault *fault)
{
	struct rrctl_runner *runner = &fault->thread->runner;
	struct rrctl_access *access = &fault->access;

	access->who = runner->home;
	access->is_near =
		rrctl_lane_annex(fault->thread) && rrctl_heat_is_near(&runner->heat, access->addr);
	if (access->is_near)
		return runner->annex;
	return rrctl_lane_choose(fault->thread) ?: RRCTL_FIRST_LANE;
}

/* The caller holds the token and the mmap lock. Returns NULL unless the page is to be taken. */
static struct rrctl_owner *plan(struct fault *fault, enum verdict *verdict)
{
	struct rrctl_thread *thread = fault->thread;
	struct rrctl_lanes *lanes = &thread->process->lanes;
	unsigned long open = READ_ONCE(lanes->open) & ~thread->runner.keys;
	struct rrctl_owner *owner;

	*verdict = READ_ONCE(lanes->is_parallel) ? look_at_mapping(fault) : SERVED;
	if (*verdict != WANTED)
		return NULL;
	owner = rrctl_owners_get(&lanes->owners, fault->addr);
	if (!owner || (has_right(fault, owner) && !fault->is_entering)) {
		*verdict = owner ? SERVED : UNFIT;
		return NULL;
	}
	if (owner->key != RRCTL_KEY_HOT)
		fault->access.is_disputed |=
			!!(rrctl_owner_rivals(owner, fault->access.writes) & open);
	fault->roams = owner->roams;
	fault->grant = rrctl_take_plan(owner, &fault->access, choose_lane(fault));
	return owner;
}

static bool wants_hot(const struct fault *fault)
{
	return fault->grant.key == RRCTL_KEY_HOT;
}

static unsigned long rivals_of_fault(struct rrctl_thread *thread, struct rrctl_need *need)
{
	struct fault *fault = container_of(need, struct fault, need);
	enum verdict verdict;
	unsigned long keys;

	mmap_read_lock(current->mm);
	if (!plan(fault, &verdict))
		fault->grant = (struct rrctl_grant){};
	mmap_read_unlock(current->mm);
	keys = rrctl_lane_rivals(thread, need, wants_hot(fault));
	return need->takes_any ? keys : keys | fault->grant.rivals;
}

static bool is_well_within(unsigned long addr, unsigned long page)
{
	return addr - page >= sizeof(long) && addr - page < PAGE_SIZE;
}

/* CPUs differ in where a string instruction stands at a fault, unless it has yet to begin. */
static bool is_midway(const struct fault *fault)
{
	const struct pt_regs *regs = fault->regs;
	unsigned long page = fault->access.addr;

	return fault->breadth == RRCTL_REPEATED &&
	       ((regs->flags & X86_EFLAGS_DF) || !is_well_within(fault->addr, page) ||
		!is_well_within(fault->access.writes ? regs->di : regs->si, page));
}

static bool fits_segment(const struct fault *fault)
{
	const struct rrctl_thread *thread = fault->thread;
	unsigned long keys = thread->runner.keys;

	/* Somebody waits for it, and this is a cheaper place to end at than any other. */
	if (READ_ONCE(thread->runner.due_ns) && !(keys & BIT(RRCTL_KEY_HOT)) && !is_midway(fault))
		return false;
	if (fault->grant.rivals & READ_ONCE(thread->process->lanes.open) & ~keys)
		return false;
	return (keys | BIT(RRCTL_KEY_SHARED)) & BIT(fault->grant.key);
}

/* Returns WANTED if the open segment cannot have it. */
static enum verdict try_to_take(struct fault *fault)
{
	struct rrctl_thread *thread = fault->thread;
	struct rrctl_owner *owner;
	enum verdict verdict;

	mmap_read_lock(current->mm);
	owner = plan(fault, &verdict);
	/* With a stale CPU number, it could enter a critical section that another is in. */
	if (owner && fits_segment(fault) && (!thread->rseq_deferred || fault->access.is_constant)) {
		rrctl_take(&thread->process->lanes, owner, &fault->access, &fault->grant);
		verdict = SERVED;
	}
	mmap_read_unlock(current->mm);
	return verdict;
}

/* The instruction may be half done, in a way that replay's CPU would not repeat. */
static void log_partial_work(const struct fault *fault, struct rrctl_log *log)
{
	struct rrctl_owners *owners = &fault->thread->process->lanes.owners;
	unsigned long before = fault->access.addr - VECTOR_BYTES_MAX;
	const struct rrctl_owner *owner;
	bool has_stored = false;

	if (!fault->access.writes || offset_in_page(fault->addr) >= VECTOR_BYTES_MAX)
		return;
	mmap_read_lock(current->mm);
	if (READ_ONCE(fault->thread->process->lanes.is_parallel)) {
		owner = rrctl_owners_find(owners, before);
		has_stored = has_right(fault, owner) && vma_lookup(current->mm, before);
	}
	mmap_read_unlock(current->mm);
	if (has_stored)
		rrctl_log_memory(log, (const void __user *)before, VECTOR_BYTES_MAX);
}

/* As rrctl_point_begin(), at the segment's first such access to the page. */
static void begin_at_first_access(const struct fault *fault)
{
	struct rrctl_thread *thread = fault->thread;
	struct rrctl_log *log = thread->process->log;

	rrctl_log_protection(log, fault->addr, fault->access.writes ? PROT_READ : PROT_NONE);
	rrctl_point_log_arrival(thread, fault->regs, RRCTL_POINT_FAULT);
	log = thread->process->log;
	rrctl_log_protection(log, fault->addr, fault->vm_flags & VM_ACCESS_FLAGS);
	if (fault->breadth != RRCTL_NARROW)
		log_partial_work(fault, log);
	if (fault->breadth == RRCTL_SCATTERED)
		rrctl_cpu_log_extended(log, current);
	rrctl_lane_close(thread);
}

/* Code needs no key to run, so a fault there may not be the first access. */
static void end_segment(const struct fault *fault, bool is_first_access)
{
	if (is_first_access && !is_midway(fault) && !(fault->vm_flags & VM_EXEC))
		begin_at_first_access(fault);
	else
		rrctl_preempt_begin_here(fault->thread, fault->regs);
	rrctl_point_end(fault->thread, fault->regs);
}

static void take_in_new_segment(struct fault *fault)
{
	struct rrctl_thread *thread = fault->thread;
	struct rrctl_lanes *lanes = &thread->process->lanes;
	bool was_hot = thread->runner.keys & BIT(RRCTL_KEY_HOT);
	struct rrctl_heat *heat = &thread->runner.heat;

	if (!was_hot && wants_hot(fault))
		rrctl_heat_note_entry(heat, rrctl_lane_annex(thread), fault->regs->ip,
				      lanes->governor.step_ns);
	end_segment(fault, true);
	thread->runner.wants_all = false;
	if (!rrctl_point_hold(thread) || !rrctl_governor_permits(thread) ||
	    !rrctl_lanes_obtain(thread, &fault->need) || !lanes->is_parallel ||
	    rrctl_governor_finds_obstacle(thread))
		return;
	rrctl_lane_open(thread, wants_hot(fault));
	fault->is_entering = wants_hot(fault);
	try_to_take(fault);
	if (was_hot && !fault->is_entering)
		rrctl_heat_note_exit(heat, fault->access.addr, fault->regs->ip, fault->roams);
}

/* Returns whether the kernel is to send its signal. */
static bool serve_with_token(struct fault *fault, enum verdict verdict)
{
	struct rrctl_thread *thread = fault->thread;
	u64 start_ns;

	if (!rrctl_point_hold(thread))
		return false;
	start_ns = ktime_get_ns();
	if (verdict != UNFIT)
		verdict = try_to_take(fault);
	rrctl_governor_note_step(&thread->process->lanes.governor, ktime_get_ns() - start_ns);
	if (verdict == WANTED || verdict == UNFIT) {
		rrctl_lane_set_rights(thread, RRCTL_ALL_RIGHTS);
		fault->breadth = rrctl_step_breadth(fault->regs);
	}
	if (verdict == WANTED && is_midway(fault))
		verdict = try_to_take(fault);
	/* No call must change the mapping before the fault is in the log. */
	thread->runner.keeps_token |= verdict == REFUSED;
	if (verdict == WANTED)
		take_in_new_segment(fault);
	if (verdict == UNFIT) {
		end_segment(fault, false);
		rrctl_governor_retreat(thread, is_writable_code(fault) ? RRCTL_SERIAL_CODE :
									 RRCTL_SERIAL_MEMORY);
	}
	return verdict == REFUSED;
}

static void serve(struct rrctl_thread *thread, struct pt_regs *regs, unsigned long error,
		  unsigned long addr)
{
	struct fault fault = {
		.need = { .rivals = rivals_of_fault },
		.thread = thread,
		.regs = regs,
		.error = error,
		.addr = addr,
		.access = { .addr = addr & PAGE_MASK, .writes = error & X86_PF_WRITE },
	};
	enum verdict verdict;
	bool is_refused;

	local_irq_enable();
	if (mmap_read_lock_killable(current->mm))
		return;
	verdict = bring_in(&fault);
	mmap_read_unlock(current->mm);
	if (verdict == SERVED)
		return;

	/* Unlike other wrappers, this one keeps the segment's rights for as long as it can. */
	thread->depth++;
	is_refused = serve_with_token(&fault, verdict);
	rrctl_thread_return(thread);
	if (is_refused)
		rrctl_original(__bad_area_nosemaphore)(regs, error & ~X86_PF_PK, addr, 0,
						       fault.is_mapped ? SEGV_ACCERR : SEGV_MAPERR);
}

/* Returns whether the access is to be tried again. */
static bool intervene(struct pt_regs *regs, unsigned long error, unsigned long addr)
{
	struct rrctl_thread *thread = rrctl_thread_current();

	if (in_nmi() || !current->mm)
		return false;
	if (!thread || thread->runner.rights != RRCTL_LANE_RIGHTS)
		return (error & X86_PF_PK) && addr < TASK_SIZE_MAX &&
		       rrctl_keys_heal(addr, error & X86_PF_WRITE);
	if (user_mode(regs) && (error & X86_PF_USER)) {
		serve(thread, regs, error, addr);
		return true;
	}
	if (user_mode(regs) || !in_task() || addr >= TASK_SIZE_MAX)
		return false;
	/* The kernel is at work outside our wrappers. The kick closes the keys again. */
	rrctl_lane_set_rights(thread, RRCTL_ALL_RIGHTS);
	rrctl_thread_kick(thread);
	return true;
}

/* Where the kernel gives up on a page fault. It runs on any task, with the module pinned. */
void rrctl_wrap___bad_area_nosemaphore(struct pt_regs *regs, unsigned long error,
				       unsigned long addr, u32 key, int code)
{
	if (!intervene(regs, error, addr))
		rrctl_original(__bad_area_nosemaphore)(regs, error, addr, key, code);
	module_put(THIS_MODULE);
}
