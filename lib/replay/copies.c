// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * copies.c - forks a ptraced tracee, and puts a fork of such a copy in its place.
 *
 * Copies are our own children. They inherit the tracing, the confinement and the annex.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "replay/driver.h"

/* The kernel's own code for a fork that a signal got in the way of. */
#define ERESTARTNOINTR 513
#define STUB_DATA 64

void rrctl_tracee_discard(pid_t copy)
{
	if (copy <= 0)
		return;
	kill(copy, SIGKILL);
	while (waitpid(copy, NULL, __WALL) < 0 && errno == EINTR)
		;
}

/* Returns its pid, or -1. */
pid_t rrctl_tracee_copy(struct rrctl_tracee *tracee)
{
	long copy;
	int status;

	do {
		if (rrctl_tracee_call(tracee, SYS_clone, (uint64_t[6]){ RRCTL_COPY_FLAGS }, &copy))
			return -1;
	} while (copy == -ERESTARTNOINTR);
	errno = -copy;
	if (copy < 0)
		return rrctl_tracee_fail(tracee, "copy");
	while (waitpid(copy, &status, __WALL) < 0) {
		if (errno != EINTR)
			return rrctl_tracee_fail(tracee, "wait for a copy of");
	}
	if (!WIFSTOPPED(status))
		return rrctl_fail(tracee->error, "a copy of the replaying process was killed");
	return copy;
}

/* A fork has no timers. */
static int start_ticks(struct rrctl_tracee *tracee)
{
	const struct timeval tick = { .tv_usec = RRCTL_TICK_NS / 1000 };
	const struct itimerval timer = { tick, tick };
	uint64_t addr = tracee->stub + STUB_DATA;
	long result;

	if (pwrite(tracee->memory, &timer, sizeof(timer), addr) != sizeof(timer))
		return rrctl_tracee_fail(tracee, "write to");
	return rrctl_tracee_call(tracee, SYS_setitimer, (uint64_t[6]){ ITIMER_PROF, addr },
				 &result);
}

/* @copy stays as it is. Its stub was at @stub; the registers and the annex's address are not set. */
int rrctl_tracee_become(struct rrctl_tracee *tracee, pid_t copy, uint64_t stub)
{
	rrctl_tracee_discard(tracee->pid);
	cleanup_close(&tracee->memory);
	cleanup_close(&tracee->pagemap);
	tracee->memory = -1;
	tracee->pagemap = -1;
	tracee->stub = stub;
	tracee->pid = copy;
	tracee->pid = rrctl_tracee_copy(tracee);
	if (tracee->pid < 0)
		return -1;
	return rrctl_tracee_open_memory(tracee) ?: start_ticks(tracee);
}

/* What a copy may come to cost. */
uint64_t rrctl_tracee_resident_bytes(struct rrctl_tracee *tracee)
{
	int fd __cleanup_close = rrctl_tracee_open_proc(tracee, "statm", O_RDONLY);
	char text[128] = "";
	const char *resident = read(fd, text, sizeof(text) - 1) > 0 ? strchr(text, ' ') : NULL;

	return resident ? strtoull(resident, NULL, 10) * RRCTL_PAGE_SIZE : 0;
}
