// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * allocator SEED STEPS: uses every form of malloc correctly, at random, and checks what they promise.
 * Threads swap blocks, end and fork meanwhile. With a third argument, a signal handler allocates too.
 */
#include <malloc.h>

#include "subject.h"

#define THREADS 3
#define PLACES 512

static unsigned char *places[PLACES];
static long steps;

static size_t pick_size(unsigned int *seed)
{
	int bits = rand_r(seed) % 64 ? rand_r(seed) % 10 : rand_r(seed) % 21;

	return rand_r(seed) % (1 << bits);
}

static bool is_all(const unsigned char *block, size_t size, unsigned char value)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.*): it does not know what realloc keeps */
	return !size || (block[0] == value && !memcmp(block, block + 1, size - 1));
}

static unsigned char *create(unsigned int *seed, size_t size)
{
	size_t alignment = 8UL << rand_r(seed) % (rand_r(seed) % 32 ? 7 : 18);
	void *block = NULL;

	switch (rand_r(seed) % 12) {
	case 0:
		CHECK(!posix_memalign(&block, alignment, size));
		break;
	case 1:
		block = aligned_alloc(alignment, size);
		break;
	case 2:
		block = memalign(alignment, size);
		break;
	case 3:
		block = valloc(size);
		alignment = PAGE;
		break;
	case 4 ... 6:
		block = calloc(size, 1);
		CHECK(block && is_all(block, size, 0));
		alignment = 16;
		break;
	default:
		block = malloc(size);
		alignment = 16;
	}
	CHECK(block && !((uintptr_t)block % alignment));
	return block;
}

/* A block is full of its length's low byte, so two that overlap will show. */
static void step(unsigned int *seed)
{
	unsigned char **place = &places[rand_r(seed) % PLACES];
	unsigned char *block = __atomic_exchange_n(place, NULL, __ATOMIC_ACQ_REL);
	size_t old = malloc_usable_size(block), size = pick_size(seed);

	CHECK(!block || is_all(block, old, old));
	if (size && !(rand_r(seed) % 3)) {
		block = size % 2 ? realloc(block, size) : reallocarray(block, 2, size / 2);
		CHECK(block && is_all(block, old < size ? old : size, old));
	} else {
		errno = EDOM;
		free(block);
		CHECK(errno == EDOM);
		block = create(seed, size);
	}
	CHECK(malloc_usable_size(block) >= size);
	size = malloc_usable_size(block);
	memset(block, size, size);
	free(__atomic_exchange_n(place, block, __ATOMIC_ACQ_REL));
}

/* Enough of one size to fill regions, and to give them back. */
static void surge(size_t size)
{
	void **last = NULL, **block;

	for (long i = 0; i < steps; i++) {
		block = calloc(1, size);
		CHECK(block && is_all((void *)block, size, 0));
		*block = last;
		last = block;
	}
	for (; last; last = block) {
		block = *last;
		free(last);
	}
}

static void *work(void *argument)
{
	unsigned int seed = (uintptr_t)argument;
	pid_t child;

	for (long i = 0; i < steps; i++)
		step(&seed);
	surge(8 + rand_r(&seed) % 500);
	child = fork();
	for (int i = 0; !child && i < 100; i++)
		step(&seed);
	if (!child)
		_exit(0);
	await_success(child);
	return NULL;
}

static void interrupt(int signal __attribute__((__unused__)))
{
	static unsigned int seed;
	int saved = errno;

	step(&seed);
	errno = saved;
}

static void check_refusals(void)
{
	volatile size_t huge = SIZE_MAX / 2 + 2;
	void *volatile block = malloc(1);
	void *aligned;

	CHECK(!malloc(huge) && errno == ENOMEM && !malloc(huge * 2 - 3) && !calloc(huge, 2));
	CHECK(!realloc(block, huge) && !reallocarray(block, huge, 2) && !pvalloc(huge * 2 - 3));
	CHECK(posix_memalign(&aligned, 24, 1) == EINVAL && !memalign(huge, 1));
	CHECK(!realloc(block, 0));
	block = pvalloc(1);
	CHECK(malloc_usable_size(block) >= PAGE);
	free(block);
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_handler = interrupt, .sa_flags = SA_RESTART };
	pthread_t threads[THREADS];
	uintptr_t seed;

	CHECK(argc >= 3);
	seed = strtoul(argv[1], NULL, 10) * 100;
	steps = strtol(argv[2], NULL, 10);
	check_refusals();
	if (argc > 3) {
		CHECK(!sigaction(SIGALRM, &action, NULL));
		set_alarm(500, 500);
	}
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < THREADS; i++)
			threads[i] = start_thread(work, (void *)seed++);
		for (int i = 0; i < THREADS; i++)
			CHECK(!pthread_join(threads[i], NULL));
	}
	puts("sound");
	return 0;
}
