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
	struct rrctl_history *history;
	struct rrctl_epoch_info info;
	struct rrctl_checkpoint *start;
	struct rrctl_checkpoint *end; /* may be NULL */
	bool follows_on;	      /* it began with the last one's closing checkpoint */
	u64 due_ns;		      /* 0 if the program has asked for its end */
	size_t due_bytes;
	struct rrctl_log log;
	struct rrctl_ledger *ledger; /* constant only once the next epoch has begun */

	/* Of a farewell. */
	struct rrctl_process_info about;
	struct rrctl_text arguments;

	struct list_head in_ring;    /* under the ring's lock */
	struct list_head in_history; /* likewise */
	u64 position;		     /* likewise; counts the ring's entries from 1 */
	size_t cost_bytes;	     /* likewise; 0 until it has been measured */
	size_t charged_bytes;	     /* likewise; the part of that which the ring has to pay for */
};

static inline struct rrctl_epoch *rrctl_epoch_get(struct rrctl_epoch *epoch)
{
	kref_get(&epoch->refs);
	return epoch;
}

struct rrctl_epoch *rrctl_epoch_create(struct rrctl_history *history);
void rrctl_epoch_put(struct rrctl_epoch *epoch);

static inline bool rrctl_epoch_is_farewell(const struct rrctl_epoch *epoch)
{
	return !epoch->start;
}

static inline bool rrctl_epoch_is_lost(const struct rrctl_epoch *epoch)
{
	return (epoch->start && READ_ONCE(epoch->start->lost)) ||
	       (epoch->end && READ_ONCE(epoch->end->lost));
}

bool rrctl_epoch_is_accessible(const struct rrctl_epoch *epoch);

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

/* Whether there is an open epoch whose log could lead to a checkpoint. */
static inline bool rrctl_epoch_can_close(const struct rrctl_process *process)
{
	return process->epoch && !process->log->failed && !atomic_read(&process->irrevocable_calls);
}

size_t rrctl_epoch_budget(const struct rrctl_process *process);
struct rrctl_checkpoint *rrctl_epoch_take_checkpoint(struct rrctl_process *process);
void rrctl_epoch_open(struct rrctl_thread *thread, struct rrctl_checkpoint *start);
struct rrctl_checkpoint *rrctl_epoch_take_closing(struct rrctl_process *process);
void __rrctl_epoch_close(struct rrctl_process *process, struct rrctl_checkpoint *closing,
			 bool expects_closing, enum rrctl_end end, u32 detail);
void rrctl_epoch_close(struct rrctl_process *process, struct rrctl_checkpoint *closing,
		       enum rrctl_end end, u32 detail);
void rrctl_epoch_close_here(struct rrctl_process *process, enum rrctl_end end, u32 detail);
void rrctl_epoch_close_last(struct rrctl_process *process);
void rrctl_epoch_turn(struct rrctl_thread *thread);

/* What user code has run since the last point may have seen a stray's doings. */
static inline void rrctl_epoch_check_intrusions(struct rrctl_process *process)
{
	if (unlikely(rrctl_process_is_disturbed(process)))
		rrctl_epoch_close(process, NULL, RRCTL_END_STRAY, 0);
}

#endif /* RRCTL_EPOCH_H */
