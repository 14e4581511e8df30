// SPDX-License-Identifier: GPL-2.0
/* request.c - calls whose effects depend on a request code. An unknown request is irrevocable. */
#include <asm/ioctls.h>
#include <asm/prctl.h>
#include <linux/fcntl.h>
#include <linux/fs.h>
#include <linux/futex.h>
#include <linux/if.h>
#include <linux/prctl.h>
#include <linux/sockios.h>
#include <linux/termios.h>

#include "point.h"
#include "syscall/entry.h"
#include "syscall/handlers.h"

static long run_filling(struct rrctl_call *call, unsigned int arg, size_t size)
{
	rrctl_call_fills(call, arg, RRCTL_FILLED, size);
	return rrctl_call_run(call);
}

static long run_waiting(struct rrctl_call *call)
{
	call->waits = true;
	return rrctl_call_run(call);
}

static long run_unknown(struct rrctl_call *call)
{
	call->waits = true;
	return rrctl_call_run_irrevocable(call);
}

long rrctl_handle_ioctl(struct rrctl_call *call)
{
	switch ((unsigned int)call->args[1]) {
	case FIOCLEX:
	case FIONCLEX:
	case FIONBIO:
	case FIOASYNC:
	case TIOCSWINSZ:
	case TIOCSPGRP:
	case TIOCSPTLCK:
	case TIOCSCTTY:
	case TIOCNOTTY:
	case TIOCGPTPEER:
	case TCFLSH:
	case TCXONC:
		return rrctl_call_run(call);
	case TCSETS:
	case TCSETSW:
	case TCSETSF:
	case TCSETS2:
	case TCSETSW2:
	case TCSETSF2:
	case TCSBRK:
	case FICLONE:
	case FICLONERANGE:
		return run_waiting(call);
	case FIONREAD:
	case TIOCOUTQ:
	case TIOCGPGRP:
	case TIOCGSID:
	case TIOCGPTN:
	case FS_IOC_GETFLAGS:
		return run_filling(call, 2, sizeof(int));
	case BLKGETSIZE64:
		return run_filling(call, 2, sizeof(u64));
	case TIOCGWINSZ:
		return run_filling(call, 2, sizeof(struct winsize));
	case TCGETS:
		return run_filling(call, 2, sizeof(struct termios));
	case TCGETS2:
		return run_filling(call, 2, sizeof(struct termios2));
	case SIOCGIFINDEX:
	case SIOCGIFNAME:
	case SIOCGIFFLAGS:
	case SIOCGIFADDR:
	case SIOCGIFHWADDR:
	case SIOCGIFMTU:
		return run_filling(call, 2, sizeof(struct ifreq));
	default:
		return run_unknown(call);
	}
}

long rrctl_handle_fcntl(struct rrctl_call *call)
{
	switch ((unsigned int)call->args[1]) {
	case F_DUPFD ... F_SETFL:
	case F_SETLK:
	case F_SETOWN ... F_GETSIG:
	case F_SETOWN_EX:
	case F_OFD_SETLK:
	case F_SETLEASE ... F_NOTIFY:
	case F_DUPFD_CLOEXEC ... F_GET_SEALS:
		return rrctl_call_run(call);
	case F_SETLKW:
	case F_OFD_SETLKW:
		return run_waiting(call);
	case F_GETLK:
	case F_OFD_GETLK:
		return run_filling(call, 2, sizeof(struct flock));
	case F_GETOWN_EX:
		return run_filling(call, 2, sizeof(struct f_owner_ex));
	default:
		return run_unknown(call);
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
		return rrctl_call_run(call);
	case PR_GET_PDEATHSIG:
	case PR_GET_CHILD_SUBREAPER:
		return run_filling(call, 1, sizeof(int));
	case PR_GET_NAME:
		return run_filling(call, 1, TASK_COMM_LEN);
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
		return run_filling(call, 1, sizeof(u64));
	case ARCH_GET_CPUID:
	case ARCH_SET_CPUID:
		return run_without_traps(call);
	default:
		return rrctl_call_run_irrevocable(call);
	}
}

long rrctl_handle_futex(struct rrctl_call *call)
{
	switch ((int)call->args[1] & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
		return run_waiting(call);
	case FUTEX_WAKE:
	case FUTEX_WAKE_BITSET:
	case FUTEX_REQUEUE:
	case FUTEX_CMP_REQUEUE:
		return rrctl_call_run(call);
	case FUTEX_WAKE_OP:
		rrctl_call_fills(call, 4, RRCTL_UPDATED, sizeof(u32));
		return rrctl_call_run(call);
	default:
		return run_unknown(call);
	}
}
