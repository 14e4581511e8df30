// SPDX-License-Identifier: LGPL-2.1-or-later
/* chunk.c - checks and unpacks chunks, and names what is wrong with a file. */
#include "epoch/chunk.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "util/io.h"

int rrctl_source_damaged(const struct rrctl_source *source, uint64_t offset,
			 struct rrctl_error *error)
{
	rrctl_error_set(error, RRCTL_FAILED, "%s is damaged: wrong checksum at byte %" PRIu64,
			source->path, offset);
	rrctl_error_hint(error, "copy it again from the machine that recorded it");
	return -1;
}

int rrctl_source_malformed(const struct rrctl_source *source, uint64_t offset, const char *what,
			   struct rrctl_error *error)
{
	return rrctl_fail(error, "%s is malformed: bad %s at byte %" PRIu64, source->path, what,
			  offset);
}

int rrctl_source_incomplete(const struct rrctl_source *source, struct rrctl_error *error)
{
	rrctl_error_set(error, RRCTL_FAILED,
			"%s is incomplete: it is truncated at byte %" PRIu64 ", and has no seal",
			source->path, source->size);
	rrctl_error_hint(error, "its recorder is still running, was killed or ran out of disk "
				"space, or a copy was cut short");
	return -1;
}

int rrctl_source_read(struct rrctl_source *source, void *data, size_t size, uint64_t offset,
		      struct rrctl_error *error)
{
	ssize_t got = rrctl_read_at(source->fd, data, size, offset);

	if (got < 0)
		return rrctl_fail(error, "cannot read %s: %m", source->path);
	if ((size_t)got < size)
		return rrctl_fail(error, "cannot read %s: it has shrunk", source->path);
	return 0;
}

static int check_file_head(struct rrctl_source *source, struct rrctl_error *error)
{
	struct rrctl_file_head head = {}, mended;
	size_t size = min_u64(source->size, sizeof(head));
	bool has_magic;

	if (!size)
		return rrctl_fail(error, "%s is empty", source->path);
	if (rrctl_source_read(source, &head, size, 0, error))
		return -1;
	has_magic = !memcmp(head.magic, RRCTL_MAGIC, min_u64(size, sizeof(head.magic)));
	mended = head;
	memcpy(mended.magic, RRCTL_MAGIC, sizeof(mended.magic));

	if (!has_magic && rrctl_file_head_check(&mended) != head.check)
		return rrctl_fail(error, "%s is not an rrctl recording", source->path);
	if (size < sizeof(head))
		return rrctl_source_incomplete(source, error);
	if (rrctl_file_head_check(&head) != head.check)
		return rrctl_source_damaged(source, 0, error);
	if (head.version > RRCTL_FORMAT_VERSION) {
		rrctl_error_set(error, RRCTL_FAILED,
				"%s has format version %u, which is newer than this rrctl's %u",
				source->path, head.version, RRCTL_FORMAT_VERSION);
		rrctl_error_hint(error, "upgrade rrctl");
		return -1;
	}
	if (!head.version || head.reserved)
		return rrctl_source_malformed(source, 0, "file header", error);
	return 0;
}

/* Needs rrctl_source_deinit() even if it fails. */
int rrctl_source_init(struct rrctl_source *source, const char *path, struct rrctl_error *error)
{
	struct stat status;

	*source =
		(struct rrctl_source){ .fd = -1, .path = strdup(path), .zstd = ZSTD_createDCtx() };
	if (!source->path || !source->zstd)
		return rrctl_fail_memory(error);
	/* Opening a FIFO must not wait for a writer. */
	source->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (source->fd < 0 || fstat(source->fd, &status))
		return rrctl_fail(error, "cannot open %s: %m", path);
	if (!S_ISREG(status.st_mode))
		return rrctl_fail(error, "%s is not an rrctl recording: it is not a regular file",
				  path);
	source->size = status.st_size;
	return check_file_head(source, error);
}

void rrctl_source_deinit(struct rrctl_source *source)
{
	cleanup_close(&source->fd);
	free(source->path);
	ZSTD_freeDCtx(source->zstd);
	rrctl_buffer_deinit(&source->stored);
}

/* Returns an enum rrctl_head_state for the chunk at @offset, or -1. */
int rrctl_source_probe(struct rrctl_source *source, uint64_t offset, struct rrctl_chunk_head *head,
		       struct rrctl_error *error)
{
	if (offset > source->size || source->size - offset < sizeof(*head))
		return RRCTL_HEAD_CUT;
	if (rrctl_source_read(source, head, sizeof(*head), offset, error))
		return -1;
	if (rrctl_chunk_head_check(head, offset) != head->check)
		return RRCTL_HEAD_DAMAGED;
	if (!rrctl_chunk_size_max(head->type) || head->size > rrctl_chunk_size_max(head->type) ||
	    head->codec > RRCTL_CODEC_ZSTD || head->stored_size > head->size ||
	    (head->codec == RRCTL_CODEC_NONE && head->stored_size != head->size))
		return rrctl_source_malformed(source, offset, "chunk type or size", error);
	return rrctl_chunk_end(offset, head) > source->size ? RRCTL_HEAD_CUT : RRCTL_HEAD_VALID;
}

int rrctl_source_head(struct rrctl_source *source, uint64_t offset, struct rrctl_chunk_head *head,
		      struct rrctl_error *error)
{
	switch (rrctl_source_probe(source, offset, head, error)) {
	case RRCTL_HEAD_VALID:
		return 0;
	case RRCTL_HEAD_CUT:
		return rrctl_source_incomplete(source, error);
	case RRCTL_HEAD_DAMAGED:
		return rrctl_source_damaged(source, offset, error);
	default:
		return -1;
	}
}

static int read_stored(struct rrctl_source *source, uint64_t offset,
		       const struct rrctl_chunk_head *head, struct rrctl_buffer *stored,
		       struct rrctl_error *error)
{
	if (rrctl_buffer_resize(stored, head->stored_size, error) ||
	    rrctl_source_read(source, stored->data, stored->size, offset + sizeof(*head), error))
		return -1;
	if (rrctl_chunk_payload_check(stored->data, stored->size) != head->payload_check)
		return rrctl_source_damaged(source, offset, error);
	return 0;
}

/* Leaves the chunk's payload, checked and as it is in the file, in source->stored. */
int rrctl_source_stored(struct rrctl_source *source, uint64_t offset,
			const struct rrctl_chunk_head *head, struct rrctl_error *error)
{
	return read_stored(source, offset, head, &source->stored, error);
}

/* Unpacks the chunk at @offset, and moves that on to the next one. */
int rrctl_source_chunk(struct rrctl_source *source, uint64_t *offset, enum rrctl_chunk_type type,
		       struct rrctl_buffer *payload, struct rrctl_error *error)
{
	struct rrctl_chunk_head head;

	if (rrctl_source_head(source, *offset, &head, error))
		return -1;
	if (head.type != type)
		return rrctl_source_malformed(source, *offset, "reference to a chunk", error);

	if (head.codec == RRCTL_CODEC_NONE) {
		if (read_stored(source, *offset, &head, payload, error))
			return -1;
	} else {
		if (rrctl_source_stored(source, *offset, &head, error) ||
		    rrctl_buffer_resize(payload, head.size, error))
			return -1;
		if (ZSTD_decompressDCtx(source->zstd, payload->data, head.size, source->stored.data,
					head.stored_size) != head.size)
			return rrctl_source_malformed(source, *offset, "compressed data", error);
	}
	*offset = rrctl_chunk_end(*offset, &head);
	return 0;
}

/* For the types whose limit is their one size. */
int rrctl_source_fixed(struct rrctl_source *source, uint64_t offset, enum rrctl_chunk_type type,
		       void *payload, struct rrctl_error *error)
{
	struct rrctl_buffer buffer __cleanup_buffer = {};
	uint64_t next = offset;

	if (rrctl_source_chunk(source, &next, type, &buffer, error))
		return -1;
	if (buffer.size != rrctl_chunk_size_max(type))
		return rrctl_source_malformed(source, offset, "chunk size", error);
	memcpy(payload, buffer.data, buffer.size);
	return 0;
}
