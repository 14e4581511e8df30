/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_MERGE_H
#define RRCTL_REPLAY_MERGE_H

#include <linux/rrctl_log.h>

#include "util/buffer.h"

/* Held output beyond this much goes to a temporary file. */
#define RRCTL_MERGE_MEMORY_BYTES (1U << 20)

typedef int (*rrctl_output_fn)(void *context, enum rrctl_stream stream, const void *data,
			       size_t size, struct rrctl_error *error);

/* What is held back of one process: a range of the spool. */
struct rrctl_backlog {
	uint64_t time_ns; /* of its first piece */
	uint64_t start;
	uint64_t end;
};

/* Puts the output of processes that are replayed one after another into the recorded order. */
struct rrctl_merge {
	rrctl_output_fn output;
	void *context;

	uint64_t time_ns; /* that the current process has reached */
	uint64_t next_ns; /* when the next one starts */
	struct rrctl_backlog current;
	struct rrctl_buffer heap; /* the backlogs of earlier processes, the earliest on top */

	/* The spool is the file, and then the tail. */
	int fd;
	uint64_t file_size;
	struct rrctl_buffer tail;
	struct rrctl_buffer scratch;
};

void rrctl_merge_init(struct rrctl_merge *merge, rrctl_output_fn output, void *context);
void rrctl_merge_deinit(struct rrctl_merge *merge);
int rrctl_merge_begin(struct rrctl_merge *merge, uint64_t start_ns, uint64_t next_ns,
		      struct rrctl_error *error);
int rrctl_merge_put(struct rrctl_merge *merge, uint64_t time_ns, enum rrctl_stream stream,
		    const void *data, size_t size, struct rrctl_error *error);
int rrctl_merge_end(struct rrctl_merge *merge, uint64_t until_ns, struct rrctl_error *error);

#endif /* RRCTL_REPLAY_MERGE_H */
