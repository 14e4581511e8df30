// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * gate.c - shows each thread's gate to the kernel.
 * Until then it runs under the token, as it does again while it ends. So do the C library's own threads.
 */
#include "preload/sync/gate.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>

struct start {
	void *(*routine)(void *argument);
	void *argument;
};

/* The linker makes these. */
extern struct next __start_nexts[] __attribute__((__visibility__("hidden")));
extern struct next __stop_nexts[] __attribute__((__visibility__("hidden")));

__per_thread volatile struct rrctl_gate gate;

void gate_call(void)
{
	int saved = errno;

	/* It is not being recorded. */
	if (syscall(SYS_getpid, RRCTL_SELF_MAGIC, (long)RRCTL_SELF_GATE, &gate))
		gate.must_call = false;
	errno = saved;
}

/* Before glibc 2.36, dlsym() found the obsolete condition variables. */
void *find_next(const char *name)
{
	void *found = dlsym(RTLD_NEXT, name);

	if (!strncmp(name, "pthread_cond_", strlen("pthread_cond_")) &&
	    found == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
		return dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
	return found;
}

/* All as the program starts: later, dlsym() could wait for a dlopen(), or erase its error. */
static void find_nexts(void)
{
	for (struct next *next = __start_nexts; next < __stop_nexts; next++)
		next->function = find_next(next->name);
	dlerror();
}

static void show_gate(void)
{
	gate.seal = RRCTL_GATE_SEAL((uintptr_t)&gate);
	gate_call();
}

static void __attribute__((__constructor__)) begin_process(void)
{
	find_nexts();
	pthread_atfork(NULL, NULL, show_gate);
	show_gate();
}

static void end_thread(void *unused __attribute__((__unused__)))
{
	gate_enter();
	heap_flush();
}

static void *run_thread(void *argument)
{
	struct start start = *(struct start *)argument;
	void *result;

	free(argument);
	pthread_cleanup_push(end_thread, NULL);
	show_gate();
	result = start.routine(start.argument);
	pthread_cleanup_pop(true);
	return result;
}

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
		   void *arg)
{
	struct start *start;
	int error = EAGAIN;

	gate_enter();
	start = malloc(sizeof(*start));
	if (start) {
		*start = (struct start){ start_routine, arg };
		error = NEXT(pthread_create, &pthread_create)(newthread, attr, run_thread, start);
	}
	if (error)
		free(start);
	gate_leave();
	return error;
}

/* Its holder needs the token to unlock it. */
int pthread_spin_lock(pthread_spinlock_t *lock)
{
	while (pthread_spin_trylock(lock))
		sched_yield();
	return 0;
}
