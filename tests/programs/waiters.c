// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Threads sleep in one call each, and another keeps reading the clock, until a line comes from the
 * FIFO that is named. Each checks that nothing woke it, and that its call was whole.
 */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "subject.h"

#define LONG_WRITE (128 * 1024L)
#define LONG_MS 900000

static int bell[2], pipe_ends[2], sockets[2];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile bool done;

static void *in_poll(void *unused)
{
	CHECK(poll(&(struct pollfd){ bell[0], POLLIN, 0 }, 1, LONG_MS) == 1);
	return unused;
}

static void *in_epoll(void *unused)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = 7 }, seen = {};
	int epoll = epoll_create1(0);

	CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, bell[0], &event));
	CHECK(epoll_wait(epoll, &seen, 1, LONG_MS) == 1 && seen.data.u32 == 7);
	return unused;
}

static void *in_recv(void *unused)
{
	struct timeval patience = { .tv_sec = LONG_MS / 1000 };
	char bytes[8];

	CHECK(!setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)));
	CHECK(recv(sockets[0], bytes, 8, MSG_WAITALL) == 8 && !memcmp(bytes, "halfhalf", 8));
	return unused;
}

static void *in_write(void *unused)
{
	CHECK(write(pipe_ends[1], map_pages(LONG_WRITE / PAGE), LONG_WRITE) == LONG_WRITE);
	return unused;
}

static void *in_futex(void *unused)
{
	CHECK(!pthread_mutex_lock(&lock) && done);
	return unused;
}

static void *in_vdso(void *unused)
{
	struct timespec now;

	while (!done) {
		for (int i = 0; i < 50; i++)
			CHECK(!clock_gettime(CLOCK_MONOTONIC, &now));
		CHECK(!nanosleep(&(struct timespec){ .tv_nsec = 2000000 }, NULL));
	}
	return unused;
}

int main(int argc, char **argv)
{
	void *(*const ways[])(void *) = { in_poll, in_epoll, in_recv, in_write, in_futex, in_vdso };
	pthread_t threads[sizeof(ways) / sizeof(*ways)];
	size_t count = sizeof(ways) / sizeof(*ways);
	char *bytes = map_pages(LONG_WRITE / PAGE);
	int gate;

	CHECK(argc == 2 && !pipe(bell) && !pipe(pipe_ends) && !pthread_mutex_lock(&lock));
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) && write(sockets[1], "half", 4) == 4);
	for (size_t i = 0; i < count; i++)
		threads[i] = start_thread(ways[i], NULL);
	gate = open(argv[1], O_RDONLY);
	CHECK(read(gate, bytes, PAGE) > 0);

	done = true;
	CHECK(write(bell[1], "", 1) == 1 && write(sockets[1], "half", 4) == 4);
	CHECK(!pthread_mutex_unlock(&lock));
	for (long left = LONG_WRITE; left;)
		left -= read(pipe_ends[0], bytes, left);
	for (size_t i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
	printf("unharmed %lx\n", random_word());
	return 0;
}
