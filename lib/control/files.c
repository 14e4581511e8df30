// SPDX-License-Identifier: LGPL-2.1-or-later
/* files.c - stores programs and the mapped parts of other files, each once, and lists for an epoch those it uses. */
#include <sys/mman.h>

#include "control/saver.h"
#include "epoch/runs.h"

/* This many files are remembered even if the current epoch does not use them. */
#define RECENT_FILES 1024
/* A file with code is stored whole up to this size, for the sake of its symbols and DWARF. */
#define WHOLE_SIZE_MAX (1ULL << 30)

struct saved_file {
	uint64_t id;	/* the module's, which changes if a file is unmapped for a while */
	uint64_t epoch; /* the last to use it */
	struct rrctl_file_info info;
	uint32_t flags;
	char *path;
	struct rrctl_buffer runs;
};

static size_t file_count(const struct rrctl_saver *saver)
{
	return rrctl_buffer_count(&saver->files, struct saved_file);
}

static struct saved_file *file_at(const struct rrctl_saver *saver, size_t index)
{
	return (struct saved_file *)saver->files.data + index;
}

static void file_deinit(struct saved_file *file)
{
	free(file->path);
	rrctl_buffer_deinit(&file->runs);
}

void rrctl_saver_forget_files(struct rrctl_saver *saver)
{
	for (size_t i = 0; i < file_count(saver); i++)
		file_deinit(file_at(saver, i));
	rrctl_buffer_deinit(&saver->files);
	rrctl_buffer_deinit(&saver->files_table);
}

static int by_id(const void *one, const void *other)
{
	const struct saved_file *a = one, *b = other;

	return compare_u64(a->id, b->id);
}

static int latest_first(const void *one, const void *other)
{
	const struct saved_file *a = one, *b = other;

	return compare_u64(b->epoch, a->epoch);
}

/* Goes by last use: the C library has one of the oldest ids, and every process wants it. */
static void forget_idle(struct rrctl_saver *saver)
{
	size_t count = file_count(saver);

	if (count <= 2 * max_u64(saver->files_kept, RECENT_FILES))
		return;
	qsort(saver->files.data, count, sizeof(struct saved_file), latest_first);
	while (count > RECENT_FILES && file_at(saver, count - 1)->epoch != saver->epoch)
		file_deinit(file_at(saver, --count));
	qsort(saver->files.data, count, sizeof(struct saved_file), by_id);
	saver->files.size = count * sizeof(struct saved_file);
	saver->files_kept = count;
}

/* Leaves the info, and after it the path as a string, in the scratch window. */
static struct rrctl_file_info *read_info(struct rrctl_saver *saver, struct rrctl_read mapping)
{
	ssize_t size;

	mapping.item = RRCTL_ITEM_FILE_INFO;
	size = rrctl_saver_read(saver, mapping);
	if (size < 0)
		return NULL;
	((char *)saver->scratch)[size] = '\0';
	return saver->scratch;
}

/* Takes over what was stored of the same file under an earlier id. */
static void inherit(struct rrctl_saver *saver, struct saved_file *file)
{
	for (size_t i = 0; i < file_count(saver); i++) {
		struct saved_file *old = file_at(saver, i);

		if (old->epoch != saver->epoch && !old->flags &&
		    !memcmp(&old->info, &file->info, sizeof(old->info))) {
			file->runs = old->runs;
			free(old->path);
			rrctl_buffer_remove(&saver->files, i * sizeof(*old), sizeof(*old));
			return;
		}
	}
}

static struct saved_file *get_file(struct rrctl_saver *saver, struct rrctl_read mapping,
				   uint32_t id)
{
	size_t index = rrctl_buffer_search(&saver->files, sizeof(struct saved_file), id);
	struct saved_file file = { .id = id };
	const struct rrctl_file_info *info;

	if (index < file_count(saver) && file_at(saver, index)->id == id)
		return file_at(saver, index);

	info = read_info(saver, mapping);
	if (!info)
		return NULL;
	file.info = *info;
	file.info.flags = 0;
	file.path = strdup((const char *)(info + 1));
	inherit(saver, &file);
	index = rrctl_buffer_search(&saver->files, sizeof(file), id);
	if (!file.path || rrctl_buffer_insert(&saver->files, index * sizeof(file), &file,
					      sizeof(file), saver->error)) {
		file_deinit(&file);
		rrctl_error_set(saver->error, RRCTL_FAILED, "out of memory");
		return NULL;
	}
	return file_at(saver, index);
}

/* Stores some pages from @start, which is not stored yet. Returns how many bytes, or -1. */
static ssize_t store(struct rrctl_saver *saver, struct saved_file *file, struct rrctl_read mapping,
		     uint64_t start, uint64_t end)
{
	size_t size = min_u64(end - start, RRCTL_PAGES_SIZE_MAX);
	ssize_t got;

	mapping.item = RRCTL_ITEM_FILE_DATA;
	mapping.offset = start;
	mapping.size = size;
	got = rrctl_saver_read(saver, mapping);
	/* A file that has shrunk or become unreadable costs its epochs, not the recording. */
	if (got < (ssize_t)min_u64(size, file->info.size - start))
		file->flags |= RRCTL_STORED_CHANGED | RRCTL_STORED_TOO_LATE;
	got = got < 0 ? 0 : got;
	memset(saver->scratch + got, 0, size - got);

	for (size_t done = 0; done < size; done += RRCTL_PAGE_SIZE) {
		uint64_t ref;

		if (rrctl_writer_page(saver->writer, saver->scratch + done, &ref) ||
		    rrctl_runs_add(&file->runs, start + done, ref, saver->error))
			return -1;
	}
	return size;
}

static int save_mapping(struct rrctl_saver *saver, struct rrctl_read request,
			const struct rrctl_mapping *mapping)
{
	struct saved_file *file = get_file(saver, request, mapping->file);
	uint64_t position = mapping->offset, end;
	const struct rrctl_file_info *info;
	bool stored = false;

	if (!file)
		return -1;
	end = min_u64(position + (mapping->end - mapping->start),
		      ALIGN_UP(file->info.size, RRCTL_PAGE_SIZE));
	if ((mapping->prot & PROT_EXEC) && file->info.size <= WHOLE_SIZE_MAX) {
		position = 0;
		end = ALIGN_UP(file->info.size, RRCTL_PAGE_SIZE);
	}
	while (position < end) {
		const struct rrctl_run *run = rrctl_runs_from(rrctl_runs_of(&file->runs), position);
		ssize_t size;

		if (run && run->start <= position) {
			position = rrctl_run_end(run);
			continue;
		}
		size = store(saver, file, request, position, run ? min_u64(run->start, end) : end);
		if (size < 0)
			return -1;
		position += size;
		stored = true;
	}

	if (!stored && file->epoch == saver->epoch)
		return 0;
	file->epoch = saver->epoch;
	info = read_info(saver, request);
	if (info && (info->flags & RRCTL_FILE_CHANGED))
		file->flags |= RRCTL_STORED_CHANGED | (stored ? RRCTL_STORED_TOO_LATE : 0);
	return info ? 0 : -1;
}

static int save_part(struct rrctl_saver *saver, enum rrctl_part part)
{
	struct rrctl_buffer buffer __cleanup_buffer = {};
	const struct rrctl_mapping *mappings;

	if (rrctl_saver_read_all(saver, part, RRCTL_ITEM_MAPPINGS, &buffer))
		return -1;
	mappings = buffer.data;
	for (size_t i = 0; i < rrctl_buffer_count(&buffer, *mappings); i++) {
		struct rrctl_read request = { .part = part, .index = i };

		if (mappings[i].start == mappings[i].end)
			saver->has_referred = true;
		else if (mappings[i].file && save_mapping(saver, request, &mappings[i]))
			return -1;
	}
	return 0;
}

static int list_file(struct rrctl_buffer *table, const struct saved_file *file,
		     struct rrctl_error *error)
{
	static const char padding[sizeof(uint64_t)];
	size_t length = strlen(file->path);
	struct rrctl_stored_file stored = {
		.id = file->id,
		.flags = file->flags,
		.size = file->info.size,
		.nr_runs = rrctl_buffer_count(&file->runs, struct rrctl_run),
		.path_size = ALIGN_UP(length + 1, sizeof(padding)),
	};

	return rrctl_buffer_append(table, &stored, sizeof(stored), error)		   ?:
		       rrctl_buffer_append(table, file->runs.data, file->runs.size, error) ?:
		       rrctl_buffer_append(table, file->path, length, error)		   ?:
		       rrctl_buffer_append(table, padding, stored.path_size - length, error);
}

static int save_table(struct rrctl_saver *saver)
{
	struct rrctl_buffer table __cleanup_buffer = {};
	struct rrctl_buffer *last = &saver->files_table;

	if (rrctl_buffer_resize(&table, 0, saver->error))
		return -1;
	for (size_t i = 0; i < file_count(saver); i++) {
		const struct saved_file *file = file_at(saver, i);

		if (file->epoch == saver->epoch && list_file(&table, file, saver->error))
			return -1;
	}
	if (last->data && last->size == table.size && !memcmp(last->data, table.data, table.size))
		return 0;
	last->size = 0;
	return rrctl_buffer_append(last, table.data, table.size, saver->error) ?:
		       rrctl_writer_chunk(saver->writer, RRCTL_CHUNK_FILES, table.data, table.size,
					  &saver->files_offset);
}

int rrctl_saver_save_files(struct rrctl_saver *saver, bool has_end)
{
	saver->has_referred = false;
	if (save_part(saver, RRCTL_PART_START) || save_part(saver, RRCTL_PART_LOG))
		return -1;
	return has_end ? save_part(saver, RRCTL_PART_END) : 0;
}

/* The epoch lists the file of the log's mapping number @index as lost. */
int rrctl_saver_lose_referred(struct rrctl_saver *saver, uint32_t index, uint32_t id)
{
	struct rrctl_read mapping = { .part = RRCTL_PART_LOG, .index = index };
	struct saved_file *file = get_file(saver, mapping, id);

	if (!file)
		return -1;
	file->epoch = saver->epoch;
	file->flags |= RRCTL_STORED_CHANGED | RRCTL_STORED_TOO_LATE;
	return 0;
}

/*
 * Reads from the file of the log's mapping number @index. If that is no longer as
 * it was, the epoch lists it as lost.
 */
int rrctl_saver_read_referred(struct rrctl_saver *saver, uint32_t index, uint32_t id,
			      uint64_t offset, void *bytes, size_t size)
{
	struct rrctl_read mapping = { .part = RRCTL_PART_LOG, .index = index };
	ssize_t got =
		rrctl_saver_read(saver, (struct rrctl_read){ RRCTL_PART_LOG, RRCTL_ITEM_FILE_DATA,
							     index, offset, .size = size });
	const struct rrctl_file_info *info;

	memcpy(bytes, saver->scratch, size);
	info = read_info(saver, mapping);
	if (!info)
		return -1;
	if (got == (ssize_t)size && !(info->flags & RRCTL_FILE_CHANGED))
		return 0;
	memset(bytes, 0, size);
	return rrctl_saver_lose_referred(saver, index, id);
}

/* Those that the epoch uses. */
int rrctl_saver_list_files(struct rrctl_saver *saver, uint64_t *offset)
{
	if (save_table(saver))
		return -1;
	*offset = saver->files_offset;
	forget_idle(saver);
	return 0;
}
