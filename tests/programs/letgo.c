// SPDX-License-Identifier: GPL-2.0-or-later
/* What a process has closed and unmapped is released, although a checkpoint had it. */
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/shm.h>

#include "subject.h"

#define LARGE (8L << 20)

static void map_across_checkpoint(int fd, size_t size, int flags)
{
	char *view = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	CHECK(view != MAP_FAILED);
	view[0] = 'x';
	pass_checkpoint();
	CHECK(!munmap(view, size));
}

static void leave_epoll(void)
{
	struct epoll_event event = { .events = EPOLLOUT };
	int epoll = epoll_create1(0), ends[2];

	CHECK(!pipe(ends) && !epoll_ctl(epoll, EPOLL_CTL_ADD, ends[1], &event));
	CHECK(epoll_wait(epoll, &event, 1, 0) == 1);
	pass_checkpoint();
	CHECK(!close(ends[1]) && !epoll_wait(epoll, &event, 1, 0));
}

int main(void)
{
	int locked = open("locked", O_RDWR | O_CREAT, 0600);
	int sealed = memfd_create("sealed", MFD_ALLOW_SEALING);
	int segment = shmget(IPC_PRIVATE, PAGE, 0600), ends[2];
	struct shmid_ds status;
	char *attached, byte;

	CHECK(!ftruncate(locked, LARGE) && !flock(locked, LOCK_EX));
	map_across_checkpoint(locked, LARGE, MAP_PRIVATE);
	CHECK(!close(locked) && !flock(open("locked", O_RDONLY), LOCK_EX | LOCK_NB));

	CHECK(!ftruncate(sealed, PAGE));
	map_across_checkpoint(sealed, PAGE, MAP_SHARED);
	CHECK(!fcntl(sealed, F_ADD_SEALS, F_SEAL_WRITE));

	attached = shmat(segment, NULL, 0);
	attached[0] = 'x';
	CHECK(!shmdt(attached) && !shmctl(segment, IPC_STAT, &status) && !status.shm_nattch);
	CHECK(!shmctl(segment, IPC_RMID, NULL));

	CHECK(!pipe(ends));
	pass_checkpoint();
	CHECK(!close(ends[1]) && !read(ends[0], &byte, 1));
	leave_epoll();
	puts("released");
	return 0;
}
