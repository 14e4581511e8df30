// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * phases STEPS [THREADS]: heat spreads over a shared grid, with a barrier after each step. Each thread
 * writes a band of rows, and reads the edges of its neighbours' bands.
 */
#include "subject.h"

#define SIDE 512
#define THREADS_MAX 64

static uint32_t grids[2][SIDE][SIDE];
static pthread_barrier_t barrier;
static long steps, nr_threads;

static void relax(uint32_t to[SIDE][SIDE], uint32_t from[SIDE][SIDE], long y)
{
	for (long x = 1; x < SIDE - 1; x++)
		to[y][x] = (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]) / 4;
}

static void *work(void *number)
{
	long first = 1 + (SIDE - 2) * (long)number / nr_threads;
	long end = 1 + (SIDE - 2) * ((long)number + 1) / nr_threads;

	for (long step = 0; step < steps; step++) {
		for (long y = first; y < end; y++)
			relax(grids[~step & 1], grids[step & 1], y);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX];
	uint64_t sum = 0;

	CHECK(argc == 2 || argc == 3);
	steps = strtol(argv[1], NULL, 10);
	nr_threads = argc == 3 ? strtol(argv[2], NULL, 10) : 2;
	CHECK(nr_threads > 0 && nr_threads <= THREADS_MAX);
	CHECK(!pthread_barrier_init(&barrier, NULL, nr_threads));
	for (uint32_t i = 0; i < SIDE * SIDE; i++)
		grids[0][i / SIDE][i % SIDE] = i * 2654435761U >> 8;
	for (long i = 0; i < nr_threads; i++)
		threads[i] = start_thread(work, (void *)i);
	for (long i = 0; i < nr_threads; i++)
		CHECK(!pthread_join(threads[i], NULL));
	for (uint32_t i = 0; i < SIDE * SIDE; i++)
		sum += grids[steps & 1][i / SIDE][i % SIDE];
	printf("%lu\n", sum);
	return 0;
}
