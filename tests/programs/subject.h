/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the recorded programs share. Each checks its own behaviour, and prints what varies. */
#ifndef SUBJECT_H
#define SUBJECT_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096L
#define EXIT_SKIP 77

#define CHECK(condition) check(condition, #condition, __LINE__)

static inline void check(bool holds, const char *text, int line)
{
	if (holds)
		return;
	fprintf(stderr, "line %d: %s is false (%m)\n", line, text);
	_exit(1);
}

static inline uint64_t random_word(void)
{
	uint64_t word;

	CHECK(getrandom(&word, sizeof(word), 0) == sizeof(word));
	return word;
}

static inline char *map_pages(size_t count)
{
	char *pages = mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	CHECK(pages != MAP_FAILED);
	return pages;
}

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, function, argument));
	return thread;
}

static inline void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags };

	CHECK(!sigaction(signal, &action, NULL));
}

/* SIGALRM comes after so long, and then at that interval; zero means never. */
static inline void set_alarm(long first_us, long interval_us)
{
	struct itimerval timer = { { 0, interval_us }, { 0, first_us } };

	CHECK(!setitimer(ITIMER_REAL, &timer, NULL));
}

static inline void move_to_cpu(pid_t pid, int cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	CHECK(!sched_setaffinity(pid, sizeof(only), &only));
}

static inline void await_success(pid_t child)
{
	int status;

	CHECK(child > 0 && waitpid(child, &status, __WALL) == child && !status);
}

/*
 * Lets a test attach to a program that has been linked, and has probed its CPU. It waits at the FIFO
 * SUBJECT_GATE: before main(), or in call number SUBJECT_PASS of pass_checkpoint().
 */
static void __attribute__((__constructor__)) await_attach(void)
{
	const char *gate = getenv("SUBJECT_GATE"), *pass = getenv("SUBJECT_PASS");
	static long passes;
	char byte;
	int fd;

	if (!gate || passes++ != strtol(pass ?: "0", NULL, 10))
		return;
	fflush(stdout);
	fd = open(gate, O_RDONLY);
	CHECK(read(fd, &byte, 1) == 1 && !close(fd) && !unsetenv("SUBJECT_GATE"));
}

/* Three deeds that no replay may repeat. A process ignores this signal unless it asks for it. */
static inline void meddle(void)
{
	close(creat("intruded", 0600));
	CHECK(write(9, "x", 1) == 1 && !kill(0, SIGWINCH));
}

struct mode {
	const char *name;
	void (*run)(void);
};

/* For a subject with several behaviours, of which its argument names one. */
static inline int run_mode(int argc, char **argv, const struct mode *modes)
{
	CHECK(argc == 2);
	setvbuf(stdout, NULL, _IOLBF, 0);
	while (modes->name && strcmp(modes->name, argv[1]))
		modes++;
	if (!modes->name)
		return 2;
	modes->run();
	return 0;
}

/* Under "--epoch 10ms", an epoch ends in here. */
static inline void pass_checkpoint(void)
{
	await_attach();
	usleep(20000);
	getppid();
}

#endif /* SUBJECT_H */
