/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_STINTS_H
#define RRCTL_REPLAY_STINTS_H

#include "epoch/process.h"

/* Epochs of one process that follow each other, by their indices in the recording. */
struct rrctl_stint {
	const struct rrctl_process *process;
	size_t first_epoch;
	size_t end_epoch;
	uint64_t start_ns;
	uint64_t end_ns;
};

int rrctl_stints_cut(struct rrctl_buffer *stints, const struct rrctl_buffer *turns,
		     struct rrctl_recording *recording, unsigned int jobs, uint64_t least_ns,
		     struct rrctl_error *error);
uint64_t rrctl_stint_memory_bytes(const struct rrctl_stint *stint,
				  struct rrctl_recording *recording);

#endif /* RRCTL_REPLAY_STINTS_H */
