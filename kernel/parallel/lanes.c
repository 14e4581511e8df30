// SPDX-License-Identifier: GPL-2.0
/* lanes.c - opens and closes the segments of threads that run in parallel. */
#include "parallel/lanes.h"

#include <asm/pkru.h>

#include "parallel/gate.h"
#include "point.h"

/* Another thread's lane may become an annex after so long a rest. */
#define IDLE_NS (200 * NSEC_PER_MSEC)
/* A hot segment whose thread was kept off its CPU gets this long to end by itself. */
#define STEPS_OF_WARNING 32

void rrctl_lanes_init(struct rrctl_lanes *lanes, bool is_keyless)
{
	lanes->is_keyless = is_keyless;
	spin_lock_init(&lanes->lock);
	INIT_LIST_HEAD(&lanes->runners);
	INIT_LIST_HEAD(&lanes->queue);
	mutex_init(&lanes->switching);
	rrctl_owners_init(&lanes->owners);
}

/* The caller is a thread at a point, and holds the token. */
void rrctl_lanes_begin(struct rrctl_process *process)
{
	struct rrctl_lanes *lanes = &process->lanes;

	mutex_lock(&lanes->switching);
	if (!rrctl_process_is_stopped(process)) {
		WRITE_ONCE(lanes->has_tagged, !lanes->is_keyless);
		if (!lanes->is_keyless)
			rrctl_keys_begin(&lanes->tagged, current->mm);
		WRITE_ONCE(lanes->is_parallel, true);
	}
	mutex_unlock(&lanes->switching);
}

/* The caller holds the token and no segment is open, or else the recording has stopped. */
void rrctl_lanes_end(struct rrctl_process *process)
{
	struct rrctl_lanes *lanes = &process->lanes;

	mutex_lock(&lanes->switching);
	if (lanes->is_parallel) {
		WRITE_ONCE(lanes->is_parallel, false);
		if (!lanes->is_keyless)
			rrctl_keys_end(&lanes->tagged);
		rrctl_owners_deinit(&lanes->owners);
		rrctl_lanes_wake_all(lanes);
	}
	mutex_unlock(&lanes->switching);
}

/* Works in a timer too. */
void rrctl_lanes_kick(struct rrctl_lanes *lanes)
{
	struct rrctl_thread *thread;

	spin_lock_bh(&lanes->lock);
	rrctl_for_each_runner(thread, lanes)
		rrctl_thread_kick(thread);
	spin_unlock_bh(&lanes->lock);
}

static void enter_kernel(void *unused)
{
}

/*
 * Returns whether other segments are open that may have written anywhere. They then run no more user
 * code until @thread gives the token up.
 */
bool rrctl_lanes_halt_unlocked(struct rrctl_thread *thread)
{
	struct rrctl_lanes *lanes = &thread->process->lanes;
	struct rrctl_thread *other;
	bool has_found = false;

	if (!lanes->is_keyless)
		return false;
	spin_lock_bh(&lanes->lock);
	rrctl_for_each_runner(other, lanes) {
		if (other == thread)
			continue;
		rrctl_thread_kick(other);
		has_found = true;
	}
	spin_unlock_bh(&lanes->lock);
	/* A kick does not wait for its interrupt. */
	if (has_found)
		on_each_cpu_mask(mm_cpumask(current->mm), enter_kernel, NULL, true);
	return has_found;
}

void rrctl_lane_set_rights(struct rrctl_thread *thread, enum rrctl_rights rights)
{
	struct rrctl_runner *runner = &thread->runner;
	u32 pkru;

	if (runner->rights == rights)
		return;
	preempt_disable();
	pkru = read_pkru();
	if (runner->rights == RRCTL_OWN_RIGHTS) {
		runner->own_pkru = pkru;
	} else if (runner->rights == RRCTL_LANE_RIGHTS && pkru != runner->lane_pkru) {
		/* Otherwise it has put back what it saw in an earlier segment. */
		if (__pkru_allows_read(pkru, RRCTL_KEY_NONE))
			runner->own_pkru = pkru;
		WRITE_ONCE(thread->process->lanes.governor.uses_rights, true);
	}
	if (rights == RRCTL_OWN_RIGHTS)
		current->thread.pkru = runner->own_pkru;
	smp_store_release(&runner->rights, rights); /* pairs with own_pkru() */
	if (rights == RRCTL_LANE_RIGHTS)
		write_pkru(runner->lane_pkru);
	else
		write_pkru(rights == RRCTL_OWN_RIGHTS ? runner->own_pkru : 0);
	preempt_enable();
}

static bool owns(const struct rrctl_thread *thread, unsigned int key)
{
	return key && thread->process->lanes.by_key[key].thread == thread;
}

/* A fresh one, or the one that has rested longest. Returns 0 if all are open. */
static unsigned int find_spare(const struct rrctl_lanes *lanes, unsigned long taken)
{
	unsigned long closed = RRCTL_ALL_LANES & ~READ_ONCE(lanes->open) & ~taken;
	unsigned int best = 0, key;

	for_each_set_bit(key, &closed, RRCTL_NR_KEYS) {
		if (!lanes->by_key[key].thread)
			return key;
		if (!best || lanes->by_key[key].opened_ns < lanes->by_key[best].opened_ns)
			best = key;
	}
	return best;
}

/* Returns 0 if the thread has none, and all are open. */
unsigned int rrctl_lane_choose(struct rrctl_thread *thread)
{
	unsigned int home = thread->runner.home;

	return owns(thread, home) ? home : find_spare(&thread->process->lanes, 0);
}

/* Returns NULL if it has none. */
struct rrctl_lane *rrctl_lane_annex(struct rrctl_thread *thread)
{
	unsigned int key = thread->runner.annex;

	return owns(thread, key) ? &thread->process->lanes.by_key[key] : NULL;
}

/* It is a luxury, for which no busy thread loses its lane. */
static unsigned int choose_annex(struct rrctl_thread *thread, bool is_hot)
{
	const struct rrctl_lanes *lanes = &thread->process->lanes;
	unsigned int key = thread->runner.annex;

	if (owns(thread, key))
		return key;
	key = is_hot ? find_spare(lanes, BIT(thread->runner.home)) : 0;
	if (lanes->by_key[key].thread && lanes->by_key[key].opened_ns + IDLE_NS > thread->point_ns)
		return 0;
	return key;
}

struct choice {
	unsigned int home;
	unsigned int annex;
	unsigned long keys; /* 0 if it has to wait for a lane */
};

static struct choice choose_keys(struct rrctl_thread *thread, bool is_hot)
{
	struct choice choice = { .annex = choose_annex(thread, is_hot) };

	if (!is_hot || !choice.annex)
		choice.home = rrctl_lane_choose(thread);
	if (choice.home == choice.annex)
		choice.annex = 0;
	if (choice.home || (is_hot && choice.annex))
		choice.keys = ((BIT(choice.home) | BIT(choice.annex)) & RRCTL_ALL_LANES) |
			      (is_hot ? BIT(RRCTL_KEY_HOT) : 0);
	return choice;
}

/* Those in the way of any such segment. */
unsigned long rrctl_lane_rivals(struct rrctl_thread *thread, struct rrctl_need *need, bool is_hot)
{
	unsigned long keys;

	if (thread->process->lanes.is_keyless) {
		need->opens = BIT(RRCTL_FIRST_LANE);
		return 0;
	}
	keys = choose_keys(thread, is_hot).keys;
	need->takes_any = !keys;
	need->opens = keys ?: RRCTL_ALL_LANES;
	return need->opens;
}

/* If there are too many, the pages stay until somebody wants them. */
void rrctl_lane_lend(struct rrctl_lane *lane, unsigned long start, unsigned long end)
{
	for (unsigned int i = 0; i < lane->nr_loans; i++) {
		if (lane->loans[i].end == start) {
			lane->loans[i].end = end;
			return;
		}
	}
	if (lane->nr_loans < RRCTL_LANE_LOANS_MAX)
		lane->loans[lane->nr_loans++] = (struct rrctl_range){ start, end };
}

static void take_loans_back(struct rrctl_lanes *lanes, unsigned int key)
{
	struct rrctl_lane *lane = &lanes->by_key[key];
	unsigned long addr, first = ULONG_MAX, end = 0;
	struct rrctl_owner *owner;

	mmap_read_lock(current->mm);
	for (unsigned int i = 0; i < lane->nr_loans && READ_ONCE(lanes->is_parallel); i++) {
		const struct rrctl_range *loan = &lane->loans[i];

		rrctl_for_each_owner(owner, addr, &lanes->owners, loan->start, loan->end) {
			if (owner->key != key)
				continue;
			WRITE_ONCE(owner->key, RRCTL_KEY_NONE);
			first = min(first, addr);
			end = max(end, addr + PAGE_SIZE);
		}
		if (end > loan->start && first < loan->end)
			rrctl_keys_strip(current->mm, loan->start, loan->end);
	}
	if (end)
		rrctl_keys_flush(current->mm, first, end);
	mmap_read_unlock(current->mm);
	lane->nr_loans = 0;
}

/* The thread is at a point, holds the token, and has no rivals. */
void rrctl_lane_open(struct rrctl_thread *thread, bool is_hot)
{
	struct rrctl_lanes *lanes = &thread->process->lanes;
	struct choice choice = lanes->is_keyless ?
				       (struct choice){ .keys = BIT(RRCTL_FIRST_LANE) } :
				       choose_keys(thread, is_hot);
	struct rrctl_runner *runner = &thread->runner;
	u64 now_ns = ktime_get_ns();
	unsigned int key;

	for_each_set_bit(key, &choice.keys, RRCTL_NR_KEYS) {
		if (lanes->by_key[key].nr_loans)
			take_loans_back(lanes, key);
		lanes->by_key[key].opened_ns = now_ns;
	}
	lanes->governor.steps++;
	if (lanes->is_keyless)
		rrctl_log_hazard(thread->process->log, RRCTL_HAZARD_RACE);
	runner->keys = choice.keys;
	runner->opened_ns = now_ns;
	runner->lane_pkru = rrctl_keys_rights(choice.keys);
	runner->home = choice.home ?: runner->home;
	runner->annex = choice.annex;
	spin_lock_bh(&lanes->lock);
	for_each_set_bit(key, &choice.keys, RRCTL_NR_KEYS)
		lanes->by_key[key].thread = thread;
	WRITE_ONCE(lanes->open, lanes->open | choice.keys);
	list_add_tail(&runner->among_open, &lanes->runners);
	spin_unlock_bh(&lanes->lock);
}

/* Its segment is about to end that way. */
void rrctl_lane_note_preemption(struct rrctl_thread *thread, u64 cost_ns)
{
	thread->process->lanes.governor.lost_ns += cost_ns;
	if ((thread->runner.keys & BIT(RRCTL_KEY_HOT)) && READ_ONCE(thread->runner.due_ns))
		rrctl_heat_forget(&thread->runner.heat, rrctl_lane_annex(thread));
}

/* All that the segment has done is in the log, or never will be. */
void rrctl_lane_close(struct rrctl_thread *thread)
{
	struct rrctl_lanes *lanes = &thread->process->lanes;
	struct rrctl_runner *runner = &thread->runner;

	if (!runner->keys)
		return;
	if (runner->rights == RRCTL_LANE_RIGHTS)
		rrctl_lane_set_rights(thread, RRCTL_ALL_RIGHTS);
	spin_lock_bh(&lanes->lock);
	list_del(&runner->among_open);
	if (!lanes->is_keyless || list_empty(&lanes->runners))
		WRITE_ONCE(lanes->open, lanes->open & ~runner->keys);
	WRITE_ONCE(runner->due_ns, 0);
	rrctl_lanes_advance(lanes);
	spin_unlock_bh(&lanes->lock);
	runner->keys = 0;
	runner->keeps_token = false;
}

/* The thread has been kicked, and holds the token. */
void rrctl_lane_attend(struct rrctl_thread *thread, bool is_empty)
{
	u64 due_ns = READ_ONCE(thread->runner.due_ns), now_ns;

	if (!due_ns)
		return;
	now_ns = ktime_get_ns();
	if (thread->runner.keys & BIT(RRCTL_KEY_HOT))
		due_ns = max(due_ns,
			     now_ns + STEPS_OF_WARNING * thread->process->lanes.governor.step_ns);
	/* A timer that has run out since its point would not be set again. */
	if (is_empty)
		rrctl_preempt_cancel(thread);
	if (now_ns < due_ns || !is_empty)
		rrctl_preempt_after(thread, due_ns - min(now_ns, due_ns));
	else
		rrctl_lane_close(thread);
}

static unsigned long rivals_of_lane(struct rrctl_thread *thread, struct rrctl_need *need)
{
	return rrctl_lane_rivals(thread, need, false);
}

static bool open_any(struct rrctl_thread *thread)
{
	struct rrctl_need need = { .rivals = rivals_of_lane };

	/* It may have left the gate since its last point, and what it did there is not in the log. */
	if (thread->process->lanes.is_keyless && !rrctl_point_is_reached(current_pt_regs()))
		return false;
	while (rrctl_point_hold(thread) && rrctl_governor_permits(thread) &&
	       rrctl_lanes_obtain(thread, &need)) {
		/* Another thread may have changed anything during the wait. */
		if (!thread->process->lanes.is_parallel || rrctl_governor_finds_obstacle(thread))
			continue;
		if (thread->process->lanes.is_keyless && !rrctl_gate_lets_out(thread))
			return false;
		rrctl_lane_open(thread, false);
		return true;
	}
	return false;
}

/* After a context switch, the wrapper of rseq runs before any user code does. */
static bool needs_token_again(const struct rrctl_thread *thread)
{
	return thread->runner.keeps_token || rrctl_preempt_has_begun(&thread->preemption) ||
	       (current->rseq && test_thread_flag(TIF_NOTIFY_RESUME));
}

/* The thread is leaving its outermost wrapper. Without a lane, it keeps the token. */
void rrctl_lane_depart(struct rrctl_thread *thread)
{
	struct rrctl_runner *runner = &thread->runner;
	struct rrctl_process *process = thread->process;

	runner->wants_all = false;
	if (unlikely(rrctl_process_is_stopped(process)))
		rrctl_lane_close(thread);
	if (!runner->keys && (thread->stray || !open_any(thread))) {
		runner->wants_all = false;
		rrctl_lane_set_rights(thread, RRCTL_OWN_RIGHTS);
		return;
	}
	if (!needs_token_again(thread))
		rrctl_token_release(&process->token, thread);
	if (!process->lanes.is_keyless)
		rrctl_lane_set_rights(thread, RRCTL_LANE_RIGHTS);
}

/* The thread is no longer one of its process's. */
void rrctl_lane_leave(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_lanes *lanes = &process->lanes;

	rrctl_lane_close(thread);
	rrctl_lane_set_rights(thread, RRCTL_OWN_RIGHTS);
	spin_lock_bh(&lanes->lock);
	for (unsigned int key = 0; key < RRCTL_NR_KEYS; key++) {
		if (lanes->by_key[key].thread == thread)
			lanes->by_key[key].thread = NULL;
	}
	spin_unlock_bh(&lanes->lock);
	if (rrctl_process_is_stopped(process))
		rrctl_lanes_end(process);
}
