/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TRACE_CHECK_H
#define RRCTL_TRACE_CHECK_H

/* Compares a replay with the Intel PT in its recording, if there is any. */

#include "replay/observer.h"
#include "symbols/symbols.h"

struct rrctl_check;

/* A part of a thread's run that cannot be compared. */
struct rrctl_gap {
	uint64_t epoch;
	uint32_t tid;
	uint64_t offset; /* in its stream of that epoch */
	const char *cause;
};

struct rrctl_check_options {
	struct rrctl_symbols *symbols; /* to name the place of a disagreement */
	void (*gap)(void *context, const struct rrctl_gap *gap);
	void *context;
};

/* It counts conditional and indirect branches. The others follow from the code. */
struct rrctl_check_result {
	bool has_pt;
	bool disagrees;	   /* and that is what has failed */
	uint64_t branches; /* in replay */
	uint64_t agreed;
	uint64_t idle; /* only in the streams, in loops that changed nothing */
	uint64_t gaps;
};

struct rrctl_check *rrctl_check_create(struct rrctl_recording *recording,
				       const struct rrctl_check_options *options,
				       struct rrctl_check_result *result,
				       struct rrctl_error *error);
void rrctl_check_destroy(struct rrctl_check *check);

/* To be called from an observer. */
int rrctl_check_begin_epoch(struct rrctl_check *check, const struct rrctl_epoch_entry *epoch);
int rrctl_check_begin_segment(struct rrctl_check *check, const struct rrctl_position *at);
int rrctl_check_branches(struct rrctl_check *check, const struct rrctl_branch *branches,
			 size_t count);
int rrctl_check_end_segment(struct rrctl_check *check, enum rrctl_point kind,
			    const struct rrctl_position *at);
int rrctl_check_end_epoch(struct rrctl_check *check);

#endif /* RRCTL_TRACE_CHECK_H */
