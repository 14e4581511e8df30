// SPDX-License-Identifier: GPL-2.0
/* ptrace.c - a recorded tracer's requests. What they do to the tracee is its recording's hazard. */
#include <asm/user.h>
#include <linux/ptrace.h>
#include <linux/rrctl_log.h>
#include <linux/signal_types.h>
#include <linux/uaccess.h>

#include "syscall/request.h"

static long get_register_set(struct rrctl_call *call)
{
	struct iovec part;

	if (copy_from_user(&part, (void __user *)call->args[3], sizeof(part)))
		return rrctl_call_run(call);
	rrctl_call_fills(call, 3, RRCTL_FILLED, sizeof(part));
	rrctl_call_fills_nested(call, offsetof(struct iovec, iov_base), part.iov_base,
				min_t(size_t, part.iov_len, RRCTL_XSAVE_MAX));
	return rrctl_call_run(call);
}

static long peek_signals(struct rrctl_call *call)
{
	struct ptrace_peeksiginfo_args args;

	if (!copy_from_user(&args, (void __user *)call->args[2], sizeof(args)) && args.nr > 0)
		rrctl_call_counts(call, 3, args.nr, sizeof(siginfo_t));
	return rrctl_call_run(call);
}

long rrctl_handle_ptrace(struct rrctl_call *call)
{
	switch (call->args[0]) {
	case PTRACE_TRACEME:
	case PTRACE_ATTACH:
	case PTRACE_SEIZE:
	case PTRACE_DETACH:
	case PTRACE_KILL:
	case PTRACE_INTERRUPT:
	case PTRACE_LISTEN:
	case PTRACE_CONT:
	case PTRACE_SYSCALL:
	case PTRACE_SYSEMU:
	case PTRACE_SINGLESTEP:
	case PTRACE_SYSEMU_SINGLESTEP:
	case PTRACE_SINGLEBLOCK:
	case PTRACE_SETOPTIONS:
	case PTRACE_POKEUSR:
	case PTRACE_SETREGS:
	case PTRACE_SETFPREGS:
	case PTRACE_SETSIGINFO:
	case PTRACE_SETSIGMASK:
		return rrctl_run_waiting(call);
	case PTRACE_PEEKTEXT:
	case PTRACE_PEEKDATA:
	case PTRACE_PEEKUSR:
	case PTRACE_GETEVENTMSG:
	case PTRACE_GETSIGMASK:
		return rrctl_run_filling(call, 3, sizeof(long));
	case PTRACE_GETREGS:
		return rrctl_run_filling(call, 3, sizeof(struct user_regs_struct));
	case PTRACE_GETFPREGS:
		return rrctl_run_filling(call, 3, sizeof(struct user_i387_struct));
	case PTRACE_GETSIGINFO:
		return rrctl_run_filling(call, 3, sizeof(siginfo_t));
	case PTRACE_SETREGSET:
		return rrctl_run_filling(call, 3, sizeof(struct iovec));
	case PTRACE_GETREGSET:
		return get_register_set(call);
	case PTRACE_PEEKSIGINFO:
		return peek_signals(call);
	case PTRACE_GET_SYSCALL_INFO:
	case PTRACE_GET_RSEQ_CONFIGURATION:
		rrctl_call_counts(call, 3, call->args[2], 1);
		return rrctl_call_run(call);
	default: /* among them the pokes, which may reach memory that the tracer shares */
		return rrctl_run_unknown(call);
	}
}
