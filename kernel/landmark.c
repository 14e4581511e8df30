// SPDX-License-Identifier: GPL-2.0
/*
 * landmark.c - brings a thread to a place that its count of branches names beyond doubt.
 *
 * A loop without a conditional branch passes one instruction many times with one count, and even
 * with the same registers. So the thread runs on until it next comes to the instruction that it
 * was stopped at. If the count has grown by then, no earlier pass can have had the new one.
 */
#include "landmark.h"

#include <linux/hw_breakpoint.h>

#include "thread.h"

#define ATTEMPTS_MAX 4
#define FIRST_PATIENCE_NS (50 * NSEC_PER_USEC)

static void note_hit(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct rrctl_thread *thread = event->overflow_handler_context;

	thread->preemption.landmark.hits++;
	rrctl_thread_kick(thread);
}

static bool set_breakpoint(struct rrctl_thread *thread, struct pt_regs *regs)
{
	struct rrctl_landmark *landmark = &thread->preemption.landmark;
	struct perf_event_attr attributes;
	struct perf_event *event;

	ptrace_breakpoint_init(&attributes);
	attributes.bp_addr = regs->ip;
	attributes.bp_len = sizeof(long);
	attributes.bp_type = HW_BREAKPOINT_X;
	event = register_user_hw_breakpoint(&attributes, note_hit, thread, current);
	if (IS_ERR(event))
		return false;
	landmark->breakpoint = event;
	landmark->addr = regs->ip;
	landmark->hits = 0;
	regs->flags |= X86_EFLAGS_RF; /* the present pass does not count */
	return true;
}

static void clear_breakpoint(struct rrctl_landmark *landmark)
{
	unregister_hw_breakpoint(landmark->breakpoint);
	landmark->breakpoint = NULL;
}

/* For the token's holder, between two points. */
enum rrctl_seeking rrctl_landmark_seek(struct rrctl_thread *thread, struct pt_regs *regs)
{
	struct rrctl_landmark *landmark = &thread->preemption.landmark;
	s64 before = landmark->branches, count = rrctl_counter_read(&thread->counter);

	clear_breakpoint(landmark);
	/* A debugger may want all of the debug registers. */
	if (count < 0 || current->ptrace || (regs->flags & X86_EFLAGS_TF))
		return RRCTL_LANDMARK_NONE;
	landmark->branches = count - thread->counter.base;
	if (landmark->hits == 1 && regs->ip == landmark->addr && landmark->branches > before) {
		regs->flags &= ~X86_EFLAGS_RF;
		return RRCTL_LANDMARK_FOUND;
	}
	if (landmark->hits || landmark->attempts++ >= ATTEMPTS_MAX || !set_breakpoint(thread, regs))
		return RRCTL_LANDMARK_NONE;
	return RRCTL_LANDMARK_PENDING;
}

/* How long the present attempt may take, before another is made from wherever the thread is then. */
u64 rrctl_landmark_patience_ns(const struct rrctl_landmark *landmark)
{
	return FIRST_PATIENCE_NS << 2 * (landmark->attempts - 1);
}

void rrctl_landmark_reset(struct rrctl_landmark *landmark)
{
	clear_breakpoint(landmark);
	*landmark = (struct rrctl_landmark){};
}
