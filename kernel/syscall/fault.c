// SPDX-License-Identifier: GPL-2.0
/*
 * fault.c - notices a call that faults halfway.
 * A read that meets a bad page returns the pieces that it finished, and leaves part of the next one
 * behind them. Checking the mappings after every short count would cost far more than this.
 */
#include <asm/trap_pf.h>
#include <asm/trapnr.h>

#include "hooks.h"
#include "thread.h"

/* The kernel comes here when it cannot resolve a fault of its own, in any context. */
int rrctl_wrap_fixup_exception(struct pt_regs *regs, int trap, unsigned long error_code,
			       unsigned long addr)
{
	if (trap == X86_TRAP_PF && (error_code & X86_PF_WRITE))
		rrctl_thread_current()->call.faulted = true;
	return rrctl_original(fixup_exception)(regs, trap, error_code, addr);
}
