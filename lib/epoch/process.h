/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_EPOCH_PROCESS_H
#define RRCTL_EPOCH_PROCESS_H

#include <sys/wait.h>

#include "epoch/recording.h"

/* Why a recording ended, or one process's part in it. */
struct rrctl_outcome {
	enum rrctl_stop stop;
	uint32_t detail;
	bool timed_out;
	bool is_running; /* it was, at its export */
};

/* A process that a recording has epochs of, or a farewell, or both. */
struct rrctl_process {
	uint64_t number;
	size_t first_epoch; /* an index for rrctl_recording_entry() */
	size_t nr_epochs;
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t pid;
	bool crashed;

	uint64_t farewell; /* its offset, or 0; without it, what follows is zero */
	uint32_t parent;   /* a number, whose process the recording may lack */
	uint64_t epochs_begun;
	uint64_t shortages;
	struct rrctl_outcome outcome;
	char name[RRCTL_NAME_SIZE + 1];
};

/* Whether a wait status is that of a fault or an abort. */
static inline bool is_crash_status(int status)
{
	const uint64_t faults = BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGABRT) | BIT(SIGBUS) |
				BIT(SIGFPE) | BIT(SIGSEGV) | BIT(SIGSYS);

	return WTERMSIG(status) <= SIGSYS && (faults & BIT(WTERMSIG(status)));
}

static inline size_t rrctl_process_count(const struct rrctl_recording *recording)
{
	return rrctl_buffer_count(&recording->processes, struct rrctl_process);
}

static inline const struct rrctl_process *rrctl_process_at(const struct rrctl_recording *recording,
							   size_t index)
{
	return (const struct rrctl_process *)recording->processes.data + index;
}

const struct rrctl_process *rrctl_process_find(const struct rrctl_recording *recording,
					       uint64_t number);
const struct rrctl_process *rrctl_process_default(const struct rrctl_recording *recording);
int rrctl_process_read(struct rrctl_process *process, struct rrctl_recording *recording,
		       uint64_t offset, uint64_t *previous, struct rrctl_error *error);
int rrctl_process_arguments(const struct rrctl_process *process, struct rrctl_recording *recording,
			    struct rrctl_buffer *words, struct rrctl_error *error);
struct rrctl_outcome rrctl_recording_outcome(const struct rrctl_recording *recording);

#endif /* RRCTL_EPOCH_PROCESS_H */
