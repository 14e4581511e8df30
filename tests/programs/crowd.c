// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * crowd calls|clocks|hand-overs THREADS CLUTTER COUNT: prints how many seconds COUNT of those take,
 * in a process with so many threads, and with CLUTTER more mappings and as many more descriptors.
 */
#include <semaphore.h>

#include "subject.h"

#define THREADS_MAX 256

static sem_t turns[THREADS_MAX];
static long nr_threads;

static double now(void)
{
	struct timespec time;

	CHECK(!clock_gettime(CLOCK_MONOTONIC, &time));
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void *relay(void *number)
{
	for (;;) {
		CHECK(!sem_wait(&turns[(long)number]));
		CHECK(!sem_post(&turns[((long)number + 1) % nr_threads]));
	}
	return NULL;
}

static void hand_over(long count)
{
	for (; count > 0; count -= nr_threads)
		CHECK(!sem_post(&turns[1]) && !sem_wait(&turns[0]));
}

static void call(long count)
{
	int fd = open("/dev/zero", O_RDWR);
	char bytes[64];

	for (; count > 0; count -= 2) {
		CHECK(read(fd, bytes, sizeof(bytes)) == sizeof(bytes));
		CHECK(write(fd, bytes, sizeof(bytes)) == sizeof(bytes));
	}
}

static void read_clock(long count)
{
	while (count--)
		now();
}

int main(int argc, char **argv)
{
	long clutter, count;
	double start;

	CHECK(argc == 5);
	nr_threads = strtol(argv[2], NULL, 10);
	clutter = strtol(argv[3], NULL, 10);
	count = strtol(argv[4], NULL, 10);
	CHECK(nr_threads >= 2 && nr_threads <= THREADS_MAX);
	for (long i = 0; i < clutter; i++) {
		char *pages = map_pages(2);

		/* The hole keeps it from merging with the next. */
		*pages = 1;
		CHECK(!munmap(pages + PAGE, PAGE) && open("/dev/null", O_RDONLY) >= 0);
	}
	for (long i = 0; i < nr_threads; i++)
		CHECK(!sem_init(&turns[i], 0, 0));
	for (long i = 1; i < nr_threads; i++)
		start_thread(relay, (void *)i);
	hand_over(1);

	start = now();
	if (!strcmp(argv[1], "calls"))
		call(count);
	else if (!strcmp(argv[1], "clocks"))
		read_clock(count);
	else
		hand_over(count);
	printf("%f\n", now() - start);
	return 0;
}
