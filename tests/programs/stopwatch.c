// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stopwatch MEGABYTES small|huge: computes, writes to its heap, and times its own longest stall.
 * It answers each byte of its input with that stall since the last one, in ms. On 'f' it then forks.
 */
#include "subject.h"

#define NS_PER_MS 1000000
/* Recorded, each look at the clock is an event. More of them would fill logs and end epochs. */
#define TICK_NS 100000
#define WRITE_INTERVAL_NS (10L * NS_PER_MS)
#define RANDOM_WORDS 8

static int64_t now_ns(void)
{
	struct timespec now;

	CHECK(!clock_gettime(CLOCK_MONOTONIC, &now));
	return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

static uint64_t next_word(void)
{
	static volatile uint64_t state = 1;

	return state = state * 6364136223846793005 + 1442695040888963407;
}

static void __attribute__((__noinline__)) compute(long steps)
{
	while (steps--)
		next_word();
}

static long steps_per_tick(void)
{
	const long steps = 1 << 22;
	int64_t start = now_ns();

	compute(steps);
	return steps * TICK_NS / (now_ns() - start);
}

/* No page is empty or equal to another, so an export has to store them all. */
static void write_page(char *page)
{
	for (int i = 0; i < RANDOM_WORDS; i++)
		((uint64_t *)page)[i] = next_word();
}

/* The child waits to be killed, since its exit could take this CPU. */
static pid_t fork_sleeper(void)
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (!child)
		_exit(pause());
	return child;
}

int main(int argc, char **argv)
{
	long pages, steps = steps_per_tick(), written = 0;
	int64_t last, longest = 0, write_at = 0;
	pid_t child = 0;
	char *heap;

	CHECK(argc == 3 && !fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK));
	pages = (strtol(argv[1], NULL, 10) << 20) / PAGE;
	heap = map_pages(pages);
	CHECK(!madvise(heap, pages * PAGE,
		       strcmp(argv[2], "huge") ? MADV_NOHUGEPAGE : MADV_HUGEPAGE));
	for (long i = 0; i < pages; i++)
		write_page(heap + i * PAGE);

	for (last = now_ns();;) {
		char order;
		ssize_t got = read(STDIN_FILENO, &order, 1);
		int64_t now = now_ns();

		if (!got)
			return 0;
		if (now - last > longest)
			longest = now - last;
		last = now;
		if (got > 0) {
			CHECK(!child || (!kill(child, SIGKILL) && wait(NULL) == child));
			CHECK(dprintf(STDOUT_FILENO, "%.3f\n", (double)longest / NS_PER_MS) > 0);
			longest = 0;
			last = now_ns();
			child = order == 'f' ? fork_sleeper() : 0;
		} else if (now > write_at) {
			/* Only in the first megabytes: a write after a fork splits a huge page. */
			write_page(heap + written++ % 1024 * PAGE);
			write_at = now + WRITE_INTERVAL_NS;
		}
		compute(steps);
	}
}
