/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_EPOCH_SUMMARY_H
#define RRCTL_EPOCH_SUMMARY_H

#include "epoch/recording.h"

/* How often one system call ended an epoch. */
struct rrctl_call_count {
	uint64_t number;
	uint64_t count;
};

/* What the entries of a recording's epochs add up to. */
struct rrctl_summary {
	uint64_t epochs;
	uint64_t first_epoch; /* its number */
	uint64_t last_epoch;
	uint64_t events;
	uint64_t log_bytes;
	uint64_t start_utc_ns;
	uint64_t duration_ns;
	uint64_t stalls;
	uint64_t unclosed_epochs;
	uint32_t pid;
	uint32_t threads; /* the most at any time */
	uint32_t hazards;
	struct rrctl_buffer irrevocable_calls; /* of struct rrctl_call_count, by number */
};

#define __cleanup_summary __cleanup(rrctl_summary_deinit)

int rrctl_summary_init(struct rrctl_summary *summary, struct rrctl_recording *recording,
		       struct rrctl_error *error);
void rrctl_summary_deinit(struct rrctl_summary *summary);

#endif /* RRCTL_EPOCH_SUMMARY_H */
