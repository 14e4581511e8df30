// SPDX-License-Identifier: GPL-2.0-or-later
/* A service for tests/soak/rollback.bats, whose state is tied to more than itself. */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/shm.h>

#include "orders.h"

static int file, terminal, counter, poller, maps, ends[2];
static volatile long naps;

static void *nap(void *seconds)
{
	CHECK(!nanosleep(&(struct timespec){ .tv_sec = (long)seconds }, NULL));
	naps++;
	return NULL;
}

static char *map_shared(int fd, long size)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

static void attach_segment(void)
{
	int id = shmget(IPC_PRIVATE, PAGE, 0600);

	CHECK((long)shmat(id, NULL, 0) != -1 && !shmctl(id, IPC_RMID, NULL));
}

/* The kernel is likely to give each new file the memory of the last. */
static void replace_devices(void)
{
	for (int i = 0; i < 50; i++) {
		CHECK(!close(counter) && !close(terminal) && !usleep(20000));
		CHECK(eventfd(2, 0) == counter && open("/dev/ptmx", O_RDWR) == terminal);
	}
}

static long lock_byte(int fd, long offset)
{
	return fcntl(fd, F_SETLK, &(struct flock){ F_RDLCK, SEEK_SET, offset, 1, 0 });
}

/* Returns how many events a new epoll still has for a pipe that has been closed. */
static long watch_and_close(void)
{
	struct epoll_event event = { .events = EPOLLOUT };

	poller = epoll_create1(0);
	CHECK(!epoll_ctl(poller, EPOLL_CTL_ADD, ends[1], &event) && !close(ends[1]));
	return epoll_wait(poller, &event, 1, 0);
}

static long obey(const char *order, long number)
{
	char byte;

	if (!strcmp(order, "open")) {
		file = open("data", O_RDWR | O_CREAT, 0600);
		maps = open("/proc/self/maps", O_RDONLY);
		counter = eventfd(1, 0);
		terminal = open("/dev/ptmx", O_RDWR);
		CHECK(!ftruncate(file, PAGE) && maps >= 0 && !pipe(ends));
	} else if (!strcmp(order, "log")) {
		return dprintf(STDERR_FILENO, "service %ld\n", number);
	} else if (!strcmp(order, "lock")) {
		return lock_byte(file, 0) + lock_byte(maps, 0);
	} else if (!strcmp(order, "again")) {
		return open("data", O_RDWR) + dup(file);
	} else if (!strcmp(order, "relock")) {
		return lock_byte(open("data", O_RDWR), 100);
	} else if (!strcmp(order, "close")) {
		return close(file);
	} else if (!strcmp(order, "unlog")) {
		return close(STDERR_FILENO);
	} else if (!strcmp(order, "grow")) {
		return posix_fallocate(file, 0, number << 20);
	} else if (!strcmp(order, "replace")) {
		CHECK(!unlink("data") && !close(file));
		file = open("data", O_RDWR | O_CREAT, 0600);
		return posix_fallocate(file, 0, number << 20);
	} else if (!strcmp(order, "map")) {
		*map_shared(file, PAGE) = 1;
	} else if (!strcmp(order, "segment")) {
		attach_segment();
	} else if (!strcmp(order, "fill")) {
		memset(map_shared(-1, number << 20), 1, number << 20);
	} else if (!strcmp(order, "recount")) {
		replace_devices();
	} else if (!strcmp(order, "maps")) {
		return pread(maps, &byte, 1, 0);
	} else if (!strcmp(order, "unwatch")) {
		return watch_and_close();
	} else if (!strcmp(order, "nap")) {
		start_thread(nap, (void *)number);
	}
	return naps;
}

int main(void)
{
	return take_orders(obey);
}
