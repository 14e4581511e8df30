/* SPDX-License-Identifier: GPL-2.0 */
/* How the handlers of calls with many requests run one of them. */
#ifndef RRCTL_SYSCALL_REQUEST_H
#define RRCTL_SYSCALL_REQUEST_H

#include "syscall/handlers.h"

static inline long rrctl_run_filling(struct rrctl_call *call, unsigned int arg, size_t size)
{
	rrctl_call_fills(call, arg, RRCTL_FILLED, size);
	return rrctl_call_run(call);
}

static inline long rrctl_run_waiting(struct rrctl_call *call)
{
	call->waits = true;
	return rrctl_call_run(call);
}

static inline long rrctl_run_unknown(struct rrctl_call *call)
{
	call->waits = true;
	return rrctl_call_run_irrevocable(call);
}

/* As rrctl_call_run_unlogged(), with the arguments in @regs. */
static inline long rrctl_run_with(struct rrctl_call *call, struct pt_regs *regs)
{
	long ret;

	swap(call->regs, regs);
	ret = rrctl_call_run_unlogged(call);
	call->regs = regs;
	return ret;
}

#endif /* RRCTL_SYSCALL_REQUEST_H */
