// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes signals in loops where little tells one round from the next. */
#include <ucontext.h>

#include "subject.h"

#define TICKS 40
#define COPY_PAGES 512
#define COPY_INTERRUPTIONS 4
#define STRADDLED_PAGES 65536
#define STRADDLE_TICKS 10

static uint64_t count;
static volatile sig_atomic_t ticks, rang;
static double sums[TICKS];

static void print_count(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	_exit(dprintf(STDOUT_FILENO, "counted to %lu\n", count) < 0);
}

/* Only a word of memory changes. */
static void increment(void)
{
	handle(SIGALRM, print_count, 0);
	set_alarm(50000, 0);
	asm volatile("1: incq %0; jmp 1b" : "+m"(count));
}

static void note_sum(int signal, siginfo_t *info, void *context)
{
	ucontext_t *interrupted = context;

	(void)signal;
	(void)info;
	if (ticks < TICKS)
		memcpy(&sums[ticks++], interrupted->uc_mcontext.fpregs->_xmm, sizeof(double));
	else
		set_alarm(0, 0);
}

/* Only a vector register changes. */
static void add_floats(void)
{
	handle(SIGALRM, note_sum, 0);
	set_alarm(1000, 1000);
	asm volatile("xorpd %%xmm0, %%xmm0; 1: addsd %0, %%xmm0; cmpl %1, %2; jl 1b"
		     :
		     : "m"((double){ 0.1 }), "i"(TICKS), "m"(ticks)
		     : "xmm0", "cc", "memory");
	set_alarm(0, 0);
	for (int i = 0; i < TICKS; i++)
		printf("%a\n", sums[i]);
}

static void note_rest(int signal, siginfo_t *info, void *context)
{
	const greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;

	(void)signal;
	(void)info;
	rang = true;
	if (memcmp((void *)regs[REG_RIP], "\xf3\xa4", 2) || regs[REG_RCX] == COPY_PAGES * PAGE)
		return;
	ticks++;
	dprintf(STDOUT_FILENO, "%lld bytes were left\n", regs[REG_RCX]);
}

/* The signal comes in the middle of one instruction. */
static void copy(void)
{
	char *source = map_pages(COPY_PAGES), *target = map_pages(COPY_PAGES);

	for (int i = 0; i < COPY_PAGES; i++)
		source[i * PAGE + i] = random_word();
	handle(SIGALRM, note_rest, 0);
	while (ticks < COPY_INTERRUPTIONS) {
		rang = false;
		set_alarm(3000, 0);
		do {
			char *from = source, *to = target;
			size_t size = COPY_PAGES * PAGE;

			asm volatile("rep movsb" : "+S"(from), "+D"(to), "+c"(size) : : "memory");
		} while (!rang);
	}
	CHECK(!memcmp(source, target, COPY_PAGES * PAGE));
}

static void count_tick(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	ticks++;
}

/* Nearly all of the time goes into page faults, each in the middle of a store. */
static void straddle(void)
{
	handle(SIGALRM, count_tick, 0);
	set_alarm(2000, 2000);
	while (ticks < STRADDLE_TICKS) {
		char *pages = map_pages(STRADDLED_PAGES);

		for (char *next = pages + PAGE;
		     next < pages + STRADDLED_PAGES * PAGE && ticks < STRADDLE_TICKS; next += PAGE)
			asm volatile("pcmpeqd %%xmm0, %%xmm0; movups %%xmm0, -8(%0)"
				     :
				     : "r"(next)
				     : "xmm0", "memory");
		CHECK(!munmap(pages, STRADDLED_PAGES * PAGE));
	}
	set_alarm(0, 0);
}

static void ring_once(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	rang = true;
}

/* Each segment that is preempted comes straight after an mprotect. */
static void protect(void)
{
	char *page = map_pages(1);

	handle(SIGALRM, ring_once, 0);
	for (int round = 0; round < 4; round++) {
		rang = false;
		set_alarm(100000, 0);
		CHECK(!mprotect(page, PAGE, round % 2 ? PROT_READ : PROT_NONE));
		while (!rang)
			count++;
	}
	printf("counted to %lu\n", count);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = { { "increment", increment }, { "floats", add_floats },
					     { "copy", copy },		 { "straddle", straddle },
					     { "protect", protect },	 {} };

	return run_mode(argc, argv, modes);
}
