/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the tests of the call table share. Every output goes to fresh, poisoned memory that stays
 * until the end, so a byte that the log misses changes the digest and the closing checkpoint.
 */
#ifndef CALLS_SUBJECT_H
#define CALLS_SUBJECT_H

#include <sys/uio.h>

#include "subject.h"

#define POISON 0xa5

#define FRESH(type) ((type *)fresh(sizeof(type)))
#define FAILS(call, error) CHECK((call) == -1 && errno == (error))

static _Alignas(PAGE) unsigned char arena[32 * PAGE];
static size_t arena_used;
static bool threaded;

static inline void *fresh(size_t size)
{
	void *start = arena + arena_used;

	arena_used += (size + 64) & ~31UL;
	CHECK(arena_used <= sizeof(arena));
	return start;
}

static inline void *fresh_copy(const void *contents, size_t size)
{
	return memcpy(fresh(size), contents, size);
}

static inline int *fresh_int(int value)
{
	return fresh_copy(&value, sizeof(value));
}

/* Two parts, with an empty one between them. */
static inline struct iovec *fresh_vector(size_t first, size_t last)
{
	struct iovec parts[] = { { fresh(first), first }, { NULL, 0 }, { fresh(last), last } };

	return fresh_copy(parts, sizeof(parts));
}

static inline bool is_poisoned(const void *start, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (((const unsigned char *)start)[i] != POISON)
			return false;
	}
	return true;
}

static inline void print_digest(const void *start, size_t size)
{
	uint64_t digest = 0, word;

	for (size_t i = 0; i + sizeof(word) <= size; i += sizeof(word)) {
		memcpy(&word, (const char *)start + i, sizeof(word));
		digest = (digest ^ word ^ digest >> 32) * 0x100000001b3;
	}
	printf("%016lx\n", digest);
}

static inline bool is_asleep_in(pid_t tid, long number)
{
	char path[64], text[32] = "", *end;
	int fd;

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", tid);
	fd = open(path, O_RDONLY);
	CHECK(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 && !close(fd));
	return strtol(text, &end, 10) == number && end != text;
}

static struct {
	long number;
	void (*act)(void);
	pthread_t thread;
} waker;

static inline void *wake(void *unused)
{
	while (!is_asleep_in(getpid(), waker.number))
		usleep(1000);
	waker.act();
	return unused;
}

/* Calls @act now or, among threads, from another one once this one sleeps in call @number. */
static inline void provide(long number, void (*act)(void))
{
	if (!threaded) {
		act();
		return;
	}
	if (waker.act)
		CHECK(!pthread_join(waker.thread, NULL));
	waker.number = number;
	waker.act = act;
	waker.thread = start_thread(wake, NULL);
}

static inline void *idle(void *unused)
{
	pause();
	return unused;
}

static inline int alone_and_threaded(void (*make_calls)(void))
{
	memset(arena, POISON, sizeof(arena));
	make_calls();
	start_thread(idle, NULL);
	threaded = true;
	make_calls();
	if (waker.act)
		CHECK(!pthread_join(waker.thread, NULL));
	print_digest(arena, arena_used);
	return 0;
}

#endif /* CALLS_SUBJECT_H */
