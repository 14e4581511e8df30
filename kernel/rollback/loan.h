/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_LOAN_H
#define RRCTL_ROLLBACK_LOAN_H

#include <linux/mutex.h>
#include <linux/signal_types.h>

#include "rollback/summons.h"

struct perf_event;

/* One thread, lent to the holder of a device. */
struct rrctl_loan {
	struct rrctl_summons summons;
	struct task_struct *borrower;
	const struct rrctl_thread *chosen; /* the worker's; compared, and never followed */
	struct pid *pid;		   /* of that; constant once the worker has answered */
	bool is_returned;
	unsigned long driven_at;	  /* jiffies */
	struct rrctl_thread_state *state; /* with an XSAVE image; under the device's mutex */
	size_t xsave_room;

	struct mutex lock; /* guards the rest, also for the thread while it obeys or runs */
	struct rrctl_thread *thread; /* while it is lent */
	struct perf_event *breakpoint;
	struct rrctl_drive drive;
	struct file *file; /* to be mapped */
	bool is_running;
	struct completion stopped;

	/* The thread's present. */
	struct {
		struct mm_struct *mm;
		struct pt_regs regs;
		struct rrctl_thread_state *state;
		sigset_t pending;
		sigset_t blocked;
		struct k_sigaction actions[_NSIG];
	} home;
};

int rrctl_loans_init(void);
void rrctl_loans_deinit(void);

struct rrctl_loan *rrctl_loan_create(struct rrctl_process *process);
void rrctl_loan_return(struct rrctl_loan *loan);

/* In drive.c. */
long rrctl_loan_drive(struct rrctl_loan *loan, struct rrctl_drive __user *argument);
void rrctl_loan_clear_breakpoint(struct rrctl_loan *loan);
bool rrctl_loan_catch_call(struct rrctl_thread *thread);
bool rrctl_loan_catch_trap(struct rrctl_thread *thread, int trap, unsigned long addr);
void rrctl_loan_note_stop(struct rrctl_thread *thread, struct pt_regs *regs);

/* For the thread itself. */
static inline bool rrctl_loan_is_running(const struct rrctl_loan *loan)
{
	return loan->is_running;
}

#endif /* RRCTL_ROLLBACK_LOAN_H */
