// SPDX-License-Identifier: GPL-2.0-or-later
/* Threads that take turns at a lock, start and end, and die holding a robust mutex. */
#include "subject.h"

#define WORKERS 4
#define ROUNDS 200

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, robust;
static pthread_barrier_t barrier;
static uint64_t order;
static __thread double own;

static void *work(void *number)
{
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < ROUNDS; i++) {
		pthread_mutex_lock(&lock);
		order = order * 31 + (uintptr_t)number;
		own += 1.0 / (double)(order % 97 + 1);
		if (random_word() % 4 == 0)
			sched_yield();
		pthread_mutex_unlock(&lock);
		if (random_word() % 16 == 0)
			usleep(1000);
	}
	printf("worker %d: %f\n", (int)(uintptr_t)number, own);
	return NULL;
}

static void *die_holding(void *unused)
{
	pthread_mutex_lock(&robust);
	return unused;
}

static void *outlive_main(void *main_thread)
{
	CHECK(!pthread_join(*(pthread_t *)main_thread, NULL));
	pass_checkpoint();
	printf("order %lx\n", order);
	return NULL;
}

int main(void)
{
	static pthread_t main_thread;
	pthread_mutexattr_t attributes;
	pthread_t workers[WORKERS];

	pthread_barrier_init(&barrier, NULL, WORKERS);
	for (uintptr_t i = 0; i < WORKERS; i++)
		workers[i] = start_thread(work, (void *)i);
	for (int i = 0; i < WORKERS; i++)
		CHECK(!pthread_join(workers[i], NULL));

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust, &attributes);
	CHECK(!pthread_join(start_thread(die_holding, NULL), NULL));
	CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD);

	main_thread = pthread_self();
	start_thread(outlive_main, &main_thread);
	pthread_exit(NULL);
}
