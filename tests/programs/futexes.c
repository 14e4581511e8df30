// SPDX-License-Identifier: GPL-2.0-or-later
/* Contends for the kinds of mutex whose word the kernel itself writes to. */
#include <linux/futex.h>

#include "subject.h"

#define WORKERS 3
#define ROUNDS 20

static struct state {
	pthread_mutex_t lock;
	volatile bool held;
	unsigned int entries, deaths;
	uint64_t order;
} * state;

static void prepare(int protocol, int robustness, int sharing)
{
	pthread_mutexattr_t attributes;

	state = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
		     MAP_ANONYMOUS | (sharing == PTHREAD_PROCESS_SHARED ? MAP_SHARED : MAP_PRIVATE),
		     -1, 0);
	CHECK(state != MAP_FAILED && !pthread_mutexattr_init(&attributes));
	CHECK(!pthread_mutexattr_setprotocol(&attributes, protocol));
	CHECK(!pthread_mutexattr_setrobust(&attributes, robustness));
	CHECK(!pthread_mutexattr_setpshared(&attributes, sharing));
	CHECK(!pthread_mutex_init(&state->lock, &attributes));
}

static uint32_t lock_word(void)
{
	return *(volatile uint32_t *)&state->lock;
}

static void enter(void)
{
	int result = pthread_mutex_lock(&state->lock);

	if (result == EOWNERDEAD) {
		state->deaths++;
		result = pthread_mutex_consistent(&state->lock);
	}
	CHECK(!result && !state->held);
	state->held = true;
	state->entries++;
	state->order = state->order * 31 + gettid();
	/* The others queue up meanwhile. */
	usleep(random_word() % 500);
	state->held = false;
}

static void *contend(void *dies_holding)
{
	for (int i = 0; i < ROUNDS; i++) {
		enter();
		CHECK(!pthread_mutex_unlock(&state->lock));
	}
	if (dies_holding)
		enter();
	return NULL;
}

static void finish(bool robust)
{
	enter();
	CHECK(!pthread_mutex_unlock(&state->lock));
	CHECK(state->entries == WORKERS * (ROUNDS + robust) + 1U);
	CHECK(state->deaths == (robust ? WORKERS : 0));
	printf("order %lx\n", state->order);
}

static void among_threads(int protocol, bool robust)
{
	pthread_t workers[WORKERS];

	prepare(protocol, robust ? PTHREAD_MUTEX_ROBUST : PTHREAD_MUTEX_STALLED,
		PTHREAD_PROCESS_PRIVATE);
	for (int i = 0; i < WORKERS; i++)
		workers[i] = start_thread(contend, robust ? state : NULL);
	for (int i = 0; i < WORKERS; i++)
		CHECK(!pthread_join(workers[i], NULL));
	finish(robust);
}

static void among_processes(int protocol)
{
	int status;

	prepare(protocol, PTHREAD_MUTEX_ROBUST, PTHREAD_PROCESS_SHARED);
	for (int i = 0; i < WORKERS; i++) {
		if (!fork()) {
			contend(state);
			raise(SIGKILL);
		}
	}
	for (int i = 0; i < WORKERS; i++)
		CHECK(wait(&status) > 0 && status == SIGKILL);
	finish(true);
}

/* The holder has no token when it is killed, and the heir has. */
static void killed_asleep(void)
{
	int result;
	pid_t holder;

	prepare(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST, PTHREAD_PROCESS_SHARED);
	holder = fork();
	if (!holder) {
		CHECK(!pthread_mutex_lock(&state->lock));
		state->held = true;
		pause();
	}
	do
		usleep(20000);
	while (!state->held);
	usleep(20000);
	CHECK(!kill(holder, SIGKILL));
	while ((result = pthread_mutex_trylock(&state->lock)) == EBUSY)
		state->order++;
	CHECK(result == EOWNERDEAD && wait(NULL) == holder);
	printf("tries %lu\n", state->order);
}

static void left_at_exec(void)
{
	prepare(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST, PTHREAD_PROCESS_SHARED);
	if (!fork()) {
		CHECK(!pthread_mutex_lock(&state->lock));
		CHECK(!execl("/bin/true", "true", NULL));
	}
	CHECK(wait(NULL) > 0 && pthread_mutex_trylock(&state->lock) == EOWNERDEAD);
}

static void *die_holding(void *unused)
{
	CHECK(!pthread_mutex_lock(&state->lock));
	state->held = true;
	while (!(lock_word() & FUTEX_WAITERS))
		usleep(1000);
	usleep(2000);
	return unused;
}

static void *inherit(void *unused)
{
	CHECK(pthread_mutex_lock(&state->lock) == EOWNERDEAD);
	state->held = false;
	CHECK(!pthread_mutex_consistent(&state->lock) && !pthread_mutex_unlock(&state->lock));
	return unused;
}

/* The heir stores its id from inside its call, while another thread reads the word. */
static void watch_inheritance(void)
{
	pthread_t holder, heir;

	prepare(PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_ROBUST, PTHREAD_PROCESS_PRIVATE);
	holder = start_thread(die_holding, NULL);
	while (!state->held)
		usleep(1000);
	heir = start_thread(inherit, NULL);
	while (state->held)
		state->order += lock_word();
	CHECK(!pthread_join(holder, NULL) && !pthread_join(heir, NULL));
	printf("seen %lx\n", state->order);
}

static void threads(void)
{
	among_threads(PTHREAD_PRIO_INHERIT, false);
	among_threads(PTHREAD_PRIO_NONE, true);
	among_threads(PTHREAD_PRIO_INHERIT, true);
	for (int i = 0; i < 5; i++)
		watch_inheritance();
}

static void processes(void)
{
	among_processes(PTHREAD_PRIO_NONE);
	among_processes(PTHREAD_PRIO_INHERIT);
	killed_asleep();
	left_at_exec();
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = { { "threads", threads },
					     { "processes", processes },
					     {} };

	return run_mode(argc, argv, modes);
}
