// SPDX-License-Identifier: GPL-2.0-or-later
/* Has a tracer turn syscall user dispatch off for it. Exits with 77 where tracers cannot. */
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "subject.h"

#define SET_DISPATCH_CONFIG 0x4210

static int turn_off(pid_t pid)
{
	uint64_t off[4] = { PR_SYS_DISPATCH_OFF };
	int failed;

	CHECK(!ptrace(PTRACE_SEIZE, pid, 0, 0) && !ptrace(PTRACE_INTERRUPT, pid, 0, 0));
	CHECK(waitpid(pid, NULL, 0) == pid);
	failed = syscall(SYS_ptrace, SET_DISPATCH_CONFIG, pid, sizeof(off), off);
	CHECK(!ptrace(PTRACE_DETACH, pid, 0, 0));
	return failed ? EXIT_SKIP : 0;
}

int main(void)
{
	int status;

	if (!fork())
		_exit(turn_off(getppid()));
	CHECK(wait(&status) > 0);
	printf("still recorded: %lx\n", random_word());
	return WEXITSTATUS(status);
}
