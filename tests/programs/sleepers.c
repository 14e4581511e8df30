// SPDX-License-Identifier: GPL-2.0-or-later
/* Sleeps in several ways while one thread computes and epochs end. No sleep may be cut short. */
#include <poll.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "subject.h"

#define TIMEOUT_MS 100
#define LONG_WRITE (128 << 10)
/* A socket's timeout is counted in ticks, and may begin with part of one. */
#define TICK_MS 10

static atomic_int awake;
static int ends[2];

static long now_ms(void)
{
	struct timespec now;

	CHECK(!clock_gettime(CLOCK_MONOTONIC, &now));
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void in_nanosleep(void)
{
	CHECK(!usleep(TIMEOUT_MS * 1000));
}

static void in_poll(void)
{
	CHECK(!poll(NULL, 0, TIMEOUT_MS));
}

static void in_epoll(void)
{
	struct epoll_event event;

	CHECK(!epoll_wait(epoll_create1(0), &event, 1, TIMEOUT_MS));
}

static void in_recv(void)
{
	struct timeval timeout = { .tv_usec = (TIMEOUT_MS + TICK_MS) * 1000L };
	int pair[2];
	char byte;

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	CHECK(!setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)));
	CHECK(recv(pair[0], &byte, 1, 0) < 0 && errno == EAGAIN);
}

static void *sleep_fully(void *way)
{
	long start_ms = now_ms();

	((void (*)(void))way)();
	CHECK(now_ms() - start_ms >= TIMEOUT_MS);
	awake++;
	return NULL;
}

static void *write_fully(void *unused)
{
	CHECK(write(ends[1], map_pages(LONG_WRITE / PAGE), LONG_WRITE) == LONG_WRITE);
	CHECK(!close(ends[1]));
	return unused;
}

int main(void)
{
	static void (*const ways[])(void) = { in_nanosleep, in_poll, in_epoll, in_recv };
	const int count = sizeof(ways) / sizeof(*ways);
	static char buffer[LONG_WRITE];
	ssize_t got, total = 0;
	uint64_t spins = 0;

	CHECK(!pipe(ends));
	start_thread(write_fully, NULL);
	for (int i = 0; i < count; i++)
		start_thread(sleep_fully, ways[i]);
	while (awake < count)
		spins++;
	while ((got = read(ends[0], buffer, sizeof(buffer))) > 0)
		total += got;
	CHECK(total == LONG_WRITE);
	printf("%lu spins\n", spins);
	return 0;
}
