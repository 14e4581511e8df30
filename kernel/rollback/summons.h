/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_SUMMONS_H
#define RRCTL_ROLLBACK_SUMMONS_H

#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/ptrace.h>
#include <linux/workqueue.h>

#include "rollback/findings.h"

struct rrctl_process;
struct rrctl_summons;
struct rrctl_thread;

/* The worker calls and dismisses a thread. It presents itself, and forgets, by its own hand. */
enum rrctl_summoned {
	RRCTL_UNSUMMONED,
	RRCTL_CALLED,  /* it runs no more user code */
	RRCTL_PRESENT, /* it obeys orders, and cannot leave */
	RRCTL_DISMISSED,
};

/**
 * struct rrctl_summons_ops - what threads are summoned for. All but the last run under the token.
 * @check: gives the findings, or an error; before any thread is woken, and again before @act
 * @wants: whether @thread has to come; under the threads_lock
 * @act: runs once those are present
 * @destroy: frees the summons
 */
struct rrctl_summons_ops {
	int (*check)(struct rrctl_summons *summons);
	bool (*wants)(struct rrctl_summons *summons, const struct rrctl_thread *thread);
	int (*act)(struct rrctl_summons *summons, struct rrctl_thread *visitor);
	void (*destroy)(struct rrctl_summons *summons);
};

/* The worker's, until it has answered. */
struct rrctl_summons {
	struct kref refs; /* the worker and the caller, which may be killed first */
	struct work_struct work;
	struct completion answered;
	const struct rrctl_summons_ops *ops;
	struct rrctl_process *process;
	const struct cred *caller;
	bool has_closed; /* the token */
	bool thaws;	 /* afterwards */
	int result;
	struct rrctl_findings findings;
};

/* Runs in a thread that is present, whose signals are hidden. */
typedef int rrctl_order_t(struct rrctl_thread *thread, void *context);

void rrctl_summons_init(struct rrctl_summons *summons, struct rrctl_process *process,
			const struct rrctl_summons_ops *ops);
void rrctl_summons_put(struct rrctl_summons *summons);
int rrctl_summons_issue(struct rrctl_summons *summons);

/* For the worker. */
bool rrctl_summons_would_cut_short(const struct rrctl_thread *thread);
void rrctl_summons_interrupt(struct rrctl_thread *thread);
void rrctl_summons_reply(struct rrctl_summons *summons, int result);
int rrctl_summons_order(struct rrctl_thread *thread, rrctl_order_t *run, void *context);
void rrctl_summons_await(struct rrctl_thread *thread);
void rrctl_summons_doom(struct rrctl_thread *thread);

/* For the thread. */
void rrctl_summons_undo_interruption(struct pt_regs *regs);
bool rrctl_summons_answer(struct rrctl_thread *thread, struct pt_regs *regs);

#endif /* RRCTL_ROLLBACK_SUMMONS_H */
