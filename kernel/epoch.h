/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_EPOCH_H
#define RRCTL_EPOCH_H

#include "checkpoint.h"
#include "log.h"
#include "process.h"

/*
 * An epoch, or a farewell, which has no checkpoints and an empty log. The token guards an open one.
 * One that has ended is constant, but for the ring's fields.
 */
struct rrctl_epoch {
	struct kref refs; /* the process while it is open, then the ring and its reader */
	struct rrctl_epoch_info info;
	struct rrctl_checkpoint *start;
	struct rrctl_checkpoint *end; /* may be NULL */
	u64 due_ns;
	size_t due_bytes;
	struct rrctl_log log;

	/* Of a farewell. */
	struct rrctl_process_info about;
	char *arguments;
	size_t arguments_size;

	struct list_head in_ring; /* under the ring's lock */
	u64 position;		  /* likewise; counts the ring's entries from 1 */
	size_t cost_bytes;	  /* likewise; 0 until it has been measured */
};

static inline struct rrctl_epoch *rrctl_epoch_get(struct rrctl_epoch *epoch)
{
	kref_get(&epoch->refs);
	return epoch;
}

struct rrctl_epoch *rrctl_epoch_create(void);
void rrctl_epoch_put(struct rrctl_epoch *epoch);

static inline bool rrctl_epoch_is_farewell(const struct rrctl_epoch *epoch)
{
	return !epoch->start;
}

/* How long an epoch that is due waits for a point, before a thread is preempted to end it. */
#define RRCTL_EPOCH_GRACE_NS (20 * NSEC_PER_MSEC)

static inline bool rrctl_epoch_is_overdue(const struct rrctl_process *process, u64 now_ns)
{
	return process->epoch && now_ns >= process->epoch->due_ns + RRCTL_EPOCH_GRACE_NS;
}

static inline bool rrctl_epoch_needs_turning(const struct rrctl_process *process, u64 now_ns)
{
	const struct rrctl_epoch *epoch = process->epoch;

	if (!epoch)
		return process->started && now_ns >= process->retry_ns;
	return now_ns >= epoch->due_ns || epoch->log.held_bytes > epoch->due_bytes ||
	       epoch->log.failed;
}

struct rrctl_checkpoint *rrctl_epoch_take_closing(struct rrctl_process *process);
void rrctl_epoch_close(struct rrctl_process *process, struct rrctl_checkpoint *closing,
		       enum rrctl_end end, u32 detail);
void rrctl_epoch_close_here(struct rrctl_process *process, enum rrctl_end end, u32 detail);
void rrctl_epoch_close_last(struct rrctl_process *process);
void rrctl_epoch_turn(struct rrctl_thread *thread);

#endif /* RRCTL_EPOCH_H */
