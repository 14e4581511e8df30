// SPDX-License-Identifier: GPL-2.0-or-later
/* tracee.c - starts, runs and ends the thread that replays, whichever driver it has. */
#include "replay/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "replay/driver.h"

/* Far from where programs and the kernel put things; they move if a recording wants the place. */
#define FIRST_STUB 0x3a5c71e04000ULL
#define FIRST_ANNEX 0x3a5c72000000ULL
#define RUNS_PER_CLOCK_READING 16

void rrctl_tracee_allow(struct rrctl_tracee *tracee, uint64_t time_ns)
{
	tracee->allowance = (struct rrctl_allowance){ .left_ns = time_ns };
}

void rrctl_allowance_charge(struct rrctl_allowance *allowance, uint64_t time_ns)
{
	allowance->left_ns -= min_u64(time_ns, allowance->left_ns);
}

uint64_t rrctl_own_time_ns(void)
{
	struct timespec now = {};

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* What the replayer has done since rrctl_own_time_ns() was @since_ns is not to be charged. */
void rrctl_tracee_excuse(struct rrctl_tracee *tracee, uint64_t since_ns)
{
	if (tracee->allowance.own_ns)
		tracee->allowance.own_ns += rrctl_own_time_ns() - since_ns;
}

static void charge_own_time(struct rrctl_allowance *allowance)
{
	uint64_t now_ns;

	if (++allowance->runs % RUNS_PER_CLOCK_READING)
		return;
	now_ns = rrctl_own_time_ns();
	rrctl_allowance_charge(allowance, allowance->own_ns ? now_ns - allowance->own_ns : 0);
	allowance->own_ns = now_ns;
}

int rrctl_tracee_catch_up(struct rrctl_tracee *tracee)
{
	long result;

	if (!tracee->nr_protections)
		return 0;
	if (tracee->driver->protect(tracee, &result))
		return -1;
	memset(tracee->protections, 0, sizeof(tracee->protections));
	tracee->nr_protections = 0;
	errno = -result;
	return result ? rrctl_tracee_fail(tracee, "protect memory of") : 0;
}

/*
 * A copy would take the place of one that is still owed its protections. A counter would see
 * the branches of the code that makes them.
 */
bool rrctl_tracee_can_protect_later(const struct rrctl_tracee *tracee)
{
	return tracee->driver->protect && !tracee->is_copyable && !tracee->counts;
}

/* An mprotect that is made before it next runs or makes a call. */
int rrctl_tracee_protect_later(struct rrctl_tracee *tracee, struct rrctl_protection protection)
{
	size_t count = tracee->nr_protections;

	if (count && tracee->protections[count - 1].start == protection.start &&
	    tracee->protections[count - 1].size == protection.size)
		tracee->nr_protections--;
	else if (count == RRCTL_PROTECTIONS_MAX && rrctl_tracee_catch_up(tracee))
		return -1;
	tracee->protections[tracee->nr_protections++] = protection;
	return 0;
}

static int run(struct rrctl_tracee *tracee, bool steps, siginfo_t *signal)
{
	int stopped = RRCTL_STOPPED_IN_VAIN;

	if (rrctl_tracee_catch_up(tracee))
		return -1;
	charge_own_time(&tracee->allowance);
	while (stopped == RRCTL_STOPPED_IN_VAIN && tracee->allowance.left_ns)
		stopped = tracee->driver->run(tracee, steps, signal);
	return stopped == RRCTL_STOPPED_IN_VAIN ? RRCTL_STOPPED_OVERRUN : stopped;
}

/* Returns an enum rrctl_stopped, or -1. At a call, rax is its number, and it has not been made. */
int rrctl_tracee_run(struct rrctl_tracee *tracee, siginfo_t *signal)
{
	return run(tracee, false, signal);
}

/* Likewise, but stops with a SIGTRAP of TRAP_TRACE after one instruction. */
int rrctl_tracee_step(struct rrctl_tracee *tracee, siginfo_t *signal)
{
	return run(tracee, true, signal);
}

/* Makes it make a call that confine.c admits. @result is as the kernel gives it. */
int rrctl_tracee_call(struct rrctl_tracee *tracee, long number, const uint64_t args[6],
		      long *result)
{
	return rrctl_tracee_catch_up(tracee) ?: tracee->driver->call(tracee, number, args, result);
}

int rrctl_tracee_write_stub(struct rrctl_tracee *tracee, uint64_t addr)
{
	/* clang-format off */
	static const uint8_t code[] = {
		0x0f, 0x05, 0xcc, /* syscall; int3 */
		0xb8, SYS_mprotect, 0, 0, 0, /* 1: mov eax, SYS_mprotect */
		0x0f, 0x05, /* syscall */
		0x85, 0xc0, /* test eax, eax */
		0x75, 26, /* jnz 2f */
		0x4c, 0x89, 0xc7, /* mov rdi, r8 */
		0x4c, 0x89, 0xce, /* mov rsi, r9 */
		0x4c, 0x89, 0xd2, /* mov rdx, r10 */
		0x4d, 0x89, 0xe0, /* mov r8, r12 */
		0x4d, 0x89, 0xe9, /* mov r9, r13 */
		0x4d, 0x89, 0xf2, /* mov r10, r14 */
		0x45, 0x31, 0xed, /* xor r13d, r13d */
		0x48, 0x85, 0xf6, /* test rsi, rsi */
		0x75, -37, /* jnz 1b */
		0xcc, /* 2: int3 */
	};
	/* clang-format on */

	_Static_assert(sizeof(code) == RRCTL_STUB_PROTECT_END, "stub");
	if (pwrite(tracee->memory, code, sizeof(code), addr) != sizeof(code))
		return rrctl_tracee_fail(tracee, "write to");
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
		       rrctl_tracee_write_stub(tracee, addr)	 ?:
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
	return result < 0 ? rrctl_tracee_fail(tracee, "make room in") : 0;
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

int rrctl_tracee_open_proc(struct rrctl_tracee *tracee, const char *name, int flags)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", tracee->pid, name);
	fd = open(path, flags | O_CLOEXEC);
	if (fd < 0)
		return rrctl_fail_as(tracee->error, RRCTL_UNSUPPORTED, "cannot open %s: %m", path);
	return fd;
}

int rrctl_tracee_open_memory(struct rrctl_tracee *tracee)
{
	tracee->memory = rrctl_tracee_open_proc(tracee, "mem", O_RDWR);
	if (tracee->memory >= 0)
		tracee->pagemap = rrctl_tracee_open_proc(tracee, "pagemap", O_RDONLY);
	return tracee->pagemap < 0 ? -1 : 0;
}

/*
 * Borrows a thread of the recorded process @host, or else starts one. Needs
 * rrctl_tracee_deinit() even if it fails. Later failures are reported to @error too.
 */
int rrctl_tracee_init(struct rrctl_tracee *tracee, int host, struct rrctl_error *error)
{
	*tracee = (struct rrctl_tracee){
		.is_copyable = host == RRCTL_HOST_COPYABLE,
		.driver = host > 0 ? &rrctl_borrowing_driver : &rrctl_ptrace_driver,
		.device = -1,
		.memory = -1,
		.pagemap = -1,
		.stub = FIRST_STUB,
		.annex = FIRST_ANNEX,
		.error = error,
	};
	return tracee->driver->begin(tracee, host);
}

void rrctl_tracee_deinit(struct rrctl_tracee *tracee)
{
	if (!tracee->driver)
		return;
	rrctl_huddle_end(tracee);
	cleanup_close(&tracee->memory);
	cleanup_close(&tracee->pagemap);
	if (tracee->annex_view)
		munmap(tracee->annex_view, RRCTL_ANNEX_BYTES);
	tracee->driver->end(tracee);
}

/* Sets the one hardware breakpoint, or clears it if @addr is 0. Not every machine has one. */
bool rrctl_tracee_break_at(struct rrctl_tracee *tracee, uint64_t addr)
{
	return tracee->driver->break_at(tracee, addr);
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
	tracee->regs.cs = RRCTL_USER_CODE_SEGMENT;
}

/* @size is the room in @image, and becomes the size that this machine uses. */
int rrctl_tracee_get_xsave(struct rrctl_tracee *tracee, void *image, size_t *size)
{
	return tracee->driver->get_xsave(tracee, image, size);
}

int rrctl_tracee_set_xsave(struct rrctl_tracee *tracee, void *image, size_t size)
{
	return tracee->driver->set_xsave(tracee, image, size);
}
