// SPDX-License-Identifier: GPL-2.0-or-later
/* Threads for --threads sync: without a data race, and with one that another schedule explains. */
#include <dlfcn.h>
#include <semaphore.h>

#include "subject.h"

#define THREADS 4
#define CROWD 24
#define ROUNDS 12

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_spinlock_t spin;
static pthread_barrier_t barrier;
static sem_t turn;
static FILE *numbers;
static uint64_t by_lock, by_table, by_spin, by_turn, by_once, slots[THREADS];

static struct parcel {
	struct parcel *next;
	uint64_t value;
} * parcels;

static uint64_t __attribute__((__noinline__)) churn(uint64_t value, long rounds)
{
	while (rounds--)
		value = value * 6364136223846793005ULL + (value >> 29) + 1;
	return value;
}

static void run_threads(void *(*function)(void *), long count)
{
	pthread_t threads[CROWD];
	void *result;

	CHECK(!pthread_barrier_init(&barrier, NULL, count));
	for (long i = 0; i < count; i++)
		threads[i] = start_thread(function, (void *)i);
	for (long i = 0; i < count; i++) {
		CHECK(!pthread_join(threads[i], &result));
		printf("%p\n", result);
	}
}

static void initialise(void)
{
	by_once = gettid();
}

/* Each thread frees what another has allocated. */
static uint64_t swap_parcels(uint64_t value)
{
	struct parcel *parcel = malloc(sizeof(*parcel) << value % 14);

	parcel->value = value;
	while (pthread_mutex_trylock(&lock))
		value = churn(value, 100);
	parcel->next = parcels;
	parcels = parcel;
	CHECK(!pthread_cond_signal(&filled) && !pthread_mutex_unlock(&lock));
	value = churn(value, 50000);

	CHECK(!pthread_mutex_lock(&lock));
	while (!parcels)
		CHECK(!pthread_cond_wait(&filled, &lock));
	parcel = parcels;
	parcels = parcel->next;
	by_lock = 31 * by_lock + parcel->value;
	CHECK(!pthread_mutex_unlock(&lock));
	value += parcel->value + (uintptr_t)parcel;
	free(parcel);
	return value;
}

static uint64_t take_other_locks(uint64_t value)
{
	CHECK(!(value & 1 ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&table_lock));
	value = value & 1 ? by_table += value : value + by_table;
	CHECK(!pthread_rwlock_unlock(&table_lock) && !pthread_spin_lock(&spin));
	by_spin = 31 * by_spin + value;
	value += by_spin;
	CHECK(!pthread_spin_unlock(&spin) && !sem_wait(&turn));
	by_turn = churn(by_turn + value, 10000);
	value += by_turn;
	CHECK(!sem_post(&turn));
	return value;
}

static void *leave_early(void *value)
{
	pthread_exit((void *)churn((uintptr_t)value, 20000));
}

static void *mingle(void *number)
{
	uint64_t value = (long)number;
	void *result;
	char letter;

	CHECK(!pthread_once(&once, initialise));
	for (int round = 0; round < ROUNDS; round++) {
		value = churn(value + by_once, 1500000);
		value = take_other_locks(swap_parcels(value));
		printf("%ld has %lx\n", (long)number, value);
		CHECK(fscanf(numbers, "%c", &letter) == 1);
		value += letter + ftell(numbers);
		if (round % 4)
			continue;
		slots[(long)number] = value;
		pthread_barrier_wait(&barrier);
		value += slots[((long)number + 1) % THREADS] + sched_getcpu();
		pthread_barrier_wait(&barrier);
		CHECK(!pthread_join(start_thread(leave_early, (void *)value), &result));
		value += (uintptr_t)result;
	}
	return (void *)value;
}

static void orderly(void)
{
	CHECK(!pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE) && !sem_init(&turn, 0, 1));
	numbers = fopen("/dev/urandom", "r");
	run_threads(mingle, THREADS);
}

/* Neighbours share a page, and nearly all of the state is in memory. */
static void *toil(void *number)
{
	static volatile uint64_t sums[CROWD][8];
	volatile uint64_t *own = sums[(long)number];

	for (volatile int round = 0; round < 100; round++) {
		for (own[0] = 0; own[0] < 10000; own[0]++)
			own[1 + own[0] % 7] += round + 1;
	}
	return (void *)own[1];
}

static void aloof(void)
{
	run_threads(toil, CROWD);
}

static volatile long announced;

/* One thread stores a word early in a long segment. The other sees it, and is in the log first. */
static void *announce_or_listen(void *number)
{
	uint64_t value = churn((long)number, 20000000);

	for (long round = 1; round <= 4; round++) {
		pthread_barrier_wait(&barrier);
		if (number) {
			announced = round;
			value = churn(value, 20000000);
		}
		for (; announced != round; value++)
			usleep(1000);
		getppid();
	}
	return (void *)value;
}

static void hasty(void)
{
	run_threads(announce_or_listen, 2);
}

/* It keeps a dlerror() waiting, mixes in the C library's own allocator, and then frees twice. */
static void careless(void)
{
	void *library = dlopen("libc.so.6", RTLD_NOW);
	void *(*allocate)(size_t size) = dlsym(library, "malloc");
	void (*release)(void *block) = dlsym(library, "free");
	void *volatile block = allocate(40);

	CHECK(!dlopen("./absent.so", RTLD_NOW) && !sem_init(&turn, 0, 0) && !sem_post(&turn));
	CHECK(puts(dlerror()) >= 0 && !fflush(stdout));
	release(strdup("foreign"));
	free(block);
	free(block); /* NOLINT(clang-analyzer-unix.Malloc) */
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "orderly", orderly },
		{ "aloof", aloof },
		{ "hasty", hasty },
		{ "careless", careless },
		{},
	};

	return run_mode(argc, argv, modes);
}
