/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_CLUES_H
#define RRCTL_CLUES_H

#include <linux/ptrace.h>
#include <linux/xarray.h>

#define RRCTL_WATCHED_MAX 32

struct rrctl_process;
struct rrctl_thread;

/* What has been learnt about the running segment, on the way to a preemption. Under the token. */
struct rrctl_survey {
	struct xarray written; /* a bitset of pages */
	bool is_blurred;       /* other segments are open, which may have written to those too */
	unsigned int nr_watched;
	unsigned long watched[RRCTL_WATCHED_MAX]; /* addresses of some that were written lately */
	u64 *copies; /* what those held then; allocated at first need */
};

void rrctl_survey_init(struct rrctl_survey *survey);
void rrctl_survey_deinit(struct rrctl_survey *survey);
void rrctl_survey_reset(struct rrctl_survey *survey);
long rrctl_survey_look(struct rrctl_thread *thread, bool watch);
void rrctl_survey_log_clues(struct rrctl_process *process, const struct pt_regs *regs);

#endif /* RRCTL_CLUES_H */
