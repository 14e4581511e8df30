// SPDX-License-Identifier: GPL-2.0-or-later
/* traced.c - drives a confined child of our own, by ptrace. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "replay/driver.h"
#include "util/clock.h"

#define CALL_STOP (SIGTRAP | 0x80)
#define INITIAL_FLAGS 0x202

static int died(struct rrctl_tracee *tracee, int status)
{
	tracee->pid = 0;
	if (WIFSIGNALED(status))
		return rrctl_fail(tracee->error, "the replaying process was killed: %s",
				  strsignal(WTERMSIG(status)));
	rrctl_error_set(tracee->error, RRCTL_UNSUPPORTED,
			"cannot confine the replaying process: %s", strerror(WEXITSTATUS(status)));
	rrctl_error_hint(tracee->error, "replay needs ptrace and seccomp, and cannot run under "
					"a tracer that follows forks");
	return -1;
}

/* Returns the signal that it stopped with, or -1. */
static int await_stop(struct rrctl_tracee *tracee)
{
	int status;

	while (waitpid(tracee->pid, &status, __WALL) < 0) {
		if (errno != EINTR)
			return rrctl_tracee_fail(tracee, "wait for");
	}
	return WIFSTOPPED(status) ? WSTOPSIG(status) : died(tracee, status);
}

static int resume(struct rrctl_tracee *tracee, enum __ptrace_request how,
		  struct user_regs_struct *regs)
{
	int stop;

	regs->orig_rax = -1;
	if (ptrace(PTRACE_SETREGS, tracee->pid, NULL, regs))
		return rrctl_tracee_fail(tracee, "set the registers of");
	if (ptrace(how, tracee->pid, NULL, NULL))
		return rrctl_tracee_fail(tracee, "resume");
	stop = await_stop(tracee);
	if (stop == SIGPROF)
		rrctl_huddle_end(tracee);
	else
		rrctl_huddle_note_stop(tracee);
	if (stop >= 0 && ptrace(PTRACE_GETREGS, tracee->pid, NULL, regs))
		return rrctl_tracee_fail(tracee, "read the registers of");
	return stop;
}

static int run(struct rrctl_tracee *tracee, bool steps, siginfo_t *signal)
{
	int stop = resume(tracee, steps ? PTRACE_SYSEMU_SINGLESTEP : PTRACE_SYSEMU, &tracee->regs);

	if (stop < 0)
		return -1;
	if (stop == CALL_STOP) {
		tracee->regs.rax = tracee->regs.orig_rax;
		return RRCTL_STOPPED_CALL;
	}
	if (stop == SIGPROF) {
		rrctl_allowance_charge(&tracee->allowance, RRCTL_TICK_NS);
		return RRCTL_STOPPED_IN_VAIN;
	}
	if (stop == RRCTL_COUNTER_SIGNAL)
		return tracee->counts ? RRCTL_STOPPED_COUNTER : RRCTL_STOPPED_IN_VAIN;
	if (ptrace(PTRACE_GETSIGINFO, tracee->pid, NULL, signal))
		return rrctl_tracee_fail(tracee, "inspect");
	/* What other processes send is no part of the past. */
	return signal->si_code > 0 ? RRCTL_STOPPED_SIGNAL : RRCTL_STOPPED_IN_VAIN;
}

/* From @start in the stub, to the trap before @end. Other signals may come before, and in the way. */
static int run_stub(struct rrctl_tracee *tracee, struct user_regs_struct *regs, size_t start,
		    size_t end, long *result)
{
	regs->rip = tracee->stub + start;
	regs->eflags = INITIAL_FLAGS;
	regs->cs = RRCTL_USER_CODE_SEGMENT;
	regs->ss = tracee->regs.ss;
	while (regs->rip != tracee->stub + end) {
		int stop = resume(tracee, PTRACE_CONT, regs);

		if (stop < 0)
			return -1;
		if (stop == SIGSEGV || stop == SIGILL || stop == SIGBUS)
			return rrctl_fail(tracee->error, "the replaying process has lost our code");
	}
	*result = regs->rax;
	return 0;
}

static int call(struct rrctl_tracee *tracee, long number, const uint64_t args[6], long *result)
{
	struct user_regs_struct regs = {
		.rax = number,
		.rdi = args[0],
		.rsi = args[1],
		.rdx = args[2],
		.r10 = args[3],
		.r8 = args[4],
		.r9 = args[5],
	};

	return run_stub(tracee, &regs, 0, RRCTL_STUB_CALL_END, result);
}

/* A size of 0 ends them. */
static int protect(struct rrctl_tracee *tracee, long *result)
{
	const struct rrctl_protection *all = tracee->protections;
	struct user_regs_struct regs = {
		.rdi = all[0].start,
		.rsi = all[0].size,
		.rdx = all[0].prot,
		.r8 = all[1].start,
		.r9 = all[1].size,
		.r10 = all[1].prot,
		.r12 = all[2].start,
		.r13 = all[2].size,
		.r14 = all[2].prot,
	};

	return run_stub(tracee, &regs, RRCTL_STUB_CALL_END, RRCTL_STUB_PROTECT_END, result);
}

static void cleanup_stream(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

/* One by one, since a kernel that seals its own mappings would refuse a range with them in it. */
static int unmap_inherited(struct rrctl_tracee *tracee)
{
	FILE *maps __cleanup(cleanup_stream) = NULL;
	char *line __cleanup_free = NULL;
	int fd = rrctl_tracee_open_proc(tracee, "maps", O_RDONLY);
	size_t room = 0;

	if (fd < 0)
		return -1;
	maps = fdopen(fd, "r");
	if (!maps) {
		close(fd);
		return rrctl_fail_memory(tracee->error);
	}
	while (getline(&line, &room, maps) > 0) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, NULL, 16);
		uint64_t args[6] = { start, end - start };
		uint64_t start_ns = rrctl_wall_time_ns();
		long result;

		if (start == tracee->stub || start - tracee->annex < RRCTL_ANNEX_BYTES)
			continue;
		if (call(tracee, SYS_munmap, args, &result))
			return -1;
		tracee->stop_ns =
			min_u64(tracee->stop_ns ?: UINT64_MAX, rrctl_wall_time_ns() - start_ns);
	}
	return 0;
}

static int begin(struct rrctl_tracee *tracee, int host)
{
	pid_t parent = getpid();
	void *annex = mmap(NULL, RRCTL_ANNEX_BYTES, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int stop;

	(void)host;
	if (annex == MAP_FAILED)
		return rrctl_tracee_fail(tracee, "share memory with");
	tracee->annex_view = annex;
	tracee->pid = fork();
	if (!tracee->pid)
		rrctl_confine(parent, tracee);
	if (tracee->pid < 0)
		return rrctl_tracee_fail(tracee, "start");

	while ((stop = await_stop(tracee)) != SIGTRAP) {
		if (stop < 0)
			return -1;
		if (ptrace(PTRACE_CONT, tracee->pid, NULL, NULL))
			return rrctl_tracee_fail(tracee, "resume");
	}
	if (ptrace(PTRACE_SETOPTIONS, tracee->pid, NULL,
		   PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD) ||
	    ptrace(PTRACE_GETREGS, tracee->pid, NULL, &tracee->regs))
		return rrctl_tracee_fail(tracee, "trace");
	tracee->traps_cpuid = tracee->regs.rax;
	return rrctl_tracee_open_memory(tracee)			     ?:
		       rrctl_tracee_write_stub(tracee, tracee->stub) ?:
								       unmap_inherited(tracee);
}

static void end(struct rrctl_tracee *tracee)
{
	rrctl_tracee_discard(tracee->pid);
}

static bool break_at(struct rrctl_tracee *tracee, uint64_t addr)
{
	size_t address = offsetof(struct user, u_debugreg[0]);
	size_t control = offsetof(struct user, u_debugreg[7]);

	return (!addr || !ptrace(PTRACE_POKEUSER, tracee->pid, address, addr)) &&
	       !ptrace(PTRACE_POKEUSER, tracee->pid, control, (unsigned long)!!addr);
}

static int get_xsave(struct rrctl_tracee *tracee, void *image, size_t *size)
{
	struct iovec vector = { image, *size };

	if (ptrace(PTRACE_GETREGSET, tracee->pid, NT_X86_XSTATE, &vector))
		return rrctl_tracee_fail(tracee, "read the vector registers of");
	*size = vector.iov_len;
	return 0;
}

static int set_xsave(struct rrctl_tracee *tracee, void *image, size_t size)
{
	struct iovec vector = { image, size };

	if (ptrace(PTRACE_SETREGSET, tracee->pid, NT_X86_XSTATE, &vector))
		return rrctl_tracee_fail(tracee, "set the vector registers of");
	return 0;
}

const struct rrctl_driver rrctl_ptrace_driver = {
	.begin = begin,
	.end = end,
	.run = run,
	.call = call,
	.protect = protect,
	.break_at = break_at,
	.get_xsave = get_xsave,
	.set_xsave = set_xsave,
};
