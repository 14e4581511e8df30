/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_EPOCH_LOG_H
#define RRCTL_EPOCH_LOG_H

#include "epoch/recording.h"

/* Reads one epoch's records, a block at a time. */
struct rrctl_log {
	struct rrctl_source *source;
	uint64_t offset; /* of the current block */
	uint64_t next_offset;
	uint64_t blocks_left;
	struct rrctl_buffer block;
	size_t position;
};

/* Where a reader stands, without its block. */
struct rrctl_log_place {
	uint64_t offset;
	uint64_t next_offset;
	uint64_t blocks_left;
	size_t position;
};

#define __cleanup_log __cleanup(rrctl_log_deinit)

void rrctl_log_init(struct rrctl_log *log, struct rrctl_recording *recording,
		    const struct rrctl_epoch_entry *entry);
void rrctl_log_deinit(struct rrctl_log *log);
int rrctl_log_next(struct rrctl_log *log, const struct rrctl_record **record,
		   struct rrctl_error *error);

struct rrctl_log_place rrctl_log_tell(const struct rrctl_log *log);
int rrctl_log_seek(struct rrctl_log *log, struct rrctl_log_place place, struct rrctl_error *error);

bool rrctl_record_is_valid(const struct rrctl_record *record);
void rrctl_record_apply_regs(const struct rrctl_record *record, __u64 *regs);

static inline const void *rrctl_record_body(const struct rrctl_record *record)
{
	return record + 1;
}

static inline size_t rrctl_record_body_size(const struct rrctl_record *record)
{
	return record->size - sizeof(*record);
}

#endif /* RRCTL_EPOCH_LOG_H */
