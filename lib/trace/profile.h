/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TRACE_PROFILE_H
#define RRCTL_TRACE_PROFILE_H

#include "trace/trace.h"
#include "util/table.h"

/* Deeper frames count towards their caller at this depth. */
#define RRCTL_PROFILE_DEPTH_MAX 1024

/* Gets a stack, the outermost first, and the instructions that ran at its top. Returns 0, or -1. */
typedef int rrctl_stack_writer(void *context, const struct rrctl_function *const *stack,
			       size_t depth, uint64_t instructions);

/*
 * A sink that adds up instructions by stack, over all threads. Once it knows @limit stacks, it
 * writes them out and starts afresh, so one may come more than once. Only the first four fields
 * begin set.
 */
struct rrctl_profile {
	rrctl_stack_writer *write;
	void *context;
	size_t limit;
	struct rrctl_error *error;
	struct rrctl_buffer nodes;
	struct rrctl_table children; /* a node's number, by its parent's and its function's */
	struct rrctl_table cursors;  /* by thread, of those that are in a frame */
};

struct rrctl_sink rrctl_profile_sink(struct rrctl_profile *profile);
int rrctl_profile_flush(struct rrctl_profile *profile);
void rrctl_profile_deinit(struct rrctl_profile *profile);

#endif /* RRCTL_TRACE_PROFILE_H */
