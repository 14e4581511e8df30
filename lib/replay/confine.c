// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * confine.c - strips a new process of everything that recorded code could use.
 *
 * Recorded code never completes a system call, because its tracer has them all skipped. The filter
 * is for the day that this fails: it admits only the replayer's own calls, which map memory or,
 * for a debugger, make a traced copy of the process.
 */
#include <asm/prctl.h>
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "replay/tracee.h"

#define RSEQ_AREA_SIZE 32

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW(call)                                            \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define KILL BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

static int install_filter(bool is_copyable)
{
	struct sock_filter rules[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
		KILL,
		LOAD(nr),
		ALLOW(mmap),
		ALLOW(munmap),
		ALLOW(mprotect),
		ALLOW(mremap),
		BPF_JUMP(BPF_JMP | BPF_JA, is_copyable, 0, 0),
		KILL,
		ALLOW(setitimer),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
		LOAD(args[0]),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, RRCTL_COPY_FLAGS, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		KILL,
	};
	struct sock_fprog filter = { ARRAY_SIZE(rules), rules };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

/* The kernel would go on writing to the area, whose address will soon be the recording's. */
static int leave_rseq(void)
{
	void *area = __builtin_thread_pointer() + __rseq_offset;

	return __rseq_size &&
	       syscall(SYS_rseq, area, RSEQ_AREA_SIZE, RSEQ_FLAG_UNREGISTER, RSEQ_SIG);
}

static int start_ticks(void)
{
	struct timeval tick = { .tv_usec = RRCTL_TICK_NS / 1000 };
	sigset_t none;

	sigemptyset(&none);
	return sigprocmask(SIG_SETMASK, &none, NULL) ||
	       setitimer(ITIMER_PROF, &(struct itimerval){ tick, tick }, NULL);
}

static int map_stub(uint64_t stub)
{
	return mmap((void *)stub, RRCTL_PAGE_SIZE, PROT_READ | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != (void *)stub;
}

static int place_annex(const struct rrctl_tracee *tracee)
{
	void *annex = (void *)tracee->annex;

	return mremap(tracee->annex_view, RRCTL_ANNEX_BYTES, RRCTL_ANNEX_BYTES,
		      MREMAP_MAYMOVE | MREMAP_FIXED, annex) != annex ||
	       mprotect(annex, RRCTL_ANNEX_CODE_BYTES, PROT_READ | PROT_EXEC);
}

void rrctl_confine(pid_t parent, const struct rrctl_tracee *tracee)
{
	long traps_cpuid;

	/* A session of its own keeps the terminal's signals away. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent || setsid() < 0 ||
	    setrlimit(RLIMIT_CORE, &(struct rlimit){}) || map_stub(tracee->stub) ||
	    place_annex(tracee) || leave_rseq() || ptrace(PTRACE_TRACEME, 0, NULL, NULL) ||
	    start_ticks())
		_exit(errno);
	closefrom(0);
	traps_cpuid = !syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0);
	if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV) || install_filter(tracee->is_copyable))
		_exit(errno);

	asm volatile("int3" : : "a"(traps_cpuid));
	__builtin_trap();
}
