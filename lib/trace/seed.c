// SPDX-License-Identifier: GPL-2.0-or-later
/* seed.c - finds the calls that threads are already in, when a trace begins at a checkpoint. */
#include "replay/contents.h"
#include "trace/tracer.h"

struct memory {
	struct rrctl_tracer *tracer;
	const struct rrctl_checkpoint *checkpoint;
	uint64_t page; /* the one in @bytes, or 1 */
	uint8_t bytes[RRCTL_PAGE_SIZE];
};

static bool load_page(struct memory *memory, uint64_t page)
{
	const struct rrctl_checkpoint *checkpoint = memory->checkpoint;
	const struct rrctl_mapping *mapping = rrctl_checkpoint_find(checkpoint, page);
	struct rrctl_contents contents;
	struct rrctl_error ignored; /* the walk just ends there */

	memory->page = 1;
	if (!mapping ||
	    rrctl_contents_init(&contents, memory->tracer->recording, memory->tracer->files,
				mapping, checkpoint->pages, &ignored) ||
	    rrctl_contents_read(&contents, page, memory->bytes, RRCTL_PAGE_SIZE, &ignored))
		return false;
	memory->page = page;
	return true;
}

static bool peek(void *context, uint64_t addr, uint64_t *word)
{
	uint64_t page = ALIGN_DOWN(addr, RRCTL_PAGE_SIZE);
	struct memory *memory = context;

	if (addr % sizeof(*word) || (memory->page != page && !load_page(memory, page)))
		return false;
	memcpy(word, memory->bytes + (addr - page), sizeof(*word));
	return true;
}

static int seed(struct rrctl_strand *strand, struct memory *memory, const __u64 *regs)
{
	struct rrctl_symbols *symbols = strand->tracer->options->symbols;
	const struct rrctl_function *signal = rrctl_symbols_invent(symbols, "[signal]");
	struct rrctl_buffer callers __cleanup_buffer = {};

	strand->signal = 0;
	strand->ends_signal = false;
	if (!signal || rrctl_stack_cut(&strand->stack, 0) ||
	    rrctl_symbols_unwind(symbols, regs, peek, memory, RRCTL_FRAMES_MAX, &callers))
		return -1;
	return rrctl_stack_seed(&strand->stack, &callers, signal);
}

static int end_missing(struct rrctl_tracer *tracer)
{
	struct rrctl_buffer missing __cleanup_buffer = {};
	struct rrctl_strand *strand;

	rrctl_for_each_value(strand, &tracer->strands) {
		if (strand->generation != tracer->generation &&
		    rrctl_buffer_append(&missing, &strand->track.tid, sizeof(uint32_t),
					tracer->error))
			return -1;
	}
	for (size_t i = 0; i < rrctl_buffer_count(&missing, uint32_t); i++) {
		if (rrctl_strand_end(
			    rrctl_table_get(&tracer->strands, ((uint32_t *)missing.data)[i])))
			return -1;
	}
	return 0;
}

/* Across an irrevocable call, a stack is kept: it knows of tail calls, which unwinding does not. */
int rrctl_strands_restore(struct rrctl_tracer *tracer, const struct rrctl_checkpoint *checkpoint)
{
	struct memory memory = { tracer, checkpoint, .page = 1 };
	const struct rrctl_thread_state *state = checkpoint->threads;

	tracer->generation++;
	for (size_t i = 0; i < checkpoint->nr_threads; i++) {
		struct rrctl_strand *strand;

		if (rrctl_strand_get(tracer, state->tid, &strand))
			return -1;
		if (strand)
			strand->generation = tracer->generation;
		if (strand && tracer->keeps_stacks &&
		    !(tracer->goes_on && rrctl_stack_depth(&strand->stack)) &&
		    seed(strand, &memory, state->regs))
			return -1;
		state = rrctl_checkpoint_next_thread(state);
	}
	return end_missing(tracer);
}
