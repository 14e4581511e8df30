// SPDX-License-Identifier: GPL-2.0
/*
 * governor.c - decides whether a process's threads run in parallel.
 *
 * They begin to once they wait for each other. From then on the process earns the time that it runs
 * beyond one CPU's, and otherwise pays for its faults and preemptions. When its credit is gone it
 * becomes serial again, for long enough that the attempts cost only a few percent.
 */
#include "parallel/governor.h"

#include <linux/pkeys.h>

#include "point.h"

#define WINDOW_NS (32 * NSEC_PER_MSEC)
/* For learning which pages belong where. */
#define FIRST_CREDIT_NS (40 * NSEC_PER_MSEC)
#define CREDIT_MAX_NS (400 * NSEC_PER_MSEC)
#define ALLOWANCE_DIVISOR 32
#define REST_NS NSEC_PER_SEC
#define DOUBLINGS_MAX 5
/* --threads parallel has this much more credit, and rests this much less. */
#define EAGERNESS 8
/* Entering the kernel and refilling the TLB cost about twice what can be timed of a step. */
#define STEP_PER_TIMED 3

/* Returns RRCTL_PARALLEL if there is none, as does the next. */
static enum rrctl_threading find_lasting_obstacle(const struct rrctl_process *process)
{
	const struct rrctl_options *options = &process->tree->options;

	if (options->serial || options->chaos)
		return RRCTL_SERIAL_ASKED;
	if (!options->sync && !cpu_feature_enabled(X86_FEATURE_OSPKE))
		return RRCTL_SERIAL_NO_KEYS;
	if (options->pt_bytes)
		return RRCTL_SERIAL_TRACED;
	if (!options->sync && READ_ONCE(process->lanes.governor.uses_rights))
		return RRCTL_SERIAL_OWN_KEYS;
	if (READ_ONCE(process->sharer.shares) || READ_ONCE(process->nr_lodgers))
		return RRCTL_SERIAL_SHARES;
	if (READ_ONCE(process->lasting_hazards) & RRCTL_HAZARD_ASYNC_IO)
		return RRCTL_SERIAL_ASYNC_IO;
	return RRCTL_PARALLEL;
}

static enum rrctl_threading find_obstacle(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	enum rrctl_threading reason = find_lasting_obstacle(process);

	if (reason != RRCTL_PARALLEL)
		return reason;
	if (!process->lanes.is_keyless &&
	    READ_ONCE(current->mm->context.pkey_allocation_map) != BIT(RRCTL_KEY_NONE))
		return RRCTL_SERIAL_OWN_KEYS;
	if (current->ptrace)
		return RRCTL_SERIAL_TRACED;
	if (!process->present || process->token.closed || READ_ONCE(thread->summoned) ||
	    READ_ONCE(process->tree->phase) != RRCTL_RECORDING)
		return RRCTL_SERIAL_IDLE;
	return RRCTL_PARALLEL;
}

bool rrctl_governor_finds_obstacle(struct rrctl_thread *thread)
{
	return find_obstacle(thread) != RRCTL_PARALLEL;
}

/* In user mode, of all threads, since the last call. It is sampled by the tick. */
static u64 take_runtime(struct rrctl_process *process)
{
	struct rrctl_thread *thread;
	u64 sum_ns = 0;

	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling) {
		u64 runtime_ns = READ_ONCE(thread->task->utime);

		sum_ns += runtime_ns - thread->runner.runtime_ns;
		thread->runner.runtime_ns = runtime_ns;
	}
	spin_unlock(&process->threads_lock);
	return sum_ns;
}

static void begin_window(struct rrctl_process *process, u64 now_ns)
{
	struct rrctl_governor *governor = &process->lanes.governor;

	governor->window_ns = now_ns;
	governor->wanted_ticks = atomic_long_read(&process->token.wanted_ticks);
	governor->steps = 0;
	governor->lost_ns = 0;
}

static unsigned int eagerness(const struct rrctl_process *process)
{
	return process->tree->options.parallel ? EAGERNESS : 1;
}

/* Whether its threads have waited for a quarter of a whole window. */
static bool is_congested(struct rrctl_process *process, u64 now_ns)
{
	struct rrctl_governor *governor = &process->lanes.governor;
	u64 elapsed_ns = now_ns - governor->window_ns;
	long ticks = atomic_long_read(&process->token.wanted_ticks) - governor->wanted_ticks;

	if (elapsed_ns < WINDOW_NS)
		return false;
	begin_window(process, now_ns);
	return ticks * TICK_NSEC >= min(elapsed_ns / 4, WINDOW_NS);
}

/* The thread is at a point, and others wait for its token. */
void rrctl_governor_consider(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_governor *governor = &process->lanes.governor;
	bool is_asked = process->tree->options.parallel || process->tree->options.sync;
	u64 now_ns = thread->point_ns;
	enum rrctl_threading obstacle;

	if (process->lanes.is_parallel || now_ns < max(governor->retry_ns, governor->window_ns) ||
	    !process->epoch || (!is_asked && !is_congested(process, now_ns)))
		return;
	obstacle = find_obstacle(thread);
	if (obstacle == RRCTL_PARALLEL && process->lanes.is_keyless && !thread->runner.gate)
		obstacle = RRCTL_SERIAL_NO_GATE;
	if (obstacle != RRCTL_PARALLEL) {
		WRITE_ONCE(governor->reason, obstacle);
		return;
	}
	governor->began_ns = now_ns;
	governor->credit_ns = FIRST_CREDIT_NS * eagerness(process);
	take_runtime(process);
	begin_window(process, now_ns);
	rrctl_lanes_begin(process);
}

/* The thread is at a point. Afterwards the process is serial, if it is still being recorded. */
void rrctl_governor_retreat(struct rrctl_thread *thread, enum rrctl_threading reason)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_governor *governor = &process->lanes.governor;
	u64 now_ns, rest_ns;

	if (!rrctl_point_hold_all(thread) || !process->lanes.is_parallel)
		return;
	rrctl_lanes_end(process);
	now_ns = ktime_get_mono_fast_ns();
	WRITE_ONCE(governor->reason, reason);
	rest_ns = (REST_NS << min(governor->failures++, DOUBLINGS_MAX)) / eagerness(process);
	if (now_ns > governor->began_ns + rest_ns) {
		governor->failures = 0;
		rest_ns = REST_NS / EAGERNESS;
	}
	governor->retry_ns = now_ns + rest_ns;
	begin_window(process, now_ns);
}

static bool has_credit(struct rrctl_process *process, u64 now_ns)
{
	struct rrctl_governor *governor = &process->lanes.governor;
	s64 elapsed_ns = now_ns - governor->window_ns, overlap_ns, lost_ns;

	if (elapsed_ns < WINDOW_NS)
		return true;
	overlap_ns = take_runtime(process) - elapsed_ns;
	lost_ns = governor->lost_ns + governor->steps * governor->step_ns;
	/* What falls short of one CPU's time may also be the program's own idleness. */
	governor->credit_ns += max(overlap_ns, -lost_ns) + elapsed_ns / ALLOWANCE_DIVISOR;
	governor->credit_ns = min_t(s64, governor->credit_ns, CREDIT_MAX_NS);
	begin_window(process, now_ns);
	return governor->credit_ns >= 0;
}

/* Whether the thread, which is at a point and holds the token, may open a segment. */
bool rrctl_governor_permits(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	enum rrctl_threading reason;

	if (!process->lanes.is_parallel)
		return false;
	reason = find_obstacle(thread);
	if (reason == RRCTL_PARALLEL && !has_credit(process, thread->point_ns))
		reason = RRCTL_SERIAL_CONTENDED;
	if (reason != RRCTL_PARALLEL)
		rrctl_governor_retreat(thread, reason);
	return reason == RRCTL_PARALLEL;
}

/* A step that was interrupted tells nothing, so the estimate follows the quick ones. */
void rrctl_governor_note_step(struct rrctl_governor *governor, u64 taken_ns)
{
	u64 step_ns = STEP_PER_TIMED * taken_ns;

	governor->steps++;
	if (governor->step_ns && step_ns > governor->step_ns)
		step_ns = governor->step_ns + governor->step_ns / 64 + 1;
	else if (governor->step_ns)
		step_ns = (7 * governor->step_ns + step_ns) / 8;
	WRITE_ONCE(governor->step_ns, step_ns);
}

/* Needs no token. */
enum rrctl_threading rrctl_governor_state(const struct rrctl_process *process)
{
	enum rrctl_threading reason = find_lasting_obstacle(process);

	if (READ_ONCE(process->lanes.is_parallel))
		return process->lanes.is_keyless ? RRCTL_PARALLEL_SYNC : RRCTL_PARALLEL;
	return reason != RRCTL_PARALLEL ? reason : READ_ONCE(process->lanes.governor.reason);
}
