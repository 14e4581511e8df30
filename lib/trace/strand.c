// SPDX-License-Identifier: GPL-2.0-or-later
/* strand.c - keeps a thread's stack, and shows the sink the wanted part of it. */
#include <fnmatch.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "epoch/names.h"
#include "trace/tracer.h"

#define SYSCALL_LENGTH 2

/* Returns 1 if the function is one of those wanted, 0 or -1. */
static int is_wanted(struct rrctl_tracer *tracer, const struct rrctl_function *function)
{
	const struct rrctl_trace_options *options = tracer->options;
	size_t known = tracer->verdicts.size;
	uint8_t *verdict;

	if (!options->nr_functions)
		return 1;
	if (function->number >= known) {
		if (rrctl_buffer_resize(&tracer->verdicts, function->number + 1, tracer->error))
			return -1;
		memset(tracer->verdicts.data + known, 0, tracer->verdicts.size - known);
	}
	verdict = tracer->verdicts.data + function->number;
	for (size_t i = 0; !*verdict && i < options->nr_functions; i++) {
		if (!function->is_stub && (!strcmp(options->functions[i], function->name) ||
					   !fnmatch(options->functions[i], function->name, 0)))
			*verdict = 2;
	}
	*verdict = *verdict ?: 1;
	return *verdict - 1;
}

/* Brings the track up to the present. */
void rrctl_strand_stamp(struct rrctl_strand *strand)
{
	const struct rrctl_tracer *tracer = strand->tracer;
	uint64_t now_ns = rrctl_window_now_ns(&tracer->window);

	strand->track.ns = max_u64(strand->track.ns, now_ns - min_u64(now_ns, tracer->origin_ns));
	strand->track.instructions =
		strand->instructions + (strand == tracer->running ? tracer->window.done : 0);
}

/* A PLT's stub is not shown, and what it leads to seems to have been called directly. */
static int enter(struct rrctl_strand *strand, const struct rrctl_frame *frame)
{
	const struct rrctl_sink *sink = strand->tracer->options->sink;
	struct rrctl_frame shown = *frame;

	strand->tracer->result->met_function = true;
	if (!sink->enter || frame->symbol.function->is_stub)
		return 0;
	if (frame != rrctl_stack_at(&strand->stack, 0) && frame[-1].symbol.function->is_stub &&
	    frame->kind >= RRCTL_FRAME_TAIL_CALLED) {
		shown.site = frame[-1].site;
		shown.kind = frame[-1].kind;
	}
	rrctl_strand_stamp(strand);
	if (sink->enter(sink->context, &strand->track, &shown))
		return -1;
	strand->track.depth++;
	return 0;
}

static int leave(struct rrctl_strand *strand, const struct rrctl_frame *frame)
{
	const struct rrctl_sink *sink = strand->tracer->options->sink;

	if (!sink->enter || frame->symbol.function->is_stub)
		return 0;
	strand->track.depth--;
	if (!sink->leave)
		return 0;
	rrctl_strand_stamp(strand);
	return sink->leave(sink->context, &strand->track, frame);
}

static int find(void *context, uint64_t addr, struct rrctl_symbol *symbol)
{
	const struct rrctl_strand *strand = context;

	return rrctl_symbols_find(strand->tracer->options->symbols, addr, symbol);
}

static int pushed(void *context, const struct rrctl_frame *frame)
{
	struct rrctl_strand *strand = context;

	if (!strand->root) {
		int wanted = is_wanted(strand->tracer, frame->symbol.function);

		if (wanted <= 0)
			return wanted;
		strand->root = rrctl_stack_depth(&strand->stack);
	}
	return strand->is_shown ? enter(strand, frame) : 0;
}

static int popping(void *context, const struct rrctl_frame *frame)
{
	struct rrctl_strand *strand = context;

	if (!strand->root)
		return 0;
	if (strand->root == rrctl_stack_depth(&strand->stack))
		strand->root = 0;
	return strand->is_shown ? leave(strand, frame) : 0;
}

/* Makes the strand if need be. It is NULL for a thread that is not wanted. */
int rrctl_strand_get(struct rrctl_tracer *tracer, uint32_t tid, struct rrctl_strand **strand)
{
	static const struct rrctl_stack_ops ops = { find, pushed, popping };
	const struct rrctl_trace_options *options = tracer->options;
	bool wanted = !options->nr_tids;

	for (size_t i = 0; i < options->nr_tids; i++)
		wanted |= options->tids[i] == tid;
	*strand = rrctl_table_get(&tracer->strands, tid);
	if (*strand || !wanted)
		return 0;
	*strand = malloc(sizeof(**strand));
	if (rrctl_table_add(&tracer->strands, tid, *strand, tracer->error)) {
		free(*strand);
		return -1;
	}
	**strand = (struct rrctl_strand){ .tracer = tracer,
					  .track.tid = tid,
					  .stack = { &ops, *strand, tracer->error } };
	return 0;
}

void rrctl_strand_destroy(void *strand)
{
	rrctl_stack_deinit(&((struct rrctl_strand *)strand)->stack);
	free(strand);
}

/* The thread is gone. */
int rrctl_strand_end(struct rrctl_strand *strand)
{
	if (rrctl_strand_show(strand, false))
		return -1;
	rrctl_table_remove(&strand->tracer->strands, strand->track.tid);
	rrctl_strand_destroy(strand);
	return 0;
}

/* Has the sink enter or leave all the wanted frames, as the window opens or closes. */
int rrctl_strand_show(struct rrctl_strand *strand, bool shown)
{
	size_t depth = rrctl_stack_depth(&strand->stack);

	if (strand->is_shown == shown)
		return 0;
	strand->is_shown = shown;
	strand->tracer->result->met_thread = true;
	for (size_t i = 0; strand->root && strand->root + i <= depth; i++) {
		if (shown ? enter(strand, rrctl_stack_at(&strand->stack, strand->root - 1 + i)) :
			    leave(strand, rrctl_stack_at(&strand->stack, depth - 1 - i)))
			return -1;
	}
	return 0;
}

static const struct rrctl_function *invent(struct rrctl_strand *strand, struct rrctl_name name)
{
	char bracketed[sizeof(name.text) + 2];

	snprintf(bracketed, sizeof(bracketed), "[%s]", name.text);
	return rrctl_symbols_invent(strand->tracer->options->symbols, bracketed);
}

/* Follows what the kernel has done to the thread, which now has @regs. */
int rrctl_strand_settle(struct rrctl_strand *strand, const __u64 *regs)
{
	const struct rrctl_function *signal;
	bool ends_signal = strand->ends_signal;

	if (!strand->tracer->keeps_stacks)
		return 0;
	strand->ends_signal = false;
	if (!strand->signal)
		return rrctl_stack_resume(&strand->stack, regs[RRCTL_RIP], regs[RRCTL_RSP],
					  ends_signal);
	signal = invent(strand, rrctl_signal_name(strand->signal));
	strand->signal = 0;
	if (!signal)
		return -1;
	return rrctl_stack_signal(&strand->stack, signal, regs[RRCTL_RIP], regs[RRCTL_RSP]);
}

/* A handler is known only from the registers that follow. */
int rrctl_strand_signal(struct rrctl_strand *strand, uint32_t number, bool is_fatal)
{
	const struct rrctl_function *signal;

	strand->signal = is_fatal ? 0 : number;
	if (!is_fatal || !strand->tracer->keeps_stacks)
		return 0;
	signal = invent(strand, rrctl_signal_name(number));
	return signal ? rrctl_stack_enter_kernel(&strand->stack, signal, 0) : -1;
}

int rrctl_strand_inline(struct rrctl_strand *strand, uint64_t addr)
{
	const struct rrctl_inlines *inlines =
		rrctl_symbols_inlines(strand->tracer->options->symbols, addr);

	return inlines ? rrctl_stack_inline(&strand->stack, inlines) : -1;
}

int rrctl_strand_call_system(struct rrctl_strand *strand, const __u64 *regs)
{
	uint64_t site = regs[RRCTL_RIP] - SYSCALL_LENGTH;
	const struct rrctl_function *call;

	if (!strand->tracer->keeps_stacks)
		return 0;
	strand->ends_signal = regs[RRCTL_RAX] == SYS_rt_sigreturn;
	/* The number is the program's to choose, and each name takes memory. */
	call = invent(strand, rrctl_call_name((uint16_t)regs[RRCTL_RAX]));
	if (!call || (strand->tracer->options->inlines && rrctl_strand_inline(strand, site)))
		return -1;
	return rrctl_stack_enter_kernel(&strand->stack, call, site);
}
