/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_EPOCH_RUNS_H
#define RRCTL_EPOCH_RUNS_H

#include "epoch/format.h"
#include "util/buffer.h"

/* Runs in ascending order, which do not overlap. */
struct rrctl_runs {
	const struct rrctl_run *runs;
	size_t count;
};

static inline struct rrctl_runs rrctl_runs_of(const struct rrctl_buffer *buffer)
{
	return (struct rrctl_runs){ buffer->data, rrctl_buffer_count(buffer, struct rrctl_run) };
}

static inline uint64_t rrctl_run_end(const struct rrctl_run *run)
{
	return run->start + run->pages * RRCTL_PAGE_SIZE;
}

static inline uint64_t rrctl_run_ref(const struct rrctl_run *run, uint64_t position)
{
	return run->ref ? run->ref + (position - run->start) / RRCTL_PAGE_SIZE : 0;
}

int rrctl_runs_add(struct rrctl_buffer *buffer, uint64_t position, uint64_t ref,
		   struct rrctl_error *error);
const struct rrctl_run *rrctl_runs_from(struct rrctl_runs runs, uint64_t position);
bool rrctl_runs_are_valid(struct rrctl_runs runs, uint64_t limit, uint64_t chunks_end);

#endif /* RRCTL_EPOCH_RUNS_H */
