/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_EPOCH_SUMMARY_H
#define RRCTL_EPOCH_SUMMARY_H

#include "epoch/process.h"

/* How often one system call ended an epoch. */
struct rrctl_call_count {
	uint64_t number;
	uint64_t count;
};

/* How often something happened, and to whom. */
struct rrctl_tally {
	uint64_t count;
	uint64_t processes;
	const struct rrctl_process *first;
};

/* What the entries of a recording's epochs add up to, or those of one process. */
struct rrctl_summary {
	const struct rrctl_process *only; /* or NULL */
	struct rrctl_outcome outcome;
	uint64_t processes;
	uint64_t epochs;
	uint64_t events;
	uint64_t log_bytes;
	uint64_t guessed_epochs; /* whose schedule replay has found */
	uint64_t start_ns;	 /* of the earliest epoch */
	uint64_t start_utc_ns;
	uint64_t duration_ns;
	uint64_t unclosed_epochs;
	uint64_t dropped_epochs;
	uint64_t dropped_processes;
	struct rrctl_tally stalls;
	struct rrctl_tally pauses;
	struct rrctl_tally shortages;
	struct rrctl_tally overlaps; /* epochs in which threads ran beside an irrevocable call */
	struct rrctl_tally stops[RRCTL_NR_STOPS]; /* other than by a timeout */
	struct rrctl_buffer irrevocable_calls;	  /* of struct rrctl_call_count, by number */

	/* Of the only process, or else of the default one, if there is any. */
	const struct rrctl_process *process;
	uint64_t first_epoch; /* its number */
	uint64_t last_epoch;
	uint32_t threads; /* the most at any time */
};

#define __cleanup_summary __cleanup(rrctl_summary_deinit)

int rrctl_summary_init(struct rrctl_summary *summary, struct rrctl_recording *recording,
		       const struct rrctl_process *only, struct rrctl_error *error);
void rrctl_summary_deinit(struct rrctl_summary *summary);

#endif /* RRCTL_EPOCH_SUMMARY_H */
