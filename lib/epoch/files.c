// SPDX-License-Identifier: LGPL-2.1-or-later
#include "epoch/files.h"

/* Returns the size of the file's entry, or 0 if it is not valid. */
static size_t parse(struct rrctl_mapped_file *file, const struct rrctl_stored_file *stored,
		    size_t room, uint64_t offset)
{
	size_t size;

	if (room < sizeof(*stored))
		return 0;
	size = sizeof(*stored) + stored->nr_runs * sizeof(struct rrctl_run) + stored->path_size;
	if (size > room || stored->id <= file->id || !stored->path_size ||
	    stored->path_size % sizeof(uint64_t))
		return 0;

	*file = (struct rrctl_mapped_file){
		.id = stored->id,
		.flags = stored->flags,
		.size = stored->size,
		.pages = { (const void *)(stored + 1), stored->nr_runs },
	};
	file->path = (const char *)(file->pages.runs + stored->nr_runs);
	if (file->path[stored->path_size - 1] ||
	    !rrctl_runs_are_valid(file->pages, INT64_MAX, offset))
		return 0;
	return size;
}

/* @files is all zero, or has been read before. */
int rrctl_files_read(struct rrctl_files *files, struct rrctl_recording *recording, uint64_t offset,
		     struct rrctl_error *error)
{
	struct rrctl_buffer *payload = &files->payload;
	struct rrctl_mapped_file file = {};
	uint64_t next = offset;

	files->list.size = 0;
	if (rrctl_source_chunk(&recording->source, &next, RRCTL_CHUNK_FILES, payload, error))
		return -1;
	for (size_t done = 0, size; done < payload->size; done += size) {
		size = parse(&file, payload->data + done, payload->size - done, offset);
		if (!size)
			return rrctl_source_malformed(&recording->source, offset, "table of files",
						      error);
		if (rrctl_buffer_append(&files->list, &file, sizeof(file), error))
			return -1;
	}
	return 0;
}

void rrctl_files_deinit(struct rrctl_files *files)
{
	rrctl_buffer_deinit(&files->payload);
	rrctl_buffer_deinit(&files->list);
}

const struct rrctl_mapped_file *rrctl_files_find(const struct rrctl_files *files, uint32_t id)
{
	const struct rrctl_mapped_file *list = files->list.data;
	size_t index = rrctl_buffer_search(&files->list, sizeof(*list), id);

	if (index == rrctl_buffer_count(&files->list, *list) || list[index].id != id)
		return NULL;
	return &list[index];
}

const struct rrctl_mapped_file *rrctl_files_find_flagged(const struct rrctl_files *files,
							 uint32_t flag)
{
	const struct rrctl_mapped_file *list = files->list.data;

	for (size_t i = 0; i < rrctl_buffer_count(&files->list, *list); i++) {
		if (list[i].flags & flag)
			return &list[i];
	}
	return NULL;
}
