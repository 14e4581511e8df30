// SPDX-License-Identifier: GPL-2.0-or-later
/* contended ROUNDS [THREADS]: each thread computes a little, locks a random account, and pays into it. */
#include "subject.h"

#define ACCOUNTS 16
#define THREADS_MAX 64
#define WORK 200

static struct account {
	_Alignas(64) pthread_mutex_t lock;
	uint64_t balance;
	uint64_t order; /* a digest of who paid when */
} accounts[ACCOUNTS];
static long rounds;

static void *pay(void *number)
{
	uint64_t state = (uintptr_t)number + 1;

	for (long round = 0; round < rounds; round++) {
		struct account *account;

		for (int i = 0; i < WORK; i++)
			state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9;
		account = &accounts[(state >> 32) % ACCOUNTS];
		CHECK(!pthread_mutex_lock(&account->lock));
		account->balance++;
		account->order = account->order * 31 + (uintptr_t)number;
		CHECK(!pthread_mutex_unlock(&account->lock));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long nr_threads = argc == 3 ? strtol(argv[2], NULL, 10) : 2;
	pthread_t threads[THREADS_MAX];
	uint64_t total = 0, order = 0;

	CHECK((argc == 2 || argc == 3) && nr_threads > 0 && nr_threads <= THREADS_MAX);
	rounds = strtol(argv[1], NULL, 10);
	for (int i = 0; i < ACCOUNTS; i++)
		CHECK(!pthread_mutex_init(&accounts[i].lock, NULL));
	for (long i = 0; i < nr_threads; i++)
		threads[i] = start_thread(pay, (void *)i);
	for (long i = 0; i < nr_threads; i++)
		CHECK(!pthread_join(threads[i], NULL));
	for (int i = 0; i < ACCOUNTS; i++) {
		total += accounts[i].balance;
		order ^= accounts[i].order;
	}
	CHECK(total == (uint64_t)(rounds * nr_threads));
	printf("%lu %lx\n", total, order);
	return 0;
}
