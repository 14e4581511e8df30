// SPDX-License-Identifier: LGPL-2.1-or-later
/* names.c - words for the numbers in a recording. */
#include "epoch/names.h"

#include <stdio.h>
#include <sys/wait.h>

struct rrctl_name rrctl_call_name(uint64_t number)
{
#define RRCTL_CALL(number, name, ...) [number] = #name,
#define RRCTL_SPECIAL RRCTL_CALL
	static const char *const names[] = {
#include <linux/rrctl_calls.h>
	};
	struct rrctl_name name;

	if ((uint32_t)number < ARRAY_SIZE(names) && names[(uint32_t)number])
		snprintf(name.text, sizeof(name.text), "%s", names[(uint32_t)number]);
	else
		snprintf(name.text, sizeof(name.text), "syscall_%d", (int)number);
	return name;
}

struct rrctl_name rrctl_signal_name(unsigned int number)
{
	const char *abbreviation = sigabbrev_np(number);
	struct rrctl_name name;

	if (abbreviation)
		snprintf(name.text, sizeof(name.text), "SIG%s", abbreviation);
	else
		snprintf(name.text, sizeof(name.text), "signal %u", number);
	return name;
}

/* How a recording ended, as a clause. */
struct rrctl_name rrctl_outcome_name(struct rrctl_outcome outcome)
{
	static const char *const reasons[RRCTL_NR_STOPS] = {
		[RRCTL_STOP_NONE] = "unknown",
		[RRCTL_STOP_REQUEST] = "stopped on request",
		[RRCTL_STOP_PRIVILEGE] =
			"stopped: the program gained privileges, or forbade tracing",
		[RRCTL_STOP_ABI] = "stopped: the program ran 32-bit code",
		[RRCTL_STOP_STUCK] =
			"stopped: one thread slept while the others had to wait for it",
		[RRCTL_STOP_VDSO] = "stopped: the vDSO could not be redirected",
		[RRCTL_STOP_MEMORY] = "stopped: there was no memory to record a new thread",
	};
	int status = outcome.detail;
	struct rrctl_name name;

	if (outcome.timed_out)
		snprintf(name.text, sizeof(name.text), "timed out");
	else if (outcome.is_running)
		snprintf(name.text, sizeof(name.text), "still running");
	else if (outcome.stop != RRCTL_STOP_EXIT)
		snprintf(name.text, sizeof(name.text), "%s", reasons[outcome.stop]);
	else if (WIFEXITED(status))
		snprintf(name.text, sizeof(name.text), "exited with status %d",
			 WEXITSTATUS(status));
	else
		snprintf(name.text, sizeof(name.text), "killed by %.32s",
			 rrctl_signal_name(WTERMSIG(status)).text);
	return name;
}

struct rrctl_name rrctl_process_name(const struct rrctl_process *process)
{
	struct rrctl_name name;

	if (process->name[0])
		snprintf(name.text, sizeof(name.text), "%u (%s)", process->pid, process->name);
	else
		snprintf(name.text, sizeof(name.text), "%u", process->pid);
	return name;
}

const char *rrctl_stop_name(enum rrctl_stop stop)
{
	static const char *const names[RRCTL_NR_STOPS] = {
		[RRCTL_STOP_NONE] = "unknown",	  [RRCTL_STOP_EXIT] = "exit",
		[RRCTL_STOP_REQUEST] = "request", [RRCTL_STOP_PRIVILEGE] = "privilege",
		[RRCTL_STOP_ABI] = "abi",	  [RRCTL_STOP_STUCK] = "stuck",
		[RRCTL_STOP_VDSO] = "vdso",	  [RRCTL_STOP_MEMORY] = "memory",
	};

	return names[stop];
}

const char *rrctl_end_name(enum rrctl_end end)
{
	static const char *const names[RRCTL_NR_ENDS] = {
		[RRCTL_END_TIME] = "time",	 [RRCTL_END_SIZE] = "size",
		[RRCTL_END_REQUEST] = "request", [RRCTL_END_PAUSE] = "pause",
		[RRCTL_END_STRAY] = "stray",	 [RRCTL_END_CALL] = "call",
		[RRCTL_END_EXEC] = "exec",	 [RRCTL_END_EXIT] = "exit",
		[RRCTL_END_CRASH] = "crash",	 [RRCTL_END_RETURN] = "return",
		[RRCTL_END_STALL] = "stall",	 [RRCTL_END_SHORTAGE] = "shortage",
		[RRCTL_END_STOP] = "stop",	 [RRCTL_END_ROLLBACK] = "rollback",
	};

	return names[end];
}

/* NULL for a bit that has no meaning. */
const char *rrctl_hazard_name(uint32_t hazard)
{
	switch (hazard) {
	case RRCTL_HAZARD_CALL:
		return "another thread was inside an irrevocable call";
	case RRCTL_HAZARD_SHARED:
		return "the process had shared memory, which an unrecorded process can change";
	case RRCTL_HAZARD_DEVICE:
		return "the process had mapped a device, whose memory is not recorded";
	case RRCTL_HAZARD_ASYNC_IO:
		return "the process used io_uring or AIO, whose writes are not recorded";
	case RRCTL_HAZARD_RACE:
		return "a data race or an atomic variable, whose order --threads sync does not record; "
		       "replay searches for one, and -o saves it";
	case RRCTL_HAZARD_TRACER:
		return "a tracer was attached, and may have changed the process";
	default:
		return NULL;
	}
}

const char *rrctl_reg_name(enum rrctl_reg reg)
{
	static const char *const names[RRCTL_NR_REGS] = {
		"r15", "r14", "r13", "r12", "rbp", "rbx", "r11", "r10",	   "r9",
		"r8",  "rax", "rcx", "rdx", "rsi", "rdi", "rip", "rflags", "rsp",
	};

	return names[reg];
}
