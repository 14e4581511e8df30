/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TRACE_STREAMS_H
#define RRCTL_TRACE_STREAMS_H

#include "epoch/recording.h"
#include "util/table.h"

/* An epoch's TRACE records, read ahead and sorted by thread into a temporary file. */
struct rrctl_streams {
	int fd; /* -1 until there is a record */
	uint64_t size;
	struct rrctl_table chains; /* of struct rrctl_chain, by thread */
};

/* One thread's records. */
struct rrctl_chain {
	uint32_t tid;
	uint64_t first;
	uint64_t last;
};

struct rrctl_stream_cursor {
	const struct rrctl_streams *streams;
	uint64_t next; /* the first of a chain, to begin with; 0 at its end */
};

void rrctl_streams_init(struct rrctl_streams *streams);
void rrctl_streams_deinit(struct rrctl_streams *streams);
int rrctl_streams_load(struct rrctl_streams *streams, struct rrctl_recording *recording,
		       const struct rrctl_epoch_entry *epoch, struct rrctl_error *error);

/* A rrctl_piece_reader, of a struct rrctl_stream_cursor. */
int rrctl_streams_read(void *context, struct rrctl_buffer *bytes, enum rrctl_trace *how,
		       struct rrctl_error *error);

#endif /* RRCTL_TRACE_STREAMS_H */
