// SPDX-License-Identifier: LGPL-2.1-or-later
#include "epoch/checkpoint.h"

#include <sys/mman.h>

/* The legacy area and the header. */
#define XSAVE_MIN 576

bool rrctl_range_is_valid(uint64_t start, uint64_t end)
{
	return start < end && end <= RRCTL_ADDRESS_END && !((start | end) % RRCTL_PAGE_SIZE);
}

bool rrctl_mapping_is_valid(const struct rrctl_mapping *mapping)
{
	return rrctl_range_is_valid(mapping->start, mapping->end) &&
	       !(mapping->offset % RRCTL_PAGE_SIZE) && mapping->offset <= INT64_MAX &&
	       !(mapping->prot & ~(PROT_READ | PROT_WRITE | PROT_EXEC)) &&
	       !(mapping->flags & ~RRCTL_MAP_ALL_FLAGS);
}

bool rrctl_xsave_size_is_valid(size_t size)
{
	return size >= XSAVE_MIN && size <= RRCTL_XSAVE_MAX && !(size % sizeof(uint64_t));
}

static bool mappings_are_valid(const struct rrctl_checkpoint *checkpoint)
{
	for (size_t i = 0; i < checkpoint->nr_mappings; i++) {
		const struct rrctl_mapping *mapping = &checkpoint->mappings[i];

		if (!rrctl_mapping_is_valid(mapping) || (i && mapping->start < mapping[-1].end))
			return false;
	}
	return true;
}

static bool threads_are_valid(const struct rrctl_checkpoint *checkpoint, size_t size)
{
	const struct rrctl_thread_state *thread = checkpoint->threads;

	for (size_t i = 0; i < checkpoint->nr_threads; i++) {
		if (size < sizeof(*thread) || !rrctl_xsave_size_is_valid(thread->xsave_size) ||
		    size - sizeof(*thread) < thread->xsave_size)
			return false;
		size -= sizeof(*thread) + thread->xsave_size;
		thread = rrctl_checkpoint_next_thread(thread);
	}
	return !size && checkpoint->nr_threads && checkpoint->nr_threads <= RRCTL_THREADS_MAX;
}

static bool parse(struct rrctl_checkpoint *checkpoint, uint64_t offset)
{
	const struct rrctl_checkpoint_head *head = checkpoint->payload.data;
	size_t size = checkpoint->payload.size, tables_size;

	if (size < sizeof(*head) || head->nr_runs > size)
		return false;
	tables_size = head->nr_mappings * sizeof(struct rrctl_mapping) +
		      head->nr_runs * sizeof(struct rrctl_run);
	if (tables_size > size - sizeof(*head))
		return false;

	checkpoint->mappings = (const void *)(head + 1);
	checkpoint->nr_mappings = head->nr_mappings;
	checkpoint->pages.runs = (const void *)(checkpoint->mappings + head->nr_mappings);
	checkpoint->pages.count = head->nr_runs;
	checkpoint->threads = (const void *)(checkpoint->pages.runs + head->nr_runs);
	checkpoint->nr_threads = head->nr_threads;
	return mappings_are_valid(checkpoint) &&
	       rrctl_runs_are_valid(checkpoint->pages, RRCTL_ADDRESS_END, offset) &&
	       threads_are_valid(checkpoint, size - sizeof(*head) - tables_size);
}

/* @checkpoint is all zero, or one that has been read before. */
int rrctl_checkpoint_read(struct rrctl_checkpoint *checkpoint, struct rrctl_recording *recording,
			  uint64_t offset, struct rrctl_error *error)
{
	uint64_t next = offset;

	if (rrctl_source_chunk(&recording->source, &next, RRCTL_CHUNK_CHECKPOINT,
			       &checkpoint->payload, error))
		return -1;
	if (!parse(checkpoint, offset))
		return rrctl_source_malformed(&recording->source, offset, "checkpoint", error);
	return 0;
}

void rrctl_checkpoint_deinit(struct rrctl_checkpoint *checkpoint)
{
	rrctl_buffer_deinit(&checkpoint->payload);
}

/* The mapping that holds @addr, or NULL. */
const struct rrctl_mapping *rrctl_checkpoint_find(const struct rrctl_checkpoint *checkpoint,
						  uint64_t addr)
{
	const struct rrctl_mapping *mappings = checkpoint->mappings;
	struct rrctl_buffer all = { (void *)mappings, checkpoint->nr_mappings * sizeof(*mappings),
				    0 };
	size_t after = rrctl_buffer_search(&all, sizeof(*mappings), addr + 1);

	return after && addr < mappings[after - 1].end ? &mappings[after - 1] : NULL;
}
