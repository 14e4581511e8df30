// SPDX-License-Identifier: LGPL-2.1-or-later
/* recording.c - opens a recording, finds its epochs and serves its pages. */
#include "epoch/recording.h"

#define SEAL_SIZE (sizeof(struct rrctl_chunk_head) + RRCTL_SHA256_SIZE)
#define TRAILER_SIZE (sizeof(struct rrctl_chunk_head) + sizeof(struct rrctl_ending) + SEAL_SIZE)

static int read_description(struct rrctl_recording *recording, uint64_t *offset,
			    struct rrctl_error *error)
{
	struct rrctl_buffer *properties = &recording->properties;
	struct rrctl_source *source = &recording->source;
	uint64_t start = *offset;

	if (rrctl_source_chunk(source, offset, RRCTL_CHUNK_PROPERTIES, properties, error))
		return -1;
	if (properties->size && ((char *)properties->data)[properties->size - 1])
		return rrctl_source_malformed(source, start, "properties", error);
	start = *offset;
	if (rrctl_source_chunk(source, offset, RRCTL_CHUNK_CPU, &recording->cpu.payload, error))
		return -1;
	if (!rrctl_cpu_is_valid(&recording->cpu))
		return rrctl_source_malformed(source, start, "CPU description", error);
	return 0;
}

static int read_entry(struct rrctl_source *source, uint64_t offset, struct rrctl_epoch_entry *entry,
		      struct rrctl_error *error)
{
	const struct rrctl_epoch_info *info = &entry->info;

	if (rrctl_source_fixed(source, offset, RRCTL_CHUNK_EPOCH, entry, error))
		return -1;
	if (entry->previous >= offset || entry->start >= offset || entry->end >= offset ||
	    entry->files >= offset || entry->log >= offset ||
	    entry->nr_blocks > (offset - entry->log) / sizeof(struct rrctl_chunk_head) ||
	    info->end >= RRCTL_NR_ENDS || info->end_ns < info->start_ns)
		return rrctl_source_malformed(source, offset, "epoch", error);
	return 0;
}

/* A sealed file's epochs are chained from its end, so nothing else has to be read. */
static int follow_chain(struct rrctl_recording *recording, struct rrctl_error *error)
{
	struct rrctl_source *source = &recording->source;
	uint64_t offset = source->size - TRAILER_SIZE, *offsets;
	struct rrctl_epoch_entry entry;
	size_t count;

	if (rrctl_source_fixed(source, offset, RRCTL_CHUNK_END, &recording->ending, error) ||
	    rrctl_source_fixed(source, source->size - SEAL_SIZE, RRCTL_CHUNK_SEAL,
			       recording->sha256, error))
		return -1;
	if (recording->ending.last_epoch >= offset || recording->ending.stop >= RRCTL_NR_STOPS)
		return rrctl_source_malformed(source, offset, "ending", error);
	recording->sealed = true;

	for (offset = recording->ending.last_epoch; offset; offset = entry.previous) {
		if (read_entry(source, offset, &entry, error) ||
		    rrctl_buffer_append(&recording->epochs, &offset, sizeof(offset), error))
			return -1;
	}
	offsets = recording->epochs.data;
	count = rrctl_recording_epoch_count(recording);
	for (size_t i = 0; i < count / 2; i++) {
		offset = offsets[i];
		offsets[i] = offsets[count - 1 - i];
		offsets[count - 1 - i] = offset;
	}
	return 0;
}

static int scan_unsealed(struct rrctl_recording *recording, uint64_t offset,
			 struct rrctl_error *error)
{
	struct rrctl_source *source = &recording->source;
	struct rrctl_chunk_head head;

	for (;; offset = rrctl_chunk_end(offset, &head)) {
		int state = rrctl_source_probe(source, offset, &head, error);

		if (state == RRCTL_HEAD_DAMAGED)
			return rrctl_source_damaged(source, offset, error);
		if (state != RRCTL_HEAD_VALID)
			return state == RRCTL_HEAD_CUT ? 0 : -1;
		if (head.type == RRCTL_CHUNK_SEAL)
			return rrctl_fail(error, "%s is damaged: other data follows its seal",
					  source->path);
		if (head.type == RRCTL_CHUNK_EPOCH &&
		    rrctl_buffer_append(&recording->epochs, &offset, sizeof(offset), error))
			return -1;
	}
}

static int find_epochs(struct rrctl_recording *recording, uint64_t offset,
		       struct rrctl_error *error)
{
	struct rrctl_source *source = &recording->source;
	struct rrctl_chunk_head head;

	if (source->size - offset >= TRAILER_SIZE) {
		int state = rrctl_source_probe(source, source->size - SEAL_SIZE, &head, error);

		if (state < 0)
			return -1;
		if (state == RRCTL_HEAD_VALID && head.type == RRCTL_CHUNK_SEAL)
			return follow_chain(recording, error);
	}
	return scan_unsealed(recording, offset, error);
}

struct rrctl_recording *rrctl_recording_open(const char *path, struct rrctl_error *error)
{
	struct rrctl_recording *recording __cleanup_recording = calloc(1, sizeof(*recording));
	uint64_t offset = sizeof(struct rrctl_file_head);

	if (!recording) {
		rrctl_error_set(error, RRCTL_FAILED, "out of memory");
		return NULL;
	}
	if (rrctl_source_init(&recording->source, path, error) ||
	    read_description(recording, &offset, error) || find_epochs(recording, offset, error))
		return NULL;
	return TAKE(recording);
}

void rrctl_recording_close(struct rrctl_recording *recording)
{
	if (!recording)
		return;
	for (size_t i = 0; i < RRCTL_CACHED_CHUNKS; i++)
		rrctl_buffer_deinit(&recording->cache[i].pages);
	rrctl_buffer_deinit(&recording->epochs);
	rrctl_cpu_deinit(&recording->cpu);
	rrctl_buffer_deinit(&recording->properties);
	rrctl_source_deinit(&recording->source);
	free(recording);
}

size_t rrctl_recording_epoch_count(const struct rrctl_recording *recording)
{
	return rrctl_buffer_count(&recording->epochs, uint64_t);
}

int rrctl_recording_entry(struct rrctl_recording *recording, size_t index,
			  struct rrctl_epoch_entry *entry, struct rrctl_error *error)
{
	const uint64_t *offsets = recording->epochs.data;

	return read_entry(&recording->source, offsets[index], entry, error);
}

/* The value that follows @previous, or the first one if that is NULL. */
const char *rrctl_recording_next_property(const struct rrctl_recording *recording, const char *name,
					  const char *previous)
{
	const char *text = previous ? previous + strlen(previous) + 1 : recording->properties.data;
	const char *end = recording->properties.data + recording->properties.size;
	size_t length = strlen(name);

	for (; text < end; text += strlen(text) + 1) {
		if (!strncmp(text, name, length) && text[length] == '=')
			return text + length + 1;
	}
	return NULL;
}

const char *rrctl_recording_property(const struct rrctl_recording *recording, const char *name,
				     size_t index)
{
	const char *value = rrctl_recording_next_property(recording, name, NULL);

	for (; value && index; index--)
		value = rrctl_recording_next_property(recording, name, value);
	return value;
}

static struct rrctl_cached_pages *cache_slot(struct rrctl_recording *recording, uint64_t offset)
{
	struct rrctl_cached_pages *oldest = recording->cache;

	for (size_t i = 0; i < RRCTL_CACHED_CHUNKS; i++) {
		struct rrctl_cached_pages *slot = &recording->cache[i];

		if (slot->offset == offset)
			return slot;
		if (slot->last_use < oldest->last_use)
			oldest = slot;
	}
	return oldest;
}

/* @count pages from @ref, which is not 0. They are valid until the next call. */
const void *rrctl_recording_pages(struct rrctl_recording *recording, uint64_t ref, size_t count,
				  struct rrctl_error *error)
{
	uint64_t offset = RRCTL_REF_CHUNK(ref), next = offset;
	struct rrctl_cached_pages *slot = cache_slot(recording, offset);

	if (slot->offset != offset || !offset) {
		slot->offset = 0;
		if (rrctl_source_chunk(&recording->source, &next, RRCTL_CHUNK_PAGES, &slot->pages,
				       error))
			return NULL;
		slot->offset = offset;
	}
	slot->last_use = ++recording->uses;
	if ((RRCTL_REF_INDEX(ref) + count) * RRCTL_PAGE_SIZE > slot->pages.size) {
		rrctl_source_malformed(&recording->source, offset, "reference to a page", error);
		return NULL;
	}
	return slot->pages.data + RRCTL_REF_INDEX(ref) * RRCTL_PAGE_SIZE;
}
