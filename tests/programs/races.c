// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What these print depends only on where threads were interrupted. Each goes on for a number of
 * turns rather than of rounds, so it meets as many interruptions on a fast machine as on a slow one.
 */
#include <stdatomic.h>

#include "subject.h"

#define THREADS 4
#define TURNS 16
#define TICKS 100
#define COUNTERS 4
#define SLOTS 4096

static volatile uintptr_t last_runner = -1;
static atomic_int turns;
static uint64_t results[THREADS];

static bool goes_on(uintptr_t self)
{
	if (last_runner != self) {
		last_runner = self;
		turns++;
	}
	return turns < TURNS;
}

static void run_threads(void *(*work)(void *), uintptr_t count)
{
	pthread_t threads[THREADS];

	for (uintptr_t i = 0; i < count; i++)
		threads[i] = start_thread(work, (void *)i);
	for (uintptr_t i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

static uint64_t stir(uint64_t value, int rounds)
{
	for (int i = 0; i < rounds; i++) {
		value = value * 6364136223846793005 + 1;
		asm volatile("" : "+r"(value));
	}
	return value;
}

static volatile uint64_t counters[COUNTERS];

static void *count(void *number)
{
	uintptr_t self = (uintptr_t)number;

	while (goes_on(self)) {
		volatile uint64_t *counter = &counters[results[self]++ % COUNTERS];
		uint64_t seen = *counter;

		stir(seen, 20);
		*counter = seen + 1;
	}
	return NULL;
}

static void race_on_counters(void)
{
	uint64_t lost = 0;

	run_threads(count, THREADS);
	for (int i = 0; i < THREADS; i++)
		lost += results[i];
	for (int i = 0; i < COUNTERS; i++)
		lost -= counters[i];
	printf("%lu increments were lost\n", lost);
}

/* Position N may be filled while its slot's phase is 2 * (N / SLOTS), and emptied at one more. */
static struct slot {
	atomic_ulong phase;
	uint64_t item;
} slots[SLOTS];
static atomic_ulong head, tail, balance;
static atomic_int producers = THREADS / 2;

static struct slot *claim(atomic_ulong *end, bool full)
{
	unsigned long position = *end;
	struct slot *slot = &slots[position % SLOTS];

	if (slot->phase != 2 * (position / SLOTS) + full)
		return NULL;
	return atomic_compare_exchange_strong(end, &position, position + 1) ? slot : NULL;
}

static void produce(uintptr_t self)
{
	uint64_t item = self;

	while (goes_on(self)) {
		struct slot *slot = claim(&tail, false);

		if (!slot)
			continue;
		item = stir(item, 2000);
		slot->item = item;
		balance += item;
		slot->phase++;
	}
	producers--;
}

static void consume(uintptr_t self)
{
	while (goes_on(self) || producers || head != tail) {
		struct slot *slot = claim(&head, true);

		if (!slot)
			continue;
		results[self] = stir(results[self] ^ slot->item, 2000);
		balance -= slot->item;
		slot->phase++;
	}
}

static void *use_queue(void *number)
{
	uintptr_t self = (uintptr_t)number;

	if (self % 2)
		consume(self);
	else
		produce(self);
	return NULL;
}

static void race_on_queue(void)
{
	run_threads(use_queue, THREADS);
	CHECK(!balance && head == tail);
	printf("%lu items, taken in the orders %lx and %lx\n", head, results[1], results[3]);
}

static void *pass_baton(void *number)
{
	uintptr_t self = (uintptr_t)number;

	for (int turn = self; turn < TURNS; turn += 2) {
		while (turns != turn)
			results[self]++;
		turns++;
	}
	return NULL;
}

static void spin_wait(void)
{
	run_threads(pass_baton, 2);
	printf("%lu and %lu spins\n", results[0], results[1]);
}

static void on_tick(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	results[0] = stir(results[0] ^ counters[0], 1);
	if (++turns == TICKS)
		set_alarm(0, 0);
}

static void loop_under_timer(void)
{
	handle(SIGALRM, on_tick, 0);
	set_alarm(1000, 1000);
	while (turns < TICKS)
		counters[0] = stir(counters[0], 10);
	printf("the ticks saw %lx\n", results[0]);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = { { "counters", race_on_counters },
					     { "queue", race_on_queue },
					     { "spin", spin_wait },
					     { "timer", loop_under_timer },
					     {} };

	return run_mode(argc, argv, modes);
}
