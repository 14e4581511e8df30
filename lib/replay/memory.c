// SPDX-License-Identifier: GPL-2.0-or-later
/* memory.c - compares the tracee's memory with a checkpoint's, byte for byte. */
#include <inttypes.h>

#include "replay/contents.h"
#include "replay/replayer.h"

/* Smaller mappings are quicker to search than to reason about. */
#define VAST (1ULL << 30)
/* Touching one page may bring in this much around it. */
#define HUGE_PAGE_SIZE (2ULL << 20)

static int compare_window(struct rrctl_replayer *replayer, const struct rrctl_contents *contents,
			  uint64_t addr, size_t size)
{
	uint64_t *recorded = replayer->window, *replayed = replayer->window + RRCTL_WINDOW_BYTES;
	size_t word = 0;

	if (rrctl_contents_read(contents, addr, recorded, size, replayer->error))
		return -1;
	if (rrctl_space_read(&replayer->space, addr, replayed, size) != size)
		return rrctl_fail(replayer->error, "cannot read the replay's memory: %m");
	if (!memcmp(recorded, replayed, size))
		return 0;
	while (recorded[word] == replayed[word])
		word++;
	return rrctl_diverge(replayer,
			     "memory at %#" PRIx64 " holds %#" PRIx64
			     ", but was recorded as %#" PRIx64,
			     addr + word * sizeof(*recorded), replayed[word], recorded[word]);
}

/* Pages that neither side has are zero on both. */
static int compare_span(struct rrctl_replayer *replayer, const struct rrctl_contents *contents,
			struct rrctl_span span)
{
	size_t size;

	for (uint64_t addr = span.start; addr < span.end; addr += size) {
		uint64_t recorded = min_u64(rrctl_contents_next(contents, addr), span.end);

		if (rrctl_space_next_touched(&replayer->space, addr, recorded, &addr))
			return -1;
		size = min_u64(span.end - addr, RRCTL_WINDOW_BYTES);
		if (size && compare_window(replayer, contents, addr, size))
			return -1;
	}
	return 0;
}

static int add_surroundings(struct rrctl_ranges *ranges, const struct rrctl_mapping *mapping,
			    struct rrctl_runs pages, struct rrctl_error *error)
{
	const struct rrctl_run *run = rrctl_runs_from(pages, mapping->start);

	for (; run && run < pages.runs + pages.count && run->start < mapping->end; run++) {
		struct rrctl_span span = {
			.start = max_u64(ALIGN_DOWN(run->start, HUGE_PAGE_SIZE), mapping->start),
			.end = min_u64(ALIGN_UP(rrctl_run_end(run), HUGE_PAGE_SIZE), mapping->end),
		};

		if (rrctl_ranges_set(ranges, span, error))
			return -1;
	}
	return 0;
}

/* Leaves out the parts of vast mappings that both sides are known never to have touched. */
static int find_used(struct rrctl_replayer *replayer, const struct rrctl_checkpoint *checkpoint,
		     struct rrctl_ranges *used)
{
	bool has_vast = false;
	int proven;

	for (size_t i = 0; i < checkpoint->nr_mappings; i++) {
		const struct rrctl_mapping *mapping = &checkpoint->mappings[i];
		struct rrctl_span whole = { .start = mapping->start, .end = mapping->end };
		bool vast = !mapping->file && mapping->end - mapping->start >= VAST;

		if (vast ? add_surroundings(used, mapping, checkpoint->pages, replayer->error) :
			   rrctl_ranges_set(used, whole, replayer->error))
			return -1;
		has_vast |= vast;
	}
	proven = has_vast ? rrctl_space_is_touched_only_in(&replayer->space, used) : 1;
	if (proven)
		return proven < 0 ? -1 : 0;
	return rrctl_ranges_set(used, (struct rrctl_span){ .end = RRCTL_ADDRESS_END },
				replayer->error);
}

/* The mappings are already known to be the same. */
int rrctl_memory_compare(struct rrctl_replayer *replayer, const struct rrctl_checkpoint *checkpoint)
{
	struct rrctl_ranges used __cleanup_ranges = {};

	if (find_used(replayer, checkpoint, &used))
		return -1;
	for (size_t i = 0; i < checkpoint->nr_mappings; i++) {
		const struct rrctl_mapping *mapping = &checkpoint->mappings[i];
		struct rrctl_contents contents;
		struct rrctl_span span;

		if (mapping->flags & RRCTL_MAP_OPAQUE)
			continue;
		if (rrctl_contents_init(&contents, replayer->recording, &replayer->files, mapping,
					checkpoint->pages, replayer->error))
			return -1;
		rrctl_for_each_span(span, &used, mapping->start, mapping->end) {
			if (compare_span(replayer, &contents, span))
				return -1;
		}
	}
	return 0;
}
