// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/contents.h"

int rrctl_contents_init(struct rrctl_contents *contents, struct rrctl_recording *recording,
			const struct rrctl_files *files, const struct rrctl_mapping *mapping,
			struct rrctl_runs own, struct rrctl_error *error)
{
	const struct rrctl_mapped_file *file = rrctl_files_find(files, mapping->file);

	*contents =
		(struct rrctl_contents){ .recording = recording, .mapping = mapping, .own = own };
	if (mapping->file && !file)
		return rrctl_fail(error, "%s is malformed: a mapping's file is missing",
				  recording->source.path);
	if (file)
		contents->file = file->pages;
	return 0;
}

static uint64_t file_position(const struct rrctl_contents *contents, uint64_t addr)
{
	return contents->mapping->offset + (addr - contents->mapping->start);
}

/* How far it is from @position to the next page of @runs that is not zero, up to @limit. */
static uint64_t distance(struct rrctl_runs runs, uint64_t position, uint64_t limit)
{
	const struct rrctl_run *run = rrctl_runs_from(runs, position);

	for (; run && run < runs.runs + runs.count && run->start < position + limit; run++) {
		if (run->ref)
			return max_u64(run->start, position) - position;
	}
	return limit;
}

/* The first page from @addr on that may not be zero, or else the mapping's end. */
uint64_t rrctl_contents_next(const struct rrctl_contents *contents, uint64_t addr)
{
	uint64_t limit = distance(contents->own, addr, contents->mapping->end - addr);

	return addr + distance(contents->file, file_position(contents, addr), limit);
}

static int overlay(struct rrctl_recording *recording, struct rrctl_runs runs, uint64_t position,
		   void *pages, size_t size, struct rrctl_error *error)
{
	const struct rrctl_run *run = rrctl_runs_from(runs, position);

	for (; run && run < runs.runs + runs.count && run->start < position + size; run++) {
		uint64_t start = max_u64(run->start, position);
		uint64_t length = min_u64(rrctl_run_end(run), position + size) - start;
		const void *stored;

		if (!run->ref) {
			memset(pages + (start - position), 0, length);
			continue;
		}
		stored = rrctl_recording_pages(recording, rrctl_run_ref(run, start),
					       length / RRCTL_PAGE_SIZE, error);
		if (!stored)
			return -1;
		memcpy(pages + (start - position), stored, length);
	}
	return 0;
}

/* Whole pages, within the mapping. */
int rrctl_contents_read(const struct rrctl_contents *contents, uint64_t addr, void *pages,
			size_t size, struct rrctl_error *error)
{
	memset(pages, 0, size);
	return overlay(contents->recording, contents->file, file_position(contents, addr), pages, size, error) ?:
		       overlay(contents->recording, contents->own, addr, pages, size, error);
}
