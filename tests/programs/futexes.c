// SPDX-License-Identifier: GPL-2.0-or-later
/* Contends for the kinds of mutex whose word the kernel itself writes to. */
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

static void threads(void)
{
	among_threads(PTHREAD_PRIO_INHERIT, false);
	among_threads(PTHREAD_PRIO_NONE, true);
	among_threads(PTHREAD_PRIO_INHERIT, true);
}

static void processes(void)
{
	among_processes(PTHREAD_PRIO_NONE);
	among_processes(PTHREAD_PRIO_INHERIT);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = { { "threads", threads },
					     { "processes", processes },
					     {} };

	return run_mode(argc, argv, modes);
}
