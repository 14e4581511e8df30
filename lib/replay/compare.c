// SPDX-License-Identifier: GPL-2.0-or-later
/* compare.c - holds replay to the recording: at every event, and at every closing checkpoint. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "epoch/names.h"
#include "replay/replayer.h"

/* The trap, direction, alignment and ID flags. The rest are not the program's to set. */
#define CONTROL_FLAGS 0x240500

/* Those that have to agree. */
uint64_t rrctl_compare_flags(const struct rrctl_replayer *replayer)
{
	return CONTROL_FLAGS | (replayer->same_cpu ? RRCTL_ARITHMETIC_FLAGS : 0);
}

/* Returns a bit for each register that differs. A call copies the flags to r11. */
uint32_t rrctl_compare_all_regs(const struct rrctl_replayer *replayer, const __u64 *replayed,
				const __u64 *recorded, bool at_call)
{
	uint64_t flags = rrctl_compare_flags(replayer);
	uint32_t differing = 0;

	for (int i = 0; i < RRCTL_NR_REGS; i++) {
		bool holds_flags = i == RRCTL_RFLAGS || (at_call && i == RRCTL_R11);

		if ((replayed[i] ^ recorded[i]) & (holds_flags ? flags : UINT64_MAX))
			differing |= BIT(i);
	}
	return differing;
}

/* Returns the most telling of those, or -1. */
int rrctl_compare_regs(const struct rrctl_replayer *replayer, const __u64 *replayed,
		       const __u64 *recorded, bool at_call)
{
	uint32_t differing = rrctl_compare_all_regs(replayer, replayed, recorded, at_call);

	if (differing & BIT(RRCTL_RIP))
		return RRCTL_RIP;
	/* The last, which puts a call's arguments first. */
	return differing ? 31 - __builtin_clz(differing) : -1;
}

static struct rrctl_name describe_arrival(const struct rrctl_arrival *arrival)
{
	struct rrctl_name name = { "ran CPUID" };

	if (arrival->kind == RRCTL_POINT_CALL)
		snprintf(name.text, sizeof(name.text), "called %.40s",
			 rrctl_call_name(arrival->regs[RRCTL_RAX]).text);
	else if (arrival->kind == RRCTL_POINT_FAULT)
		snprintf(name.text, sizeof(name.text), "raised %.20s (address %p)",
			 rrctl_signal_name(arrival->signal.si_signo).text, arrival->signal.si_addr);
	else if (arrival->kind == RRCTL_POINT_RDTSC)
		snprintf(name.text, sizeof(name.text), "ran RDTSC");
	return name;
}

int rrctl_compare_arrival(struct rrctl_replayer *replayer, const struct rrctl_arrival *arrival,
			  const __u64 *recorded)
{
	enum rrctl_point kind = replayer->event_kind;
	int reg;

	if (kind == RRCTL_POINT_VDSO)
		kind = RRCTL_POINT_CALL;
	if (kind == RRCTL_POINT_RANDOM)
		kind = RRCTL_POINT_FAULT;
	reg = rrctl_compare_regs(replayer, arrival->regs, recorded, kind == RRCTL_POINT_CALL);
	if (arrival->kind != kind || reg == RRCTL_RIP)
		return rrctl_diverge(replayer,
				     "the thread %s at %#llx; the recorded event is at %#llx",
				     describe_arrival(arrival).text, arrival->regs[RRCTL_RIP],
				     recorded[RRCTL_RIP]);
	if (reg >= 0)
		return rrctl_diverge(replayer, "register %s is %#llx, but was recorded as %#llx",
				     rrctl_reg_name(reg), arrival->regs[reg], recorded[reg]);
	return 0;
}

static int compare_thread(struct rrctl_replayer *replayer, const struct rrctl_thread *thread,
			  const struct rrctl_thread_state *state)
{
	const char *vectors;
	int reg;

	replayer->selected = state->tid;
	if (!thread)
		return rrctl_diverge(replayer, "the thread does not exist");
	reg = rrctl_compare_regs(replayer, thread->regs, state->regs, false);
	if (reg >= 0)
		return rrctl_diverge(replayer, "register %s is %#llx, but was recorded as %#llx",
				     rrctl_reg_name(reg), thread->regs[reg], state->regs[reg]);
	if (thread->fs_base != state->fs_base || thread->gs_base != state->gs_base)
		return rrctl_diverge(replayer, "the base of FS or GS is not the recorded one");

	rrctl_xsave_import(&replayer->recorded_layout, replayer->window, state + 1,
			   state->xsave_size);
	vectors = rrctl_xsave_difference(&replayer->recorded_layout, thread->xsave,
					 replayer->window, replayer->same_cpu);
	return vectors ? rrctl_diverge(replayer, "the %s are not the recorded ones", vectors) : 0;
}

static int compare_threads(struct rrctl_replayer *replayer,
			   const struct rrctl_checkpoint *checkpoint)
{
	size_t count = rrctl_buffer_count(&replayer->threads, struct rrctl_thread);
	const struct rrctl_thread_state *state = checkpoint->threads;
	uint32_t selected = replayer->selected;

	if (count != checkpoint->nr_threads)
		return rrctl_diverge(replayer, "there are %zu threads, but %zu were recorded",
				     count, checkpoint->nr_threads);
	if (rrctl_threads_unload(replayer))
		return -1;
	for (size_t i = 0; i < count; i++, state = rrctl_checkpoint_next_thread(state)) {
		const struct rrctl_thread *thread = rrctl_threads_find(replayer, state->tid);

		if (!compare_thread(replayer, thread, state))
			continue;
		if (thread)
			rrctl_evidence_add_thread(replayer, thread->regs, state->regs, false);
		return -1;
	}
	replayer->selected = selected;
	return 0;
}

static struct rrctl_name describe_span(const struct rrctl_span *span)
{
	struct rrctl_name name = { "none" };

	if (span)
		snprintf(name.text, sizeof(name.text), "%#" PRIx64 "-%#" PRIx64 " %c%c%c",
			 span->start, span->end, span->prot & PROT_READ ? 'r' : '-',
			 span->prot & PROT_WRITE ? 'w' : '-', span->prot & PROT_EXEC ? 'x' : '-');
	return name;
}

static int compare_layout(struct rrctl_replayer *replayer,
			  const struct rrctl_checkpoint *checkpoint)
{
	struct rrctl_ranges recorded __cleanup_ranges = {};

	for (size_t i = checkpoint->nr_mappings; i--;) {
		const struct rrctl_mapping *mapping = &checkpoint->mappings[i];

		/* The kernel also grows a stack by reading it, which leaves no trace in the log. */
		if ((mapping->flags & RRCTL_MAP_GROWSDOWN) &&
		    rrctl_space_grow_stack(&replayer->space, mapping->start) < 0)
			return -1;
	}
	for (size_t i = 0; i < checkpoint->nr_mappings; i++) {
		const struct rrctl_mapping *mapping = &checkpoint->mappings[i];
		struct rrctl_span span = { mapping->start, mapping->end, mapping->prot,
					   .flags = mapping->flags & RRCTL_SPAN_FLAGS };

		if (rrctl_ranges_set(&recorded, span, replayer->error))
			return -1;
	}

	for (uint64_t addr = 0;;) {
		const struct rrctl_span *ours = rrctl_ranges_from(&replayer->space.mapped, addr);
		const struct rrctl_span *theirs = rrctl_ranges_from(&recorded, addr);

		if (!ours && !theirs)
			return 0;
		if (!ours || !theirs || memcmp(ours, theirs, sizeof(*ours)))
			return rrctl_diverge(replayer,
					     "the next mapping is %s, but was recorded as %s",
					     describe_span(ours).text, describe_span(theirs).text);
		addr = ours->end;
	}
}

int rrctl_compare_checkpoint(struct rrctl_replayer *replayer,
			     const struct rrctl_checkpoint *checkpoint)
{
	return compare_threads(replayer, checkpoint)	    ?:
		       compare_layout(replayer, checkpoint) ?:
		       rrctl_memory_compare(replayer, checkpoint);
}
