// SPDX-License-Identifier: GPL-2.0-or-later
/* tracee.c - starts, runs and ends the thread that replays, by ptrace. */
#include "replay/tracee.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

/* Far from where programs and the kernel put things; they move if a recording wants the place. */
#define FIRST_STUB 0x3a5c71e04000ULL
#define FIRST_ANNEX 0x3a5c72000000ULL
#define RUNS_PER_CLOCK_READING 16
#define CALL_STOP (SIGTRAP | 0x80)
#define INITIAL_FLAGS 0x202
#define USER_CODE_SEGMENT 0x33

static int fail(struct rrctl_tracee *tracee, const char *action)
{
	return rrctl_fail(tracee->error, "cannot %s the replaying process: %m", action);
}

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
			return fail(tracee, "wait for");
	}
	return WIFSTOPPED(status) ? WSTOPSIG(status) : died(tracee, status);
}

static int resume(struct rrctl_tracee *tracee, enum __ptrace_request how,
		  struct user_regs_struct *regs)
{
	int stop;

	regs->orig_rax = -1;
	if (ptrace(PTRACE_SETREGS, tracee->pid, NULL, regs))
		return fail(tracee, "set the registers of");
	if (ptrace(how, tracee->pid, NULL, NULL))
		return fail(tracee, "resume");
	stop = await_stop(tracee);
	if (stop >= 0 && ptrace(PTRACE_GETREGS, tracee->pid, NULL, regs))
		return fail(tracee, "read the registers of");
	return stop;
}

void rrctl_tracee_allow(struct rrctl_tracee *tracee, uint64_t time_ns)
{
	tracee->allowance = (struct rrctl_allowance){ .left_ns = time_ns };
}

static void charge(struct rrctl_allowance *allowance, uint64_t time_ns)
{
	allowance->left_ns -= min_u64(time_ns, allowance->left_ns);
}

static void charge_own_time(struct rrctl_allowance *allowance)
{
	struct timespec now;
	uint64_t now_ns;

	if (++allowance->runs % RUNS_PER_CLOCK_READING ||
	    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now))
		return;
	now_ns = now.tv_sec * NS_PER_SECOND + now.tv_nsec;
	charge(allowance, allowance->own_ns ? now_ns - allowance->own_ns : 0);
	allowance->own_ns = now_ns;
}

static int run(struct rrctl_tracee *tracee, enum __ptrace_request how, siginfo_t *signal)
{
	charge_own_time(&tracee->allowance);
	while (tracee->allowance.left_ns) {
		int stop = resume(tracee, how, &tracee->regs);

		if (stop < 0)
			return -1;
		if (stop == CALL_STOP) {
			tracee->regs.rax = tracee->regs.orig_rax;
			return RRCTL_STOPPED_CALL;
		}
		if (stop == SIGPROF) {
			charge(&tracee->allowance, RRCTL_TICK_NS);
			continue;
		}
		if (ptrace(PTRACE_GETSIGINFO, tracee->pid, NULL, signal))
			return fail(tracee, "inspect");
		/* What other processes send is no part of the past. */
		if (signal->si_code > 0)
			return RRCTL_STOPPED_SIGNAL;
	}
	return RRCTL_STOPPED_OVERRUN;
}

/* Returns an enum rrctl_stopped, or -1. At a call, rax is its number, and it has not been made. */
int rrctl_tracee_run(struct rrctl_tracee *tracee, siginfo_t *signal)
{
	return run(tracee, PTRACE_SYSEMU, signal);
}

/* Likewise, but stops with a SIGTRAP of TRAP_TRACE after one instruction. */
int rrctl_tracee_step(struct rrctl_tracee *tracee, siginfo_t *signal)
{
	return run(tracee, PTRACE_SYSEMU_SINGLESTEP, signal);
}

/* Makes it run one of the calls that its filter admits. @result is as the kernel gives it. */
int rrctl_tracee_call(struct rrctl_tracee *tracee, long number, const uint64_t args[6],
		      long *result)
{
	struct user_regs_struct regs = {
		.rax = number,
		.rdi = args[0],
		.rsi = args[1],
		.rdx = args[2],
		.r10 = args[3],
		.r8 = args[4],
		.r9 = args[5],
		.rip = tracee->stub,
		.eflags = INITIAL_FLAGS,
		.cs = USER_CODE_SEGMENT,
		.ss = tracee->regs.ss,
	};

	/* Past the call there is a trap. Other signals may come before, and in the way. */
	while (regs.rip != tracee->stub + 3) {
		int stop = resume(tracee, PTRACE_CONT, &regs);

		if (stop < 0)
			return -1;
		if (stop == SIGSEGV || stop == SIGILL || stop == SIGBUS)
			return rrctl_fail(tracee->error, "the replaying process has lost our code");
	}
	*result = regs.rax;
	return 0;
}

static int write_stub(struct rrctl_tracee *tracee, uint64_t addr)
{
	static const uint8_t code[] = { 0x0f, 0x05, 0xcc }; /* syscall; int3 */

	if (pwrite(tracee->memory, code, sizeof(code), addr) != sizeof(code))
		return fail(tracee, "write to");
	tracee->stub = addr;
	return 0;
}

/* Nothing may be mapped at @addr. */
int rrctl_tracee_move_stub(struct rrctl_tracee *tracee, uint64_t addr)
{
	uint64_t map[6] = { addr, RRCTL_PAGE_SIZE, PROT_READ | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1 };
	uint64_t unmap[6] = { tracee->stub, RRCTL_PAGE_SIZE };
	long result;

	return rrctl_tracee_call(tracee, SYS_mmap, map, &result) ?:
		       write_stub(tracee, addr)			 ?:
		       rrctl_tracee_call(tracee, SYS_munmap, unmap, &result);
}

static int move_part(struct rrctl_tracee *tracee, uint64_t to, uint64_t offset, uint64_t size)
{
	uint64_t args[6] = { tracee->annex + offset, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
			     to + offset };
	long result;

	if (rrctl_tracee_call(tracee, SYS_mremap, args, &result))
		return -1;
	errno = -result;
	return result < 0 ? fail(tracee, "make room in") : 0;
}

/* Likewise. */
int rrctl_tracee_move_annex(struct rrctl_tracee *tracee, uint64_t addr)
{
	if (move_part(tracee, addr, 0, RRCTL_ANNEX_CODE_BYTES) ||
	    move_part(tracee, addr, RRCTL_ANNEX_CODE_BYTES, RRCTL_ANNEX_DATA_BYTES))
		return -1;
	tracee->annex = addr;
	return 0;
}

static int open_proc(struct rrctl_tracee *tracee, const char *name, int flags)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", tracee->pid, name);
	fd = open(path, flags | O_CLOEXEC);
	if (fd < 0)
		return rrctl_fail_as(tracee->error, RRCTL_UNSUPPORTED, "cannot open %s: %m", path);
	return fd;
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
	int fd = open_proc(tracee, "maps", O_RDONLY);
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
		long result;

		if (start != tracee->stub && start - tracee->annex >= RRCTL_ANNEX_BYTES &&
		    rrctl_tracee_call(tracee, SYS_munmap, args, &result))
			return -1;
	}
	return 0;
}

/* Needs rrctl_tracee_deinit() even if it fails. Later failures are reported to @error too. */
int rrctl_tracee_init(struct rrctl_tracee *tracee, struct rrctl_error *error)
{
	pid_t parent = getpid();
	void *annex = mmap(NULL, RRCTL_ANNEX_BYTES, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int stop;

	*tracee = (struct rrctl_tracee){
		.memory = -1,
		.pagemap = -1,
		.stub = FIRST_STUB,
		.annex = FIRST_ANNEX,
		.error = error,
	};
	if (annex == MAP_FAILED)
		return fail(tracee, "share memory with");
	tracee->annex_view = annex;
	tracee->pid = fork();
	if (!tracee->pid)
		rrctl_confine(parent, tracee);
	if (tracee->pid < 0)
		return fail(tracee, "start");

	while ((stop = await_stop(tracee)) != SIGTRAP) {
		if (stop < 0)
			return -1;
		if (ptrace(PTRACE_CONT, tracee->pid, NULL, NULL))
			return fail(tracee, "resume");
	}
	if (ptrace(PTRACE_SETOPTIONS, tracee->pid, NULL,
		   PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD) ||
	    ptrace(PTRACE_GETREGS, tracee->pid, NULL, &tracee->regs))
		return fail(tracee, "trace");
	tracee->traps_cpuid = tracee->regs.rax;

	tracee->memory = open_proc(tracee, "mem", O_RDWR);
	if (tracee->memory < 0)
		return -1;
	tracee->pagemap = open_proc(tracee, "pagemap", O_RDONLY);
	if (tracee->pagemap < 0)
		return -1;
	return write_stub(tracee, FIRST_STUB) ?: unmap_inherited(tracee);
}

void rrctl_tracee_deinit(struct rrctl_tracee *tracee)
{
	if (!tracee->error)
		return;
	cleanup_close(&tracee->memory);
	cleanup_close(&tracee->pagemap);
	if (tracee->annex_view)
		munmap(tracee->annex_view, RRCTL_ANNEX_BYTES);
	if (tracee->pid <= 0)
		return;
	kill(tracee->pid, SIGKILL);
	while (waitpid(tracee->pid, NULL, __WALL) < 0 && errno == EINTR)
		;
}

/* Sets the one hardware breakpoint, or clears it if @addr is 0. Not every machine has one. */
bool rrctl_tracee_break_at(struct rrctl_tracee *tracee, uint64_t addr)
{
	size_t address = offsetof(struct user, u_debugreg[0]);
	size_t control = offsetof(struct user, u_debugreg[7]);

	return (!addr || !ptrace(PTRACE_POKEUSER, tracee->pid, address, addr)) &&
	       !ptrace(PTRACE_POKEUSER, tracee->pid, control, (unsigned long)!!addr);
}

void rrctl_tracee_get_regs(const struct rrctl_tracee *tracee, __u64 *regs)
{
	memcpy(regs, &tracee->regs, (RRCTL_RDI + 1) * sizeof(*regs));
	regs[RRCTL_RIP] = tracee->regs.rip;
	regs[RRCTL_RFLAGS] = tracee->regs.eflags;
	regs[RRCTL_RSP] = tracee->regs.rsp;
}

void rrctl_tracee_set_regs(struct rrctl_tracee *tracee, const __u64 *regs)
{
	memcpy(&tracee->regs, regs, (RRCTL_RDI + 1) * sizeof(*regs));
	tracee->regs.rip = regs[RRCTL_RIP];
	tracee->regs.eflags = regs[RRCTL_RFLAGS];
	tracee->regs.rsp = regs[RRCTL_RSP];
	tracee->regs.cs = USER_CODE_SEGMENT;
}

/* @size is the room in @image, and becomes the size that this machine uses. */
int rrctl_tracee_get_xsave(struct rrctl_tracee *tracee, void *image, size_t *size)
{
	struct iovec vector = { image, *size };

	if (ptrace(PTRACE_GETREGSET, tracee->pid, NT_X86_XSTATE, &vector))
		return fail(tracee, "read the vector registers of");
	*size = vector.iov_len;
	return 0;
}

int rrctl_tracee_set_xsave(struct rrctl_tracee *tracee, void *image, size_t size)
{
	struct iovec vector = { image, size };

	if (ptrace(PTRACE_SETREGSET, tracee->pid, NT_X86_XSTATE, &vector))
		return fail(tracee, "set the vector registers of");
	return 0;
}
