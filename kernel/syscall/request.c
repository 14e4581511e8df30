// SPDX-License-Identifier: GPL-2.0
/* request.c - calls whose effects depend on a request code. An unknown request is irrevocable. */
#include <asm/prctl.h>
#include <linux/fcntl.h>
#include <linux/fs.h>
#include <linux/prctl.h>

#include "compat/requests.h"
#include "point.h"
#include "syscall/entry.h"
#include "syscall/request.h"

long rrctl_handle_fcntl(struct rrctl_call *call)
{
	switch ((unsigned int)call->args[1]) {
	case F_DUPFD ... F_SETFL:
	case F_SETLK:
	case F_SETOWN ... F_GETSIG:
	case F_SETOWN_EX:
	case F_OFD_SETLK:
	case F_SETLEASE ... F_NOTIFY:
	case F_DUPFD_QUERY:
	case F_CREATED_QUERY:
	case F_DUPFD_CLOEXEC:
	case F_ADD_SEALS:
	case F_GET_SEALS:
	case F_SET_RW_HINT:
		return rrctl_call_run(call);
	case F_SETPIPE_SZ: /* a splice keeps the pipe locked while it waits */
	case F_GETPIPE_SZ:
	case F_SETLKW:
	case F_OFD_SETLKW:
		return rrctl_run_waiting(call);
	case F_GETLK:
	case F_OFD_GETLK:
		return rrctl_run_filling(call, 2, sizeof(struct flock));
	case F_GETOWN_EX:
		return rrctl_run_filling(call, 2, sizeof(struct f_owner_ex));
	case F_GETOWNER_UIDS:
		return rrctl_run_filling(call, 2, 2 * sizeof(uid_t));
	case F_GET_RW_HINT:
		return rrctl_run_filling(call, 2, sizeof(u64));
	default:
		return rrctl_run_unknown(call);
	}
}

/* The program sees and sets its own traps, not ours. */
static long run_without_traps(struct rrctl_call *call)
{
	bool was_armed = call->thread->cpu.armed;
	long ret;

	rrctl_cpu_disarm(call->thread);
	ret = rrctl_call_run(call);
	if (was_armed)
		rrctl_cpu_arm(call->thread);
	return ret;
}

static long run_without_dispatch(struct rrctl_call *call)
{
	long ret;

	rrctl_entry_disarm(call->thread);
	ret = rrctl_call_run(call);
	rrctl_entry_arm(call->thread);
	return ret;
}

long rrctl_handle_prctl(struct rrctl_call *call)
{
	switch ((int)call->args[0]) {
	case PR_SET_PDEATHSIG:
	case PR_GET_DUMPABLE:
	case PR_GET_KEEPCAPS:
	case PR_SET_NAME:
	case PR_GET_SECCOMP:
	case PR_CAPBSET_READ:
	case PR_GET_SECUREBITS:
	case PR_SET_TIMERSLACK:
	case PR_GET_TIMERSLACK:
	case PR_SET_CHILD_SUBREAPER:
	case PR_GET_NO_NEW_PRIVS:
	case PR_SET_THP_DISABLE:
	case PR_GET_THP_DISABLE:
	case PR_SET_PTRACER:
	case PR_SET_VMA:
	case PR_GET_TIMING:
	case PR_SET_TIMING:
	case PR_TASK_PERF_EVENTS_DISABLE:
	case PR_TASK_PERF_EVENTS_ENABLE:
	case PR_MCE_KILL:
	case PR_MCE_KILL_GET:
	case PR_GET_SPECULATION_CTRL:
	case PR_SET_SPECULATION_CTRL:
	case PR_GET_IO_FLUSHER:
	case PR_SET_IO_FLUSHER:
	case PR_GET_MDWE:
	case PR_GET_MEMORY_MERGE:
	case PR_SET_MEMORY_MERGE:
	/* These are for other architectures. */
	case PR_GET_UNALIGN ... PR_SET_UNALIGN:
	case PR_GET_FPEMU ... PR_SET_FPEXC:
	case PR_GET_ENDIAN ... PR_SET_ENDIAN:
	case PR_MPX_ENABLE_MANAGEMENT ... PR_GET_FP_MODE:
	case PR_SVE_SET_VL ... PR_SVE_GET_VL:
	case PR_PAC_RESET_KEYS ... PR_GET_TAGGED_ADDR_CTRL:
		return rrctl_call_run(call);
	case PR_CAP_AMBIENT:
		if (call->args[1] != PR_CAP_AMBIENT_IS_SET)
			return rrctl_call_run_irrevocable(call);
		return rrctl_call_run(call);
	case PR_SCHED_CORE:
		return rrctl_run_filling(call, 4,
					 call->args[1] == PR_SCHED_CORE_GET ? sizeof(u64) : 0);
	case PR_GET_TID_ADDRESS:
		return rrctl_run_filling(call, 1, sizeof(long));
	case PR_GET_AUXV:
		rrctl_call_counts(call, 1, call->args[2], 1);
		return rrctl_call_run(call);
	case PR_GET_PDEATHSIG:
	case PR_GET_CHILD_SUBREAPER:
		return rrctl_run_filling(call, 1, sizeof(int));
	case PR_GET_NAME:
		return rrctl_run_filling(call, 1, TASK_COMM_LEN);
	case PR_GET_TSC:
		rrctl_call_fills(call, 1, RRCTL_FILLED, sizeof(int));
		fallthrough;
	case PR_SET_TSC:
		return run_without_traps(call);
	case PR_SET_SYSCALL_USER_DISPATCH:
		return run_without_dispatch(call);
	default:
		return rrctl_call_run_irrevocable(call);
	}
}

/* It sets the new key's rights in PKRU. */
long rrctl_handle_pkey_alloc(struct rrctl_call *call)
{
	long ret = rrctl_call_run_unlogged(call);

	if (ret >= 0)
		rrctl_cpu_log_extended(rrctl_point_log(call->thread), current);
	return ret;
}

long rrctl_handle_arch_prctl(struct rrctl_call *call)
{
	long ret;

	switch ((int)call->args[0]) {
	case ARCH_SET_FS:
	case ARCH_SET_GS:
		ret = rrctl_call_run(call);
		rrctl_cpu_log_extended(rrctl_point_log(call->thread), current);
		return ret;
	case ARCH_GET_FS:
	case ARCH_GET_GS:
	case ARCH_GET_XCOMP_SUPP:
	case ARCH_GET_XCOMP_PERM:
	case ARCH_GET_XCOMP_GUEST_PERM:
	case ARCH_GET_UNTAG_MASK:
	case ARCH_GET_MAX_TAG_BITS:
	case ARCH_SHSTK_STATUS:
		return rrctl_run_filling(call, 1, sizeof(u64));
	case ARCH_GET_CPUID:
	case ARCH_SET_CPUID:
		return run_without_traps(call);
	default:
		return rrctl_call_run_irrevocable(call);
	}
}
