// SPDX-License-Identifier: GPL-2.0-or-later
/* memory.c - compares the tracee's memory with a checkpoint's, byte for byte. */
#include <inttypes.h>

#include "replay/contents.h"
#include "replay/replayer.h"

/* Smaller mappings are quicker to search than to reason about. */
#define VAST (1ULL << 30)
/* Touching one page may bring in this much around it. */
#define HUGE_PAGE_SIZE (2ULL << 20)
#define X87_UNUSED_HALVES 0xffff0000ffff0000ULL

static void add_page(struct rrctl_evidence *evidence, uint64_t addr, const uint64_t *replayed,
		     const uint64_t *recorded)
{
	evidence->wrong_pages++;
	for (size_t i = 0; i < RRCTL_PAGE_SIZE / sizeof(uint64_t); i++) {
		uint64_t wrong = replayed[i] ^ recorded[i];

		if (wrong && evidence->nr_words < RRCTL_EVIDENCE_WORDS)
			evidence->words[evidence->nr_words++] =
				(struct rrctl_wrong_word){ addr + i * sizeof(uint64_t), replayed[i],
							   recorded[i] };
		for (; wrong; wrong >>= 8)
			evidence->wrong_bytes += !!(uint8_t)wrong;
	}
}

/* Adds what differs to @found. */
static int compare_window(struct rrctl_replayer *replayer, const struct rrctl_contents *contents,
			  uint64_t addr, size_t size, struct rrctl_evidence *found)
{
	void *recorded = replayer->window, *replayed = replayer->window + RRCTL_WINDOW_BYTES;

	if (rrctl_contents_read(contents, addr, recorded, size, replayer->error))
		return -1;
	if (rrctl_space_read(&replayer->space, addr, replayed, size) != size)
		return rrctl_fail(replayer->error, "cannot read the replay's memory: %m");
	for (size_t at = 0; at < size; at += RRCTL_PAGE_SIZE) {
		if (memcmp(replayed + at, recorded + at, RRCTL_PAGE_SIZE))
			add_page(found, addr + at, replayed + at, recorded + at);
	}
	return 0;
}

/* QEMU clears the unused halves of the first words that FNSTENV stores; a real CPU sets them. */
static bool has_x87_environment(const struct rrctl_evidence *found)
{
	for (size_t i = 0; i < found->nr_words; i++) {
		if ((found->words[i].replayed ^ found->words[i].recorded) == X87_UNUSED_HALVES)
			return true;
	}
	return false;
}

static int diverge(struct rrctl_replayer *replayer, const struct rrctl_evidence *found)
{
	struct rrctl_evidence *evidence = &replayer->divergence.evidence;
	const struct rrctl_wrong_word *first = found->words;

	rrctl_divergence_set(replayer,
			     "memory at %#" PRIx64 " holds %#" PRIx64
			     ", but was recorded as %#" PRIx64,
			     first->addr, first->replayed, first->recorded);
	evidence->memory = rrctl_evidence_locate(replayer, first->addr);
	evidence->wrong_pages = found->wrong_pages;
	evidence->wrong_bytes = found->wrong_bytes;
	evidence->nr_words = found->nr_words;
	memcpy(evidence->words, found->words, sizeof(evidence->words));
	if (!replayer->same_cpu && has_x87_environment(found))
		rrctl_divergence_blame(
			replayer,
			"FNSTENV, which getcontext and fegetenv run, stores other bytes on this CPU");
	return -1;
}

/* Pages that neither side has are zero on both. */
static int compare_span(struct rrctl_replayer *replayer, const struct rrctl_contents *contents,
			struct rrctl_span span, struct rrctl_evidence *found)
{
	size_t size;

	for (uint64_t addr = span.start; addr < span.end; addr += size) {
		uint64_t recorded = min_u64(rrctl_contents_next(contents, addr), span.end);

		if (rrctl_space_next_touched(&replayer->space, addr, recorded, &addr))
			return -1;
		size = min_u64(span.end - addr, RRCTL_WINDOW_BYTES);
		if (size && compare_window(replayer, contents, addr, size, found))
			return -1;
	}
	return 0;
}

/* Whether the tracee has the bytes of @mapping, whose range is mapped. Returns 1, 0 or -1. */
int rrctl_memory_holds(struct rrctl_replayer *replayer, const struct rrctl_mapping *mapping,
		       struct rrctl_runs own)
{
	struct rrctl_span span = { .start = mapping->start, .end = mapping->end };
	struct rrctl_evidence found = {};
	struct rrctl_contents contents;

	if (rrctl_contents_init(&contents, replayer->recording, &replayer->files, mapping, own,
				replayer->error) ||
	    compare_span(replayer, &contents, span, &found))
		return -1;
	return !found.wrong_pages;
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
	struct rrctl_evidence found = {};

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
			if (compare_span(replayer, &contents, span, &found))
				return -1;
		}
	}
	return found.wrong_pages ? diverge(replayer, &found) : 0;
}
