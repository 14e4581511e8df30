/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TRACE_TRACER_H
#define RRCTL_TRACE_TRACER_H

/* The state of a trace, shared by trace.c and the files that are named below. */

#include "trace/timeline.h"
#include "trace/trace.h"
#include "util/table.h"

enum rrctl_phase {
	RRCTL_BEFORE,
	RRCTL_INSIDE,
	RRCTL_AFTER
};

/* The wanted span of time, and where the present segment stands in it. */
struct rrctl_window {
	enum rrctl_phase phase;
	uint64_t ends[RRCTL_AFTER + 1]; /* of each phase, in instructions of the segment */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t length; /* in instructions; 0 if it is not known */
	uint64_t done;
};

/* A wanted thread. */
struct rrctl_strand {
	struct rrctl_tracer *tracer;
	struct rrctl_track track;
	struct rrctl_stack stack;
	uint64_t instructions; /* before the present segment */
	size_t root;	       /* the depth of the outermost wanted frame, or 0 */
	bool is_shown;	       /* the window is open */
	bool ends_signal;      /* its last call does */
	uint32_t signal;       /* whose handler it has yet to begin, or 0 */
	uint64_t generation;   /* of the last checkpoint that it was in */
};

struct rrctl_tracer {
	struct rrctl_recording *recording;
	const struct rrctl_trace_options *options;
	struct rrctl_trace_result *result;
	struct rrctl_error *error;
	struct rrctl_timeline timeline;
	struct rrctl_check *check;
	uint64_t origin_ns;
	bool keeps_stacks;
	struct rrctl_buffer verdicts; /* by function: 0 if it is not known, or else 1 + wanted */

	const struct rrctl_epoch_entry *epoch;
	const struct rrctl_files *files;
	bool goes_on; /* the threads are where the last epoch left them */
	uint64_t generation;
	struct rrctl_table strands; /* by id */

	struct rrctl_window window;
	struct rrctl_strand *running; /* or NULL */
	uint64_t first_count;	      /* the translator's, at the segment's start */
	uint32_t last_count;
	bool emits; /* the sink is in a stretch of code */
};

/* Whether the threads of the next epoch begin where those of this one end. */
static inline bool rrctl_epoch_goes_on(const struct rrctl_epoch_entry *epoch)
{
	return epoch->end &&
	       (epoch->info.end <= RRCTL_END_REQUEST || epoch->info.end == RRCTL_END_CALL);
}

/* trace.c */
rrctl_listener rrctl_tracer_take;

/* unreplayed.c */
int rrctl_tracer_decode(struct rrctl_tracer *tracer, const struct rrctl_replay_options *epochs);

/* window.c */
int rrctl_window_choose_epochs(const struct rrctl_tracer *tracer,
			       struct rrctl_replay_options *replay);
void rrctl_window_begin(struct rrctl_window *window, const struct rrctl_trace_options *options,
			uint64_t event);
uint64_t rrctl_window_now_ns(const struct rrctl_window *window);

/* strand.c */
int rrctl_strand_get(struct rrctl_tracer *tracer, uint32_t tid, struct rrctl_strand **strand);
void rrctl_strand_destroy(void *strand);
int rrctl_strand_end(struct rrctl_strand *strand);
void rrctl_strand_stamp(struct rrctl_strand *strand);
int rrctl_strand_show(struct rrctl_strand *strand, bool shown);
int rrctl_strand_settle(struct rrctl_strand *strand, const __u64 *regs);
int rrctl_strand_signal(struct rrctl_strand *strand, uint32_t number, bool is_fatal);
int rrctl_strand_inline(struct rrctl_strand *strand, uint64_t addr);
int rrctl_strand_call_system(struct rrctl_strand *strand, const __u64 *regs);

/* seed.c */
int rrctl_strands_restore(struct rrctl_tracer *tracer, const struct rrctl_checkpoint *checkpoint);

#endif /* RRCTL_TRACE_TRACER_H */
