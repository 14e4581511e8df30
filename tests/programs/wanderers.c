// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Threads that move between CPUs and branch at random, each for about a megabyte of Intel PT. They
 * pause between short stretches, so that an epoch of 10 ms has a small part of that on any machine.
 */
#include "subject.h"

#define THREADS 3
#define STRETCHES 30
#define STEPS 10000

static uint64_t sums[THREADS];

static uint64_t halve(uint64_t value)
{
	return value / 2;
}

static uint64_t triple(uint64_t value)
{
	return 3 * value + 1;
}

static void *wander(void *number)
{
	static uint64_t (*volatile const steps[])(uint64_t) = { halve, triple };
	uint64_t *sum = &sums[(uintptr_t)number], value = 1;

	for (int stretch = 0; stretch < STRETCHES; stretch++) {
		move_to_cpu(0, stretch % 2);
		for (int i = 0; i < STEPS; i++) {
			if (value == 1)
				value = *sum ^ (uint64_t)i << 20 ^ 27;
			value = steps[value % 2](value);
			*sum += value;
		}
		usleep(10000);
	}
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];

	for (uintptr_t i = 0; i < THREADS; i++) {
		sums[i] = random_word();
		threads[i] = start_thread(wander, (void *)i);
	}
	for (int i = 0; i < THREADS; i++) {
		CHECK(!pthread_join(threads[i], NULL));
		printf("%lx\n", sums[i]);
	}
	return 0;
}
