// SPDX-License-Identifier: GPL-2.0-or-later
/* Overflows its stack, and in the handler, on the alternate stack, waits for further signals. */
#include <setjmp.h>
#include <sys/resource.h>

#include "subject.h"

#define ALTERNATE_PAGES 32

static volatile sig_atomic_t alarms, innermost;
static volatile uint64_t spins, depth;
static sigjmp_buf recovery;
static int ends[2];

static void check_stack(void)
{
	stack_t now;

	CHECK(!sigaltstack(NULL, &now) && now.ss_flags == SS_ONSTACK);
}

static void on_user(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	check_stack();
	innermost++;
}

static void on_alarm(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	check_stack();
	CHECK(!raise(SIGUSR1) && innermost == ++alarms);
	if (alarms == 3)
		CHECK(write(ends[1], "", 1) == 1);
}

/* Waits in a loop, in sigsuspend, and in a call that is restarted. */
static void on_fault(int signal, siginfo_t *info, void *context)
{
	sigset_t alarm, before;
	char byte;

	(void)signal, (void)info, (void)context;
	check_stack();
	set_alarm(10000, 0);
	while (!alarms)
		spins++;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	CHECK(!sigprocmask(SIG_BLOCK, &alarm, &before));
	set_alarm(10000, 0);
	CHECK(sigsuspend(&before) && errno == EINTR && alarms == 2);
	CHECK(!sigprocmask(SIG_SETMASK, &before, NULL));

	set_alarm(10000, 0);
	CHECK(read(ends[0], &byte, 1) == 1 && alarms == 3);
	siglongjmp(recovery, 1);
}

static int descend(volatile char *parent)
{
	volatile char frame[1000];

	depth++;
	frame[0] = parent[0];
	return frame[0] ? 0 : descend(frame) + frame[0];
}

int main(void)
{
	stack_t alternate = { .ss_sp = map_pages(ALTERNATE_PAGES),
			      .ss_size = ALTERNATE_PAGES * PAGE };
	static volatile char zero;

	CHECK(!setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 20, 1 << 20 }));
	CHECK(!pipe(ends) && !sigaltstack(&alternate, NULL));
	handle(SIGSEGV, on_fault, SA_ONSTACK);
	handle(SIGALRM, on_alarm, SA_RESTART);
	handle(SIGUSR1, on_user, SA_ONSTACK);
	if (!sigsetjmp(recovery, 1))
		descend(&zero);
	printf("%lu frames, %lu spins\n", depth, spins);
	return 0;
}
