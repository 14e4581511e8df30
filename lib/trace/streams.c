// SPDX-License-Identifier: GPL-2.0-or-later
/* streams.c - has each thread's Intel PT at hand, although the log gives it only afterwards. */
#include "trace/streams.h"

#include "epoch/log.h"
#include "util/io.h"

/* In the file, a record follows the offset of its thread's next one. 0 is no offset. */
#define FIRST_OFFSET 8

struct link {
	uint64_t next;
	struct rrctl_record record;
};

void rrctl_streams_init(struct rrctl_streams *streams)
{
	*streams = (struct rrctl_streams){ .fd = -1 };
}

void rrctl_streams_deinit(struct rrctl_streams *streams)
{
	cleanup_close(&streams->fd);
	rrctl_table_deinit(&streams->chains, free);
}

static int put(struct rrctl_streams *streams, const void *data, size_t size, uint64_t offset,
	       struct rrctl_error *error)
{
	if (lseek(streams->fd, offset, SEEK_SET) < 0 || rrctl_write_all(streams->fd, data, size))
		return rrctl_fail(error, "cannot write a temporary file: %m");
	return 0;
}

static int add(struct rrctl_streams *streams, const struct rrctl_record *record,
	       struct rrctl_error *error)
{
	struct rrctl_chain *chain = rrctl_table_get(&streams->chains, record->arg);
	uint64_t offset = streams->size, none = 0;

	if (streams->fd < 0)
		streams->fd = rrctl_open_temporary(error);
	if (streams->fd < 0 || put(streams, &none, sizeof(none), offset, error) ||
	    put(streams, record, record->size, offset + sizeof(none), error) ||
	    (chain && put(streams, &offset, sizeof(offset), chain->last, error)))
		return -1;
	streams->size += sizeof(none) + record->size;
	if (!chain) {
		chain = malloc(sizeof(*chain));
		if (rrctl_table_add(&streams->chains, record->arg, chain, error)) {
			free(chain);
			return -1;
		}
		*chain = (struct rrctl_chain){ .tid = record->arg, .first = offset };
	}
	chain->last = offset;
	return 0;
}

/* Replaces those of the last epoch. */
int rrctl_streams_load(struct rrctl_streams *streams, struct rrctl_recording *recording,
		       const struct rrctl_epoch_entry *epoch, struct rrctl_error *error)
{
	const struct rrctl_record *record;
	struct rrctl_log log __cleanup_log;
	size_t threads_max = RRCTL_THREADS_MAX;
	int more;

	rrctl_table_deinit(&streams->chains, free);
	streams->size = FIRST_OFFSET;
	rrctl_log_init(&log, recording, epoch);
	while ((more = rrctl_log_next(&log, &record, error)) > 0) {
		threads_max += record->type == RRCTL_LOG_SPAWN;
		if (record->type == RRCTL_LOG_TRACE && add(streams, record, error))
			return -1;
		if (streams->chains.count > threads_max)
			return rrctl_source_malformed(log.source, log.offset, "number of traces",
						      error);
	}
	return more;
}

int rrctl_streams_read(void *context, struct rrctl_buffer *bytes, enum rrctl_trace *how,
		       struct rrctl_error *error)
{
	struct rrctl_stream_cursor *cursor = context;
	size_t before = bytes->size;
	int fd = cursor->streams->fd;
	struct link link;
	ssize_t size;

	if (!cursor->next)
		return 0;
	if (rrctl_read_at(fd, &link, sizeof(link), cursor->next) != sizeof(link))
		return rrctl_fail(error, "cannot read a temporary file: %m");
	size = rrctl_record_body_size(&link.record);
	if (rrctl_buffer_resize(bytes, before + size, error))
		return -1;
	if (rrctl_read_at(fd, bytes->data + before, size, cursor->next + sizeof(link)) != size)
		return rrctl_fail(error, "cannot read a temporary file: %m");
	*how = link.record.detail;
	cursor->next = link.next;
	return 1;
}
