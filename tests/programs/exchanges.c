// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Moves known bytes in every way that there is, for dump and io to find.
 * With "sleeper" it reads its input in a call that outlasts several epochs; with "untouched" it hands
 * a call memory that a userfaultfd guards, which the call itself never looks at.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "subject.h"

#define PART(text) ((struct iovec){ (void *)(text), sizeof(text) - 1 })

static char first[3], second[64];
static struct iovec room[] = { { first, sizeof(first) }, { second, sizeof(second) } };

/* The file gets "onetwothree", and gives "onetwothree" and "three". */
static void use_file(void)
{
	int fd = open("\033[2J\"<..>\n\377", O_RDWR | O_CREAT | O_EXCL, 0600), copy = dup(fd);
	struct iovec parts[] = { PART("one"), PART("two") };
	int null = open("/dev/null", O_WRONLY);

	CHECK(writev(fd, parts, 2) == 6 && write(copy, "three", 5) == 5);
	CHECK(preadv(fd, room, 2, 0) == 11 && pread(copy, second, sizeof(second), 6) == 5);
	CHECK(!close(copy) && !close(fd));
	fd = open("relayed", O_RDWR | O_CREAT | O_EXCL, 0600);
	CHECK(!ftruncate(fd, 7) && sendfile(null, fd, NULL, 100) == 7 && !unlink("relayed"));
	CHECK(!close(fd) && !close(null) && close(fd) < 0);
}

/* "alpha" and "beta" go from one socket to the other, and "gamma" back. */
static void use_datagrams(void)
{
	struct sockaddr_in address = { AF_INET, htons(8093), { htonl(INADDR_LOOPBACK) }, {} }, from;
	int server = socket(AF_INET, SOCK_DGRAM, 0), client = socket(AF_INET, SOCK_DGRAM, 0);
	struct iovec parts[] = { PART("alpha"), PART("beta") };
	struct mmsghdr messages[2] = {};
	socklen_t size = sizeof(from);

	CHECK(!bind(server, (void *)&address, sizeof(address)));
	CHECK(!connect(client, (void *)&address, sizeof(address)));
	for (int i = 0; i < 2; i++)
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = &parts[i], .msg_iovlen = 1 };
	CHECK(sendmmsg(client, messages, 2, 0) == 2);
	CHECK(recvfrom(server, second, sizeof(second), MSG_PEEK, (void *)&from, &size) == 5);
	parts[0] = (struct iovec){ second, 32 };
	parts[1] = (struct iovec){ second + 32, 32 };
	CHECK(recvmmsg(server, messages, 2, 0, NULL) == 2);
	CHECK(sendto(server, "gamma", 5, 0, (void *)&from, size) == 5);
	CHECK(poll(&(struct pollfd){ client, POLLIN, 0 }, 1, -1) == 1);
	CHECK(recv(client, second, sizeof(second), 0) == 5);
}

/* "parcel" goes over a Unix socket with a pipe's end, and "piped" through that. */
static void pass_descriptor(void)
{
	struct sockaddr_un address = { AF_UNIX, "../input/\033]0;x\a" };
	int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
	struct cmsghdr control[2] = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = {
		NULL, 0, &PART("parcel"), 1, control, CMSG_SPACE(sizeof(int)), 0
	};
	int ends[2], server, epoll = epoll_create1(EPOLL_CLOEXEC);
	struct epoll_event event = { EPOLLIN, { .u64 = 7 } };
	fd_set set;

	CHECK(!bind(listener, (void *)&address, sizeof(address)) && !listen(listener, 1));
	CHECK(!connect(client, (void *)&address, sizeof(address)) && !pipe(ends));
	server = accept(listener, NULL, NULL);
	memcpy(&control[1], &ends[0], sizeof(int));
	CHECK(sendmsg(server, &message, 0) == 6 && write(ends[1], "piped", 5) == 5);
	message.msg_iov = room;
	message.msg_iovlen = 2;
	CHECK(recvmsg(client, &message, 0) == 6);
	memcpy(&ends[0], &control[1], sizeof(int));
	FD_ZERO(&set);
	FD_SET(ends[0], &set);
	CHECK(select(ends[0] + 1, &set, NULL, NULL, NULL) == 1);
	CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event));
	CHECK(epoll_wait(epoll, &event, 1, 0) == 1 && readv(ends[0], room, 2) == 5);
}

static void hand_over_untouched(void)
{
	char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register guard = { { (uintptr_t)page, 4096 },
					 UFFDIO_REGISTER_MODE_MISSING,
					 0 };
	int faults = syscall(SYS_userfaultfd, O_NONBLOCK), null = open("/dev/null", O_WRONLY);
	char *const words[] = { page, NULL };
	unsigned char resident;

	CHECK(!ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	CHECK(!ioctl(faults, UFFDIO_REGISTER, &guard));
	alarm(5);
	CHECK(syscall(SYS_connect, -1, page, 16) < 0 && syscall(SYS_write, -1, page, 16) < 0);
	CHECK(syscall(SYS_openat, null, page, O_TMPFILE | O_RDONLY, 0) < 0);
	CHECK(syscall(SYS_execveat, AT_FDCWD, "", words, NULL, 0) < 0);
	CHECK(read(faults, second, sizeof(second)) < 0 && errno == EAGAIN);
	CHECK(!mincore(page, 4096, &resident) && !(resident & 1));
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		use_file();
		use_datagrams();
		pass_descriptor();
	} else if (!strcmp(argv[1], "untouched")) {
		hand_over_untouched();
	} else {
		while (readv(STDIN_FILENO, room, 2) > 0)
			CHECK(write(STDOUT_FILENO, "got\n", 4) == 4);
	}
	return 0;
}
