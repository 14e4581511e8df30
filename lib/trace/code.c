// SPDX-License-Identifier: GPL-2.0-or-later
/* code.c - gives libipt the recording's code. It is fast only on files, so it gets copies. */
#include "trace/code.h"

#include <stdio.h>
#include <sys/mman.h>

#include "epoch/log.h"
#include "replay/contents.h"
#include "util/io.h"

#define SECTION_MAX (4ULL << 20)
#define SECTIONS_MAPPED_MAX (256ULL << 20)

/* The flags of a fixed span. */
#define FROM_OPENING BIT(0)
#define AMBIGUOUS BIT(1)

static bool is_fixed(const struct rrctl_mapping *mapping)
{
	return (mapping->file || (mapping->flags & RRCTL_MAP_VDSO)) && !mapping->object &&
	       (mapping->prot & (PROT_EXEC | PROT_WRITE)) == PROT_EXEC;
}

static int add_fixed(struct rrctl_code *code, const struct rrctl_mapping *mapping, uint32_t flags)
{
	struct rrctl_span added = { mapping->start, mapping->end, .flags = flags,
				    .object = mapping->file,
				    .bias = mapping->offset - mapping->start };
	struct rrctl_span old;

	while (rrctl_ranges_first_in(&code->fixed, added.start, mapping->end, &old)) {
		added.end = old.start;
		if (added.start < added.end && rrctl_ranges_set(&code->fixed, added, code->error))
			return -1;
		if (old.object != added.object || old.bias != added.bias)
			old.flags = AMBIGUOUS;
		if (rrctl_ranges_set(&code->fixed, old, code->error))
			return -1;
		added.start = old.end;
	}
	added.end = mapping->end;
	return added.start < added.end ? rrctl_ranges_set(&code->fixed, added, code->error) : 0;
}

static int add_logged(struct rrctl_code *code, const struct rrctl_epoch_entry *epoch,
		      struct rrctl_symbols *symbols)
{
	const struct rrctl_record *record;
	struct rrctl_log log __cleanup_log;
	int more;

	rrctl_log_init(&log, code->recording, epoch);
	while ((more = rrctl_log_next(&log, &record, code->error)) > 0) {
		const struct rrctl_mapping *mapping = rrctl_record_body(record);
		struct rrctl_span span;

		if (record->type != RRCTL_LOG_MAP ||
		    (!is_fixed(mapping) &&
		     rrctl_ranges_first_in(&code->fixed, mapping->start, mapping->end, &span)))
			continue;
		if ((is_fixed(mapping) && add_fixed(code, mapping, 0)) ||
		    (symbols && rrctl_symbols_apply(symbols, record)))
			return -1;
	}
	return more;
}

/* Cuts a checkpoint's @mapping down to the part around @addr that no fixed code has been in. */
static void avoid_fixed(const struct rrctl_code *code, uint64_t addr, struct rrctl_mapping *mapping)
{
	uint64_t start = mapping->start;
	struct rrctl_span span;

	rrctl_for_each_span(span, &code->fixed, start, addr)
		mapping->start = span.end;
	mapping->offset += mapping->start - start;
	if (rrctl_ranges_first_in(&code->fixed, addr, mapping->end, &span))
		mapping->end = span.start;
}

/* Fills in @contents and its @mapping, which lies around @addr. Returns false if there is none. */
static bool locate(struct rrctl_code *code, uint64_t addr, struct rrctl_mapping *mapping,
		   struct rrctl_contents *contents)
{
	const struct rrctl_span *span = rrctl_ranges_from(&code->fixed, addr);
	const struct rrctl_checkpoint *checkpoint =
		rrctl_checkpoint_find(&code->closing, addr) ? &code->closing : &code->opening;
	const struct rrctl_mapping *found = rrctl_checkpoint_find(checkpoint, addr);
	struct rrctl_runs own = {};
	struct rrctl_error ignored;

	if (span && span->start <= addr) {
		if (span->flags & AMBIGUOUS)
			return false;
		*mapping = (struct rrctl_mapping){ span->start, span->end, span->start + span->bias,
						   .file = span->object };
		if (span->flags & FROM_OPENING)
			own = code->opening.pages;
	} else {
		if (!found)
			return false;
		*mapping = *found;
		avoid_fixed(code, addr, mapping);
		own = checkpoint->pages;
		code->met_written = true;
	}
	return !rrctl_contents_init(contents, code->recording, &code->files, mapping, own,
				    &ignored);
}

/* Returns how many of the bytes there are. */
size_t rrctl_code_read(struct rrctl_code *code, uint64_t addr, void *data, size_t size)
{
	uint8_t page[RRCTL_PAGE_SIZE];
	struct rrctl_contents contents;
	struct rrctl_mapping mapping;
	struct rrctl_error ignored;
	size_t done = 0;

	while (done < size && locate(code, addr + done, &mapping, &contents)) {
		size_t within = (addr + done) % sizeof(page);
		size_t part = min_u64(size - done, sizeof(page) - within);

		if (rrctl_contents_read(&contents, addr + done - within, page, sizeof(page),
					&ignored))
			break;
		memcpy(data + done, page + within, part);
		done += part;
	}
	return done;
}

static int read_for_libipt(uint8_t *data, size_t size,
			   const struct pt_asid *space __attribute__((__unused__)), uint64_t addr,
			   void *context)
{
	struct rrctl_code *code = context;
	int got = rrctl_code_read(code, addr, data, size);

	code->lacks_section |= got > 0;
	code->wanted = got ? addr : code->wanted;
	return got ?: -pte_nomap;
}

static int copy(struct rrctl_code *code, int fd, const struct rrctl_contents *contents,
		uint64_t start, uint64_t end)
{
	void *pages __cleanup_free = malloc(RRCTL_PAGES_SIZE_MAX);

	if (!pages)
		return rrctl_fail_memory(code->error);
	for (size_t size; start < end; start += size) {
		size = min_u64(end - start, RRCTL_PAGES_SIZE_MAX);
		if (rrctl_contents_read(contents, start, pages, size, code->error))
			return -1;
		if (rrctl_write_all(fd, pages, size))
			return rrctl_fail(code->error, "cannot write a temporary file: %m");
	}
	return 0;
}

/* For the code that libipt has last asked for. Not while a decoder runs. */
int rrctl_code_add_section(struct rrctl_code *code)
{
	uint64_t start = ALIGN_DOWN(code->wanted, SECTION_MAX), end;
	struct rrctl_contents contents;
	struct rrctl_mapping mapping;
	char path[32];
	int fd, id;

	code->lacks_section = false;
	if (code->nr_sections == RRCTL_SECTIONS_MAX ||
	    !locate(code, code->wanted, &mapping, &contents))
		return 0;
	fd = rrctl_open_temporary(code->error);
	if (fd < 0)
		return -1;
	code->fds[code->nr_sections++] = fd;
	end = min_u64(start + SECTION_MAX, mapping.end);
	start = max_u64(start, mapping.start);
	if (copy(code, fd, &contents, start, end))
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	id = pt_iscache_add_file(code->sections, path, 0, end - start, start);
	id = id < 0 ? id : pt_image_add_cached(code->image, code->sections, id, NULL);
	if (id < 0)
		return rrctl_fail(code->error, "cannot give libipt the code at %#lx: %s", start,
				  pt_errstr(pt_errcode(id)));
	return 0;
}

int rrctl_code_init(struct rrctl_code *code, struct rrctl_recording *recording,
		    const struct rrctl_epoch_entry *epoch, struct rrctl_symbols *symbols,
		    struct rrctl_error *error)
{
	*code = (struct rrctl_code){ recording, .error = error };
	if (rrctl_files_read(&code->files, recording, epoch->files, error) ||
	    rrctl_checkpoint_read(&code->opening, recording, epoch->start, error) ||
	    (epoch->end && rrctl_checkpoint_read(&code->closing, recording, epoch->end, error)))
		return -1;
	code->sections = pt_iscache_alloc(NULL);
	code->image = pt_image_alloc(NULL);
	if (!code->sections || !code->image)
		return rrctl_fail_memory(error);
	pt_iscache_set_limit(code->sections, SECTIONS_MAPPED_MAX);
	pt_image_set_callback(code->image, read_for_libipt, code);

	for (size_t i = 0; i < code->opening.nr_mappings; i++) {
		const struct rrctl_mapping *mapping = &code->opening.mappings[i];

		if (is_fixed(mapping) && add_fixed(code, mapping, FROM_OPENING))
			return -1;
	}
	if (symbols)
		rrctl_symbols_use_files(symbols, &code->files);
	if (symbols && rrctl_symbols_restore(symbols, &code->opening))
		return -1;
	return add_logged(code, epoch, symbols);
}

void rrctl_code_deinit(struct rrctl_code *code)
{
	pt_image_free(code->image);
	pt_iscache_free(code->sections);
	while (code->nr_sections)
		close(code->fds[--code->nr_sections]);
	rrctl_ranges_deinit(&code->fixed);
	rrctl_checkpoint_deinit(&code->closing);
	rrctl_checkpoint_deinit(&code->opening);
	rrctl_files_deinit(&code->files);
}
