/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_SCHEDULE_H
#define RRCTL_REPLAY_SCHEDULE_H

#include "epoch/log.h"

#define RRCTL_SCHEDULE_BYTES_MAX (256U << 20)

/* A log whose segments can be put in another order. All zero is empty. */
struct rrctl_schedule {
	struct rrctl_buffer records;
	struct rrctl_buffer steps;
	uint32_t selected; /* by the records so far */
	bool is_in_step;
};

/* The segment at @from goes before the step at @to; or if they are equal, loses its BYTES. */
struct rrctl_change {
	uint32_t from;
	uint32_t to;
	uint64_t cost; /* how unlikely it is to help */
};

#define __cleanup_schedule __cleanup(rrctl_schedule_deinit)

void rrctl_schedule_deinit(struct rrctl_schedule *schedule);
int rrctl_schedule_add(struct rrctl_schedule *schedule, const struct rrctl_record *record,
		       struct rrctl_error *error);
int rrctl_schedule_write(const struct rrctl_schedule *schedule, struct rrctl_buffer *log,
			 struct rrctl_error *error);

/* A divergence is known by how many @events had begun, or by UINT64_MAX at the closing checkpoint. */
size_t rrctl_schedule_progress(const struct rrctl_schedule *schedule, uint64_t events);
int rrctl_schedule_suggest(struct rrctl_schedule *schedule, uint64_t events, size_t most,
			   struct rrctl_buffer *changes, struct rrctl_error *error);
void rrctl_schedule_change(struct rrctl_schedule *schedule, struct rrctl_change change);
void rrctl_schedule_undo(struct rrctl_schedule *schedule, struct rrctl_change change);

#endif /* RRCTL_REPLAY_SCHEDULE_H */
