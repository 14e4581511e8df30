// SPDX-License-Identifier: GPL-2.0-or-later
/* Calls that sleep and write to memory, while another thread runs and looks at that memory. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "subject.h"

#define HIGH_FD 900

static int ends[2];
static volatile char buffer[8];

static void send_later(const char *text)
{
	pass_checkpoint();
	CHECK(write(ends[1], text, strlen(text)) == (ssize_t)strlen(text));
}

static void send_descriptor(int fd)
{
	char control[CMSG_SPACE(sizeof(fd))] __attribute__((__aligned__(8))) = {};
	struct msghdr message = { .msg_iov = &(struct iovec){ "fd", 2 },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *header = (void *)control;

	*header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(fd)),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	CHECK(sendmsg(ends[1], &message, 0) == 2);
}

static void await_reply(void)
{
	char reply;

	CHECK(read(ends[1], &reply, 1) == 1);
}

static void *feed(void *unused)
{
	send_later("half");
	pass_checkpoint();
	printf("in mid-call the buffer has %d\n", buffer[0]);
	send_later("full");
	for (int i = 0; i < 4; i++) {
		await_reply();
		send_later("abcdef");
	}
	await_reply();
	pass_checkpoint();
	send_descriptor(STDOUT_FILENO);
	await_reply();
	send_later("kept");
	return unused;
}

static void reply(void)
{
	CHECK(write(ends[0], "", 1) == 1);
}

static void drain(const char *expected)
{
	char text[16] = "";

	CHECK(read(ends[0], text, sizeof(text)) > 0 && !strcmp(text, expected));
}

static void wait_for_readiness(void)
{
	struct epoll_event events[4] = { { .events = EPOLLIN, .data.u64 = 42 } };
	struct pollfd polled = { .fd = ends[0], .events = POLLIN };
	struct timeval timeout = { .tv_sec = 100 };
	int epoll = epoll_create1(0);
	fd_set set;

	reply();
	CHECK(poll(&polled, 1, -1) == 1 && polled.revents == POLLIN);
	drain("abcdef");

	CHECK(dup2(ends[0], HIGH_FD) == HIGH_FD);
	FD_ZERO(&set);
	FD_SET(HIGH_FD, &set);
	reply();
	CHECK(select(HIGH_FD + 1, &set, NULL, NULL, &timeout) == 1 && FD_ISSET(HIGH_FD, &set));
	printf("%ld us were left\n", timeout.tv_usec);
	drain("abcdef");

	CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], events));
	memset(events, 0, sizeof(events));
	reply();
	CHECK(epoll_wait(epoll, events, 4, -1) == 1 && events[0].data.u64 == 42);
	drain("abcdef");
}

static void receive_in_parts(void)
{
	char first[2], second[16] = "", control[64] __attribute__((__aligned__(8)));
	struct iovec parts[] = { { first, sizeof(first) },
				 { NULL, 0 },
				 { second, sizeof(second) } };
	struct msghdr message = { .msg_iov = parts,
				  .msg_iovlen = 3,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };

	reply();
	CHECK(readv(ends[0], parts, 3) == 6 && !memcmp(first, "ab", 2) && !strcmp(second, "cdef"));
	reply();
	CHECK(recvmsg(ends[0], &message, 0) == 2 && !memcmp(first, "fd", 2));
	CHECK(message.msg_iov == parts && message.msg_control == control);
	CHECK(message.msg_controllen == CMSG_SPACE(sizeof(int)));
	CHECK(((struct cmsghdr *)control)->cmsg_type == SCM_RIGHTS);
}

int main(void)
{
	char *unwritable = map_pages(1);
	pthread_t feeder;

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	feeder = start_thread(feed, NULL);
	CHECK(recv(ends[0], (char *)buffer, sizeof(buffer), MSG_WAITALL) == sizeof(buffer));
	CHECK(!memcmp((char *)buffer, "halffull", sizeof(buffer)));
	wait_for_readiness();
	receive_in_parts();

	/* A bad buffer must not cost the data. */
	CHECK(!mprotect(unwritable, PAGE, PROT_READ));
	reply();
	CHECK(read(ends[0], unwritable, 4) < 0 && errno == EFAULT);
	drain("kept");
	return pthread_join(feeder, NULL);
}
