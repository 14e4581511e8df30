// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * huddle.c - makes stops cheaper while they are frequent.
 *
 * The replayer and the tracee take turns, so on one CPU neither has to wake another. But a switch
 * to or from a task that traps RDTSC and CPUID writes two control registers, and in a virtual
 * machine that can take longer than all the rest. So the replayer traps them too, until it runs one.
 *
 * A huddle ends at each tick of the tracee, to let the scheduler find both a better place.
 */
#include <asm/prctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "replay/tracee.h"

#define STOPS_BEFORE 64

static struct sigaction usual_action;
static volatile sig_atomic_t traps;

static void set_traps(bool tsc, bool cpuid)
{
	syscall(SYS_prctl, PR_SET_TSC, tsc ? PR_TSC_SIGSEGV : PR_TSC_ENABLE);
	syscall(SYS_arch_prctl, ARCH_SET_CPUID, !cpuid);
}

/* Also handles SIGSEGV. The instruction then runs again, and a real fault takes its usual course. */
static void stop_trapping(int signal __attribute__((__unused__)))
{
	set_traps(false, false);
	sigaction(SIGSEGV, &usual_action, NULL);
	traps = false;
}

static void begin_trapping(const struct rrctl_tracee *tracee)
{
	struct sigaction action = { .sa_handler = stop_trapping };
	sigset_t blocked;

	if (sigprocmask(SIG_BLOCK, NULL, &blocked) || sigismember(&blocked, SIGSEGV) ||
	    sigaction(SIGSEGV, &action, &usual_action))
		return;
	traps = true;
	set_traps(true, tracee->traps_cpuid);
}

static void set_cpus(const struct rrctl_tracee *tracee, const cpu_set_t *cpus)
{
	sched_setaffinity(0, sizeof(*cpus), cpus);
	if (tracee->pid > 0)
		sched_setaffinity(tracee->pid, sizeof(*cpus), cpus);
}

static void begin(struct rrctl_tracee *tracee)
{
	struct rrctl_huddle *huddle = &tracee->huddle;
	int cpu = sched_getcpu();
	cpu_set_t one;

	if (cpu < 0 || sched_getaffinity(0, sizeof(huddle->cpus), &huddle->cpus))
		return;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	set_cpus(tracee, &one);
	huddle->is_on = true;
}

void rrctl_huddle_note_stop(struct rrctl_tracee *tracee)
{
	struct rrctl_huddle *huddle = &tracee->huddle;

	if (!huddle->is_allowed || tracee->counts || ++huddle->stops % STOPS_BEFORE)
		return;
	if (!huddle->is_on)
		begin(tracee);
	if (huddle->is_on && !traps)
		begin_trapping(tracee);
}

void rrctl_huddle_end(struct rrctl_tracee *tracee)
{
	struct rrctl_huddle *huddle = &tracee->huddle;

	huddle->stops = 0;
	if (!huddle->is_on)
		return;
	if (traps)
		stop_trapping(0);
	set_cpus(tracee, &huddle->cpus);
	huddle->is_on = false;
}
