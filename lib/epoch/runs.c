// SPDX-License-Identifier: LGPL-2.1-or-later
/* runs.c - tables that say where in a recording each page of a memory or a file is. */
#include "epoch/runs.h"

static bool continues(const struct rrctl_run *run, uint64_t position, uint64_t ref)
{
	if (rrctl_run_end(run) != position)
		return false;
	return run->ref ? ref == run->ref + run->pages && RRCTL_REF_INDEX(ref) : !ref;
}

/* Adds one page, which the table does not have yet. Ascending order is the quick one. */
int rrctl_runs_add(struct rrctl_buffer *buffer, uint64_t position, uint64_t ref,
		   struct rrctl_error *error)
{
	struct rrctl_run run = { position, ref, 1 }, *runs = buffer->data;
	size_t index = rrctl_buffer_count(buffer, run);

	if (index && runs[index - 1].start > position)
		index = rrctl_buffer_search(buffer, sizeof(run), position);
	if (index && continues(&runs[index - 1], position, ref)) {
		runs[index - 1].pages++;
		return 0;
	}
	return rrctl_buffer_insert(buffer, index * sizeof(run), &run, sizeof(run), error);
}

/* The run that holds @position, or else the next one, or NULL. */
const struct rrctl_run *rrctl_runs_from(struct rrctl_runs runs, uint64_t position)
{
	size_t low = 0, high = runs.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (rrctl_run_end(&runs.runs[middle]) <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low < runs.count ? &runs.runs[low] : NULL;
}

/* They must end by @limit, and refer to chunks that start before @chunks_end. */
bool rrctl_runs_are_valid(struct rrctl_runs runs, uint64_t limit, uint64_t chunks_end)
{
	uint64_t position = 0;

	for (size_t i = 0; i < runs.count; i++) {
		const struct rrctl_run *run = &runs.runs[i];

		if (run->start < position || run->start >= limit || run->start % RRCTL_PAGE_SIZE)
			return false;
		if (!run->pages || run->pages > (limit - run->start) / RRCTL_PAGE_SIZE)
			return false;
		if (run->ref && (RRCTL_REF_CHUNK(run->ref) >= chunks_end ||
				 RRCTL_REF_INDEX(run->ref) + run->pages > RRCTL_CHUNK_PAGES_MAX))
			return false;
		position = rrctl_run_end(run);
	}
	return true;
}
