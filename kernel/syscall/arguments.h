/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SYSCALL_ARGUMENTS_H
#define RRCTL_SYSCALL_ARGUMENTS_H

#include "point.h"

struct rrctl_signature;

/* What the end of a call has to know of its beginning. All zero if it has nothing to log. */
struct rrctl_arguments {
	const struct rrctl_signature *signature;
	u64 epoch;
	bool has_more; /* to log at the end, even in the same epoch */
	bool missed;
};

void rrctl_arguments_begin(struct rrctl_arguments *arguments, struct rrctl_thread *thread,
			   unsigned int nr);
void rrctl_arguments_log_end(const struct rrctl_arguments *arguments, struct rrctl_thread *thread,
			     long result);

/* Before the registers are logged again. */
static __always_inline void rrctl_arguments_end(const struct rrctl_arguments *arguments,
						struct rrctl_thread *thread, long result)
{
	if (arguments->signature && rrctl_point_log(thread) &&
	    (arguments->has_more || unlikely(arguments->epoch != thread->process->epochs)))
		rrctl_arguments_log_end(arguments, thread, result);
}

#endif /* RRCTL_SYSCALL_ARGUMENTS_H */
