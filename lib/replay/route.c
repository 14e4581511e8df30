// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * route.c - follows a thread's changes of CPU between two points; they matter only to CPUID.
 *
 * The native gear finds each with a hardware breakpoint, and the translator with a trap.
 */
#include "replay/replayer.h"

/* A change of CPU in a loop is taken to have happened by then. */
#define PASSES_MAX 128
/* Inside a string instruction these have moved on from what its breakpoint sees. */
#define IGNORED (BIT(RRCTL_RCX) | BIT(RRCTL_RSI) | BIT(RRCTL_RDI) | BIT(RRCTL_RFLAGS))

static void instrument(void *context, struct rrctl_emitter *emitter, uint64_t addr,
		       const struct rrctl_instruction *instruction)
{
	const struct rrctl_route *route = context;
	struct rrctl_witness witnesses[RRCTL_NR_REGS];
	uint32_t ignored = BIT(RRCTL_RIP) | BIT(RRCTL_RFLAGS);
	size_t count = 0;

	if (!route->trap_set || addr != route->next->regs[RRCTL_RIP])
		return;
	if (rrctl_decode_repeats(&instruction->info))
		ignored |= IGNORED | BIT(RRCTL_RAX);
	for (unsigned int i = RRCTL_NR_REGS; i--;) {
		if (!(ignored & BIT(i)))
			witnesses[count++] = (struct rrctl_witness){ RRCTL_WITNESS_REGISTER, i, 0,
								     route->next->regs[i] };
	}
	rrctl_emit_trap(emitter, witnesses, count);
}

void rrctl_route_init(struct rrctl_route *route)
{
	*route = (struct rrctl_route){ .tool = { instrument, route } };
}

static void stop_watching(struct rrctl_replayer *replayer)
{
	struct rrctl_route *route = &replayer->route;

	if (route->breakpoint_set)
		rrctl_tracee_break_at(&replayer->tracee, 0);
	if (route->trap_set)
		rrctl_translator_refresh(replayer->translator, route->next->regs[RRCTL_RIP]);
	route->breakpoint_set = false;
	route->trap_set = false;
}

static void take_move(struct rrctl_route *route, struct rrctl_thread *thread)
{
	thread->cpu = route->next++->cpu;
	route->left--;
	route->passes = 0;
}

/* Watches for the next change, in the present gear. Those that it cannot are taken as made. */
void rrctl_route_await(struct rrctl_replayer *replayer, struct rrctl_thread *thread)
{
	struct rrctl_route *route = &replayer->route;

	stop_watching(replayer);
	for (; route->left; take_move(route, thread)) {
		uint64_t addr = route->next->regs[RRCTL_RIP];

		if (!replayer->cpuid_varies || !addr)
			continue;
		if (replayer->translating) {
			route->trap_set = true;
			rrctl_translator_refresh(replayer->translator, addr);
			return;
		}
		route->breakpoint_set = rrctl_tracee_break_at(&replayer->tracee, addr);
		if (route->breakpoint_set)
			return;
	}
}

void rrctl_route_begin(struct rrctl_replayer *replayer, struct rrctl_thread *thread)
{
	replayer->route.next = replayer->moves.data;
	replayer->route.left = rrctl_buffer_count(&replayer->moves, struct rrctl_move);
	rrctl_route_await(replayer, thread);
}

/* The tracee has stopped at the next change's instruction, with @regs. */
void rrctl_route_pass(struct rrctl_replayer *replayer, struct rrctl_thread *thread,
		      const __u64 *regs)
{
	struct rrctl_route *route = &replayer->route;

	if (!(rrctl_compare_all_regs(replayer, regs, route->next->regs, false) & ~IGNORED) ||
	    ++route->passes == PASSES_MAX) {
		stop_watching(replayer);
		take_move(route, thread);
		rrctl_route_await(replayer, thread);
	} else if (replayer->translating) {
		rrctl_translator_pass(replayer->translator);
	}
}

void rrctl_route_end(struct rrctl_replayer *replayer, struct rrctl_thread *thread)
{
	stop_watching(replayer);
	while (replayer->route.left)
		take_move(&replayer->route, thread);
	replayer->moves.size = 0;
}
