// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * borrowed.c - drives a thread that the module has borrowed from a recorded process.
 * The module confines it, and returns it when the device closes, however that comes about.
 */
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "control/control.h"
#include "replay/driver.h"

/* The CPU's exception vectors. */
enum {
	DIVIDE_ERROR = 0,
	DEBUG_TRAP = 1,
	BREAKPOINT = 3,
	INVALID_OPCODE = 6,
	SEGMENT_NOT_PRESENT = 11,
	STACK_FAULT = 12,
	PAGE_FAULT = 14,
	X87_ERROR = 16,
	ALIGNMENT_CHECK = 17,
	SIMD_ERROR = 19,
};

static int drive(struct rrctl_tracee *tracee, struct rrctl_drive *request)
{
	if (!ioctl(tracee->device, RRCTL_IOC_DRIVE, request)) {
		tracee->traps_cpuid = request->traps_cpuid;
		tracee->cpu_ns = request->cpu_ns;
		return 0;
	}
	if (errno != EOWNERDEAD)
		return rrctl_tracee_fail(tracee, "drive");
	return rrctl_fail(tracee->error,
			  "the replay in place is over: the process or its recording "
			  "has ended, or it was kept waiting for a minute");
}

static siginfo_t fault(int number, int code, uint64_t addr)
{
	siginfo_t signal = { .si_signo = number, .si_code = code };

	signal.si_addr = (void *)addr;
	return signal;
}

/* As the kernel would have sent it, as far as replay cares. */
static siginfo_t signal_of(const struct rrctl_drive *stop)
{
	uint64_t rip = stop->regs[RRCTL_RIP];

	if (stop->stop == RRCTL_DRIVE_AT_BREAKPOINT)
		return fault(SIGTRAP, TRAP_HWBKPT, rip);
	switch (stop->trap) {
	case DIVIDE_ERROR:
		return fault(SIGFPE, FPE_INTDIV, rip);
	case DEBUG_TRAP:
		return fault(SIGTRAP, TRAP_TRACE, rip);
	case BREAKPOINT:
		return fault(SIGTRAP, SI_KERNEL, 0);
	case INVALID_OPCODE:
		return fault(SIGILL, ILL_ILLOPN, rip);
	case SEGMENT_NOT_PRESENT:
	case STACK_FAULT:
		return fault(SIGBUS, SI_KERNEL, 0);
	case PAGE_FAULT:
		return fault(SIGSEGV, SEGV_MAPERR, stop->addr);
	case X87_ERROR:
	case SIMD_ERROR:
		return fault(SIGFPE, FPE_FLTINV, rip);
	case ALIGNMENT_CHECK:
		return fault(SIGBUS, BUS_ADRALN, 0);
	default:
		return fault(SIGSEGV, SI_KERNEL, 0);
	}
}

static int run(struct rrctl_tracee *tracee, bool steps, siginfo_t *signal)
{
	uint64_t start_ns = tracee->cpu_ns;
	struct rrctl_drive request = {
		.action = steps ? RRCTL_DRIVE_STEP : RRCTL_DRIVE_RUN,
		.fs_base = tracee->regs.fs_base,
		.gs_base = tracee->regs.gs_base,
	};

	rrctl_tracee_get_regs(tracee, request.regs);
	if (drive(tracee, &request))
		return -1;
	rrctl_allowance_charge(&tracee->allowance, tracee->cpu_ns - start_ns);
	rrctl_tracee_set_regs(tracee, request.regs);
	tracee->regs.fs_base = request.fs_base;
	tracee->regs.gs_base = request.gs_base;
	if (request.stop == RRCTL_DRIVE_INTERRUPTED)
		return RRCTL_STOPPED_IN_VAIN;
	if (request.stop == RRCTL_DRIVE_AT_CALL)
		return RRCTL_STOPPED_CALL;
	*signal = signal_of(&request);
	return RRCTL_STOPPED_SIGNAL;
}

static int call(struct rrctl_tracee *tracee, long number, const uint64_t args[6], long *result)
{
	static const enum rrctl_reg places[] = { RRCTL_RDI, RRCTL_RSI, RRCTL_RDX,
						 RRCTL_R10, RRCTL_R8,  RRCTL_R9 };
	struct rrctl_drive request = { .action = RRCTL_DRIVE_CALL, .regs[RRCTL_RAX] = number };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		request.regs[places[i]] = args[i];
	if (drive(tracee, &request))
		return -1;
	*result = request.regs[RRCTL_RAX];
	return 0;
}

static int map(struct rrctl_tracee *tracee, const uint64_t args[6])
{
	long result;

	if (call(tracee, SYS_mmap, args, &result))
		return -1;
	errno = -result;
	return result < 0 ? rrctl_tracee_fail(tracee, "put our code in") : 0;
}

static int map_ours(struct rrctl_tracee *tracee)
{
	int fd __cleanup_close = memfd_create("rrctl-annex", MFD_CLOEXEC);
	uint64_t stub[6] = { tracee->stub, RRCTL_PAGE_SIZE, PROT_READ | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED };
	uint64_t code[6] = { tracee->annex, RRCTL_ANNEX_CODE_BYTES, PROT_READ | PROT_EXEC,
			     MAP_SHARED | MAP_FIXED, fd };
	uint64_t data[6] = { tracee->annex + RRCTL_ANNEX_CODE_BYTES,
			     RRCTL_ANNEX_DATA_BYTES,
			     PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_FIXED,
			     fd,
			     RRCTL_ANNEX_CODE_BYTES };
	void *view = MAP_FAILED;

	if (fd >= 0 && !ftruncate(fd, RRCTL_ANNEX_BYTES))
		view = mmap(NULL, RRCTL_ANNEX_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (view == MAP_FAILED)
		return rrctl_tracee_fail(tracee, "share memory with");
	tracee->annex_view = view;
	return map(tracee, stub) ?: map(tracee, code) ?: map(tracee, data);
}

/* Had the thread gone home before its memory was opened, the calls would fail before any write. */
static int begin(struct rrctl_tracee *tracee, int host)
{
	tracee->device = rrctl_device_open(tracee->error);
	if (tracee->device < 0 ||
	    rrctl_netlink_borrow(tracee->device, host, &tracee->pid, tracee->error))
		return -1;
	return rrctl_tracee_open_memory(tracee) ?:
		       map_ours(tracee)		?:
						  rrctl_tracee_write_stub(tracee, tracee->stub);
}

static void end(struct rrctl_tracee *tracee)
{
	cleanup_close(&tracee->device);
}

static bool break_at(struct rrctl_tracee *tracee, uint64_t addr)
{
	struct rrctl_drive request = { .action = RRCTL_DRIVE_BREAK, .addr = addr };

	return !ioctl(tracee->device, RRCTL_IOC_DRIVE, &request);
}

static int get_xsave(struct rrctl_tracee *tracee, void *image, size_t *size)
{
	struct rrctl_drive request = { .action = RRCTL_DRIVE_GET_XSAVE,
				       .addr = (uintptr_t)image,
				       .size = *size };

	if (drive(tracee, &request))
		return -1;
	*size = request.size;
	return 0;
}

static int set_xsave(struct rrctl_tracee *tracee, void *image, size_t size)
{
	struct rrctl_drive request = { .action = RRCTL_DRIVE_SET_XSAVE,
				       .addr = (uintptr_t)image,
				       .size = size };

	return drive(tracee, &request);
}

const struct rrctl_driver rrctl_borrowing_driver = {
	.begin = begin,
	.end = end,
	.run = run,
	.call = call,
	.break_at = break_at,
	.get_xsave = get_xsave,
	.set_xsave = set_xsave,
};
