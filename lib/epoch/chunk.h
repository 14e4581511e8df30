/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_EPOCH_CHUNK_H
#define RRCTL_EPOCH_CHUNK_H

#include <zstd.h>

#include "epoch/format.h"
#include "util/buffer.h"

/* A recording's file, read chunk by chunk. Nothing in it is trusted. */
struct rrctl_source {
	int fd;
	char *path;
	uint64_t size;
	ZSTD_DCtx *zstd;
	struct rrctl_buffer stored;
};

enum rrctl_head_state {
	RRCTL_HEAD_VALID,
	RRCTL_HEAD_CUT,
	RRCTL_HEAD_DAMAGED
};

int rrctl_source_init(struct rrctl_source *source, const char *path, struct rrctl_error *error);
void rrctl_source_deinit(struct rrctl_source *source);

int rrctl_source_read(struct rrctl_source *source, void *data, size_t size, uint64_t offset,
		      struct rrctl_error *error);
int rrctl_source_probe(struct rrctl_source *source, uint64_t offset, struct rrctl_chunk_head *head,
		       struct rrctl_error *error);
int rrctl_source_head(struct rrctl_source *source, uint64_t offset, struct rrctl_chunk_head *head,
		      struct rrctl_error *error);
int rrctl_source_stored(struct rrctl_source *source, uint64_t offset,
			const struct rrctl_chunk_head *head, struct rrctl_error *error);
int rrctl_source_chunk(struct rrctl_source *source, uint64_t *offset, enum rrctl_chunk_type type,
		       struct rrctl_buffer *payload, struct rrctl_error *error);
int rrctl_source_fixed(struct rrctl_source *source, uint64_t offset, enum rrctl_chunk_type type,
		       void *payload, struct rrctl_error *error);

int rrctl_source_damaged(const struct rrctl_source *source, uint64_t offset,
			 struct rrctl_error *error);
int rrctl_source_malformed(const struct rrctl_source *source, uint64_t offset, const char *what,
			   struct rrctl_error *error);
int rrctl_source_incomplete(const struct rrctl_source *source, struct rrctl_error *error);

static inline uint64_t rrctl_chunk_end(uint64_t offset, const struct rrctl_chunk_head *head)
{
	return offset + sizeof(*head) + head->stored_size;
}

#endif /* RRCTL_EPOCH_CHUNK_H */
