// SPDX-License-Identifier: GPL-2.0-or-later
/* racer ROUNDS: four threads each add to one unlocked counter so often, for the benchmark. */
#include "subject.h"

#define THREADS 4

static volatile uint64_t counter;

static void *count(void *rounds)
{
	for (uintptr_t left = (uintptr_t)rounds; left; left--)
		counter++;
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	CHECK(argc == 2);
	for (int i = 0; i < THREADS; i++)
		threads[i] = start_thread(count, (void *)strtoul(argv[1], NULL, 10));
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_join(threads[i], NULL));
	printf("%lu\n", counter);
	return 0;
}
