/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TRACE_TRACE_H
#define RRCTL_TRACE_TRACE_H

/* Replays one process, and passes the chosen part of its control flow to a sink. */

#include "replay/moment.h"
#include "replay/replay.h"
#include "trace/check.h"
#include "trace/stack.h"

/* A thread, as a sink sees it. */
struct rrctl_track {
	uint32_t tid;
	uint64_t ns;	       /* since the recording's start */
	uint64_t instructions; /* that it has run */
	size_t depth; /* of the frames that the sink has been given, without the one at hand */
	void *own;    /* the sink's; NULL at first */
};

/* Has either the first two callbacks or the next three. Each returns 0, or -1. */
struct rrctl_sink {
	/* These nest, and every frame is left unless the trace fails. The second may be NULL. */
	int (*enter)(void *context, struct rrctl_track *track, const struct rrctl_frame *frame);
	int (*leave)(void *context, struct rrctl_track *track, const struct rrctl_frame *frame);

	/* A stretch of one thread's code: it ends with a last branch, or else is suspended. */
	int (*resume)(void *context, const struct rrctl_track *track, uint64_t addr);
	int (*branch)(void *context, const struct rrctl_branch *branch, bool is_last);
	int (*suspend)(void *context, uint64_t addr, bool by_instruction);

	/* The log has times only for events. Those in between take a replay more to estimate. */
	bool needs_times;
	void *context;
};

struct rrctl_trace_options {
	const struct rrctl_process *process; /* has epochs */
	struct rrctl_moment since;
	struct rrctl_moment until;
	const uint32_t *tids; /* all threads, if there are none */
	size_t nr_tids;
	const char *const *functions; /* names or glob patterns; likewise */
	size_t nr_functions;
	bool inlines;
	bool without_replay; /* for a sink of frames; it gets whole epochs, and their times */

	struct rrctl_symbols *symbols; /* new; the sink may ask them about the present */
	const struct rrctl_sink *sink;
	void (*diverged)(void *context, const struct rrctl_divergence *divergence);
	void (*gap)(void *context, const struct rrctl_gap *gap);
	void *context;
	struct rrctl_progress timing;
	struct rrctl_progress tracing;
};

struct rrctl_trace_result {
	struct rrctl_replay_result replay;
	struct rrctl_check_result check;
	uint64_t branches; /* in the epochs that were replayed */
	bool met_thread;   /* one of those wanted was there within the time */
	bool met_function;
	bool met_written_code; /* without replay, so it may have been different when it ran */
};

/*
 * A divergence is no failure, as with rrctl_replay(). A disagreement with the recorded Intel PT is
 * one, of status RRCTL_DIVERGED.
 */
int rrctl_trace(struct rrctl_recording *recording, const struct rrctl_trace_options *options,
		struct rrctl_trace_result *result, struct rrctl_error *error);

#endif /* RRCTL_TRACE_TRACE_H */
