/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_EPOCH_CHECKPOINT_H
#define RRCTL_EPOCH_CHECKPOINT_H

#include "epoch/recording.h"
#include "epoch/runs.h"

/* A checkpoint that has been read and validated. Its pointers lead into the payload. */
struct rrctl_checkpoint {
	struct rrctl_buffer payload;
	const struct rrctl_mapping *mappings;
	size_t nr_mappings;
	struct rrctl_runs pages;
	const struct rrctl_thread_state *threads;
	size_t nr_threads;
};

#define __cleanup_checkpoint __cleanup(rrctl_checkpoint_deinit)

int rrctl_checkpoint_read(struct rrctl_checkpoint *checkpoint, struct rrctl_recording *recording,
			  uint64_t offset, struct rrctl_error *error);
void rrctl_checkpoint_deinit(struct rrctl_checkpoint *checkpoint);

const struct rrctl_mapping *rrctl_checkpoint_find(const struct rrctl_checkpoint *checkpoint,
						  uint64_t addr);

bool rrctl_range_is_valid(uint64_t start, uint64_t end);
bool rrctl_mapping_is_valid(const struct rrctl_mapping *mapping);
bool rrctl_xsave_size_is_valid(size_t size);

static inline const struct rrctl_thread_state *rrctl_checkpoint_next_thread(
	const struct rrctl_thread_state *thread)
{
	return (const void *)(thread + 1) + thread->xsave_size;
}

#endif /* RRCTL_EPOCH_CHECKPOINT_H */
