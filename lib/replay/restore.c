// SPDX-License-Identifier: GPL-2.0-or-later
/* restore.c - builds mappings, and whole checkpoints, in the tracee. */
#include <inttypes.h>
#include <sys/mman.h>

#include "replay/contents.h"
#include "replay/headroom.h"
#include "replay/replayer.h"

/* Leaves pages of zeroes untouched, so that they cost no memory. */
static int write_pages(struct rrctl_replayer *replayer, uint64_t addr, const void *pages,
		       size_t size)
{
	for (size_t start = 0, end; start < size; start = end + RRCTL_PAGE_SIZE) {
		for (end = start; end < size && !is_all_zero(pages + end, RRCTL_PAGE_SIZE);)
			end += RRCTL_PAGE_SIZE;
		if (end > start && rrctl_space_write(&replayer->space, addr + start, pages + start,
						     end - start) != end - start)
			return rrctl_fail(replayer->error,
					  "cannot fill memory at %#" PRIx64 " for replay: %m",
					  addr);
	}
	return 0;
}

int rrctl_restore_mapping(struct rrctl_replayer *replayer, const struct rrctl_mapping *mapping,
			  struct rrctl_runs own)
{
	struct rrctl_span span = { mapping->start,  mapping->end,
				   mapping->prot,   mapping->flags & RRCTL_SPAN_FLAGS,
				   mapping->object, mapping->offset - mapping->start };
	struct rrctl_contents contents;
	uint64_t addr = mapping->start;

	if (rrctl_contents_init(&contents, replayer->recording, &replayer->files, mapping, own,
				replayer->error) ||
	    rrctl_space_map(&replayer->space, span))
		return -1;
	while ((addr = rrctl_contents_next(&contents, addr)) < mapping->end) {
		size_t size = min_u64(mapping->end - addr, RRCTL_WINDOW_BYTES);

		if (rrctl_contents_read(&contents, addr, replayer->window, size, replayer->error) ||
		    write_pages(replayer, addr, replayer->window, size))
			return -1;
		addr += size;
	}
	return 0;
}

static bool is_code(uint32_t prot)
{
	return (prot & (PROT_EXEC | PROT_WRITE)) == PROT_EXEC;
}

/* Unmaps all but what the next checkpoint may be able to use. */
int rrctl_restore_drop_data(struct rrctl_replayer *replayer)
{
	struct rrctl_space *space = &replayer->space;
	struct rrctl_span span;
	uint64_t from = 0;

	rrctl_for_each_span(span, &space->mapped, 0, RRCTL_ADDRESS_END) {
		struct rrctl_span view;

		if (!is_code(span.prot) ||
		    rrctl_ranges_first_in(&space->views, span.start, span.end, &view))
			continue;
		if (rrctl_space_unmap(space, from, span.start))
			return -1;
		from = span.end;
	}
	return rrctl_space_unmap(space, from, RRCTL_ADDRESS_END);
}

/* Code that is already in place keeps its breakpoints and translations. Returns 1, 0 or -1. */
static int is_in_place(struct rrctl_replayer *replayer, const struct rrctl_mapping *mapping,
		       struct rrctl_runs own)
{
	const struct rrctl_span *span = rrctl_ranges_from(&replayer->space.mapped, mapping->start);

	if (!span || span->start > mapping->start || span->end < mapping->end || !mapping->file ||
	    mapping->object || span->prot != mapping->prot ||
	    span->flags != (mapping->flags & RRCTL_SPAN_FLAGS))
		return 0;
	return rrctl_memory_holds(replayer, mapping, own);
}

static int restore_mappings(struct rrctl_replayer *replayer,
			    const struct rrctl_checkpoint *checkpoint)
{
	uint64_t done = 0;

	for (size_t i = 0; i < checkpoint->nr_mappings; i++) {
		const struct rrctl_mapping *mapping = &checkpoint->mappings[i];
		int stays = is_in_place(replayer, mapping, checkpoint->pages);

		if (stays < 0 || rrctl_space_unmap(&replayer->space, done, mapping->start) ||
		    (!stays && rrctl_restore_mapping(replayer, mapping, checkpoint->pages)))
			return -1;
		done = mapping->end;
	}
	return rrctl_space_unmap(&replayer->space, done, RRCTL_ADDRESS_END);
}

int rrctl_restore_checkpoint(struct rrctl_replayer *replayer,
			     const struct rrctl_checkpoint *checkpoint)
{
	const struct rrctl_thread_state *state = checkpoint->threads;

	rrctl_threads_clear(replayer);
	for (size_t i = 0; i < checkpoint->nr_threads; i++) {
		struct rrctl_thread *thread = rrctl_threads_add(replayer, state->tid);

		if (!thread)
			return -1;
		thread->cpu = state->cpu;
		thread->fs_base = state->fs_base;
		thread->gs_base = state->gs_base;
		memcpy(thread->regs, state->regs, sizeof(thread->regs));
		rrctl_xsave_import(&replayer->recorded_layout, thread->xsave, state + 1,
				   state->xsave_size);
		state = rrctl_checkpoint_next_thread(state);
	}

	if (rrctl_restore_drop_data(replayer) ||
	    rrctl_headroom_check(checkpoint->pages, replayer->error))
		return -1;
	return restore_mappings(replayer, checkpoint);
}
