// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Leaves functions in every way but by returning. Each call of probe() is at a place whose
 * callers tests/host/flow.bats knows.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define FUNCTION extern "C" __attribute__((__noipa__))
/* After a call, keeps it from becoming a jump. */
#define STAY() asm volatile("")

static volatile int depth, alarms;
static sigjmp_buf landing;

FUNCTION void probe(void)
{
	STAY();
}

FUNCTION void dive(int levels)
{
	if (levels)
		dive(levels - 1);
	else if (depth)
		siglongjmp(landing, 1);
	STAY();
}

FUNCTION void jumps(void)
{
	depth = 1;
	if (!sigsetjmp(landing, 0))
		dive(3);
	probe();
	STAY();
}

namespace shapes
{
struct guard {
	__attribute__((__noipa__)) ~guard()
	{
		probe();
		STAY();
	}
};

__attribute__((__noipa__)) void thrower(int levels)
{
	if (!levels)
		throw levels;
	thrower(levels - 1);
	STAY();
}
} // namespace shapes

FUNCTION void guarded(void)
{
	shapes::guard guard;

	shapes::thrower(2);
}

FUNCTION void catches(void)
{
	try {
		guarded();
	} catch (int) {
		probe();
	}
	STAY();
}

FUNCTION void pong(int turns);

FUNCTION void ping(int turns)
{
	pong(turns);
}

FUNCTION void pong(int turns)
{
	if (turns)
		ping(turns - 1);
	else
		probe();
}

FUNCTION void tails(void)
{
	ping(1000);
	probe();
	STAY();
}

FUNCTION void on_alarm(int)
{
	probe();
	alarms = 1;
}

FUNCTION void waits(void)
{
	struct itimerval once = { {}, { 0, 50000 } };

	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &once, NULL);
	while (!alarms)
		;
	probe();
	STAY();
}

FUNCTION void on_fault(int)
{
	probe();
	siglongjmp(landing, 1);
}

FUNCTION void faults(volatile int *nowhere)
{
	*nowhere = 0;
}

FUNCTION void escapes(void *stack, size_t size)
{
	stack_t alternate = { stack, 0, size };
	struct sigaction action = {};

	action.sa_handler = on_fault;
	action.sa_flags = SA_ONSTACK;
	sigaltstack(&alternate, NULL);
	sigaction(SIGSEGV, &action, NULL);
	if (!sigsetjmp(landing, 1))
		faults(NULL);
	probe();
	STAY();
}

static inline __attribute__((__always_inline__)) void folded_in(void)
{
	probe(); /* the inlined call */
	STAY();
}

FUNCTION void inlines(void)
{
	folded_in();
}

FUNCTION void compiles(void)
{
	/* push %rax; call *%rdi; pop %rax; ret */
	static const unsigned char code[] = { 0x50, 0xff, 0xd7, 0x58, 0xc3 };
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	((void (*)(void (*)(void)))page)(probe);
	STAY();
}

FUNCTION void *works(void *)
{
	probe();
	return NULL;
}

/* Under "--epoch 10ms", several epochs begin in here. */
FUNCTION void naps(void)
{
	for (int i = 0; i < 4; i++)
		usleep(20000);
	probe();
	STAY();
}

FUNCTION void rests(void)
{
	naps();
	probe();
	STAY();
}

int main(void)
{
	static char low[1 << 16];
	char high[1 << 16];
	pthread_t thread;

	jumps();
	catches();
	tails();
	waits();
	escapes(low, sizeof(low));
	escapes(high, sizeof(high));
	inlines();
	compiles();
	if (pthread_create(&thread, NULL, works, NULL) || pthread_join(thread, NULL))
		return 1;
	rests();
	return 0;
}
