/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_POINT_H
#define RRCTL_POINT_H

#include "log.h"
#include "thread.h"

/*
 * Interrupts and exceptions store -1 in orig_ax, and system calls their number. Storing this value
 * marks any other entry as a point until the thread next enters the kernel. Signal delivery looks
 * at the low half alone, and so still takes it for -1.
 */
#define RRCTL_POINT_MARK 0xfffffffeffffffffUL

/* Whether the log has followed the thread up to where it is now. */
static inline bool rrctl_point_is_reached(const struct pt_regs *regs)
{
	return regs->orig_ax != -1UL;
}

static inline void rrctl_point_mark(struct pt_regs *regs)
{
	if (!rrctl_point_is_reached(regs))
		regs->orig_ax = RRCTL_POINT_MARK;
}

bool rrctl_point_resume(struct rrctl_thread *thread);
bool rrctl_point_regain(struct rrctl_thread *thread, bool has_token);
bool rrctl_point_retake(struct rrctl_thread *thread);
bool rrctl_point_hold_all(struct rrctl_thread *thread);
bool rrctl_point_hold_pages(struct rrctl_thread *thread);

/*
 * Takes its tokens, if it has lost them, and keeps them from passing. Returns false if the recording has
 * stopped or the thread is being killed; it may then touch nothing that the token guards.
 */
static inline bool rrctl_point_hold(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;

	WRITE_ONCE(thread->may_pass, false);
	barrier(); /* sched_out() looks at may_pass, and may change the owner */
	if (likely(READ_ONCE(process->token.owner) == thread))
		return !rrctl_process_is_stopped(process);
	return rrctl_point_retake(thread);
}

/* As rrctl_point_hold(), returning the log to write effects to, or NULL if there is none. */
static inline struct rrctl_log *rrctl_point_log(struct rrctl_thread *thread)
{
	return rrctl_point_hold(thread) ? thread->process->log : NULL;
}

void rrctl_point_log_arrival(struct rrctl_thread *thread, struct pt_regs *regs,
			     enum rrctl_point kind);
void rrctl_point_begin(struct rrctl_thread *thread, struct pt_regs *regs, enum rrctl_point kind);
void rrctl_point_end(struct rrctl_thread *thread, struct pt_regs *regs);
void rrctl_point_return(struct rrctl_thread *thread, u64 result);
void rrctl_point_force(struct rrctl_thread *thread, struct pt_regs *regs);
void rrctl_point_log_regs(struct rrctl_thread *thread, const struct pt_regs *regs);
void rrctl_point_release_deferred(struct rrctl_thread *thread);
void rrctl_point_yield(struct rrctl_thread *thread);

#endif /* RRCTL_POINT_H */
