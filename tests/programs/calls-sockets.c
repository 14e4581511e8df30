// SPDX-License-Identifier: GPL-2.0-or-later
/* Calls on sockets and pipes whose output sizes surprise. */
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/socket.h>

#include "calls-subject.h"

#define HIGH_FD 1500
#define CONTROL_SIZE 64

static const char text[] = "twenty bytes of text";
static int ends[2];

static void close_ends(void)
{
	CHECK(!close(ends[0]) && !close(ends[1]));
}

static void connect_on_loopback(int type)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int server = socket(AF_INET, type, 0);

	CHECK(!bind(server, &address, size) && !getsockname(server, &address, &size));
	CHECK(type == SOCK_DGRAM || !listen(server, 1));
	ends[1] = socket(AF_INET, type, 0);
	CHECK(!connect(ends[1], &address, size));
	ends[0] = type == SOCK_DGRAM ? dup(server) : accept(server, NULL, NULL);
	CHECK(ends[0] >= 0 && !close(server));
}

static void fill_header(struct msghdr *header)
{
	header->msg_name = FRESH(struct sockaddr_storage);
	header->msg_namelen = sizeof(struct sockaddr_storage);
	header->msg_iov = fresh_vector(4, 8);
	header->msg_iovlen = 3;
	header->msg_control = fresh(CONTROL_SIZE);
	header->msg_controllen = CONTROL_SIZE;
}

static struct msghdr *fresh_header(void)
{
	struct msghdr *header = FRESH(struct msghdr);

	fill_header(header);
	return header;
}

static bool holds_text(const struct iovec *parts, size_t size)
{
	const char *last = parts[2].iov_base;

	return !memcmp(parts[0].iov_base, text, 4) && !memcmp(last, text + 4, size - 4) &&
	       is_poisoned(last + size - 4, 16);
}

static void send_text(void)
{
	CHECK(write(ends[1], text, 20) == 20);
}

static void select_high_descriptor(void)
{
	uint64_t *set = memset(fresh(HIGH_FD / 8 + 8), 0, HIGH_FD / 8 + 8);

	CHECK(!pipe(ends) && dup2(ends[0], HIGH_FD) == HIGH_FD && dup2(ends[1], HIGH_FD - 1) > 0);
	set[HIGH_FD / 64] = 3UL << (HIGH_FD - 1) % 64;
	provide(SYS_select, send_text);
	CHECK(syscall(SYS_select, HIGH_FD + 1, set, NULL, NULL, NULL) == 1);
	CHECK(set[HIGH_FD / 64] == 1UL << HIGH_FD % 64);
	close_ends();
}

static void truncate_datagrams(void)
{
	struct msghdr *header = fresh_header();
	char *bytes = fresh(8);

	connect_on_loopback(SOCK_DGRAM);
	provide(SYS_recvfrom, send_text);
	CHECK(recv(ends[0], bytes, 8, MSG_TRUNC) == 20);
	CHECK(!memcmp(bytes, text, 8) && is_poisoned(bytes + 8, 12));
	provide(SYS_recvmsg, send_text);
	CHECK(recvmsg(ends[0], header, MSG_TRUNC) == 20 && holds_text(header->msg_iov, 12));
	CHECK(header->msg_flags == MSG_TRUNC);
	close_ends();
}

static void truncate_streams(void)
{
	struct msghdr *header = fresh_header();
	char *bytes = fresh(8);

	/* TCP discards what it counts, and a local stream does not. */
	connect_on_loopback(SOCK_STREAM);
	provide(SYS_recvmsg, send_text);
	CHECK(recvmsg(ends[0], header, MSG_TRUNC) == 12);
	CHECK(is_poisoned(header->msg_iov[0].iov_base, 4));
	CHECK(recv(ends[0], bytes, 8, MSG_TRUNC) == 8 && is_poisoned(bytes, 8));
	close_ends();

	header = fresh_header();
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	provide(SYS_recvmsg, send_text);
	CHECK(recvmsg(ends[0], header, MSG_TRUNC) == 12 && holds_text(header->msg_iov, 12));
	close_ends();
}

static void send_three(void)
{
	static struct iovec parts[] = { { (void *)text, 6 },
					{ (void *)text, 12 },
					{ (void *)text, 20 } };
	struct mmsghdr *headers = fresh(3 * sizeof(*headers));

	for (int i = 0; i < 3; i++)
		headers[i].msg_hdr = (struct msghdr){ .msg_iov = &parts[i], .msg_iovlen = 1 };
	CHECK(sendmmsg(ends[1], headers, 3, 0) == 3 && headers[2].msg_len == 20);
}

static void receive_many(void)
{
	struct timespec *timeout =
		fresh_copy(&(struct timespec){ .tv_sec = 900 }, sizeof(*timeout));
	struct mmsghdr *headers = fresh(5 * sizeof(*headers));

	for (int i = 0; i < 5; i++)
		fill_header(&headers[i].msg_hdr);
	connect_on_loopback(SOCK_DGRAM);
	CHECK(!setsockopt(ends[0], SOL_IP, IP_RECVTTL, fresh_int(1), sizeof(int)));
	FAILS(recvmmsg(ends[0], headers, 5, MSG_DONTWAIT, NULL), EAGAIN);
	provide(SYS_recvmmsg, send_three);
	CHECK(recvmmsg(ends[0], headers, 2, 0, timeout) == 2 && timeout->tv_sec < 900);
	CHECK(recvmmsg(ends[0], headers + 2, 3, MSG_WAITFORONE | MSG_TRUNC, NULL) == 1);

	CHECK(headers[0].msg_len == 6 && holds_text(headers[0].msg_hdr.msg_iov, 6));
	CHECK(headers[1].msg_len == 12 && !headers[1].msg_hdr.msg_flags);
	CHECK(headers[2].msg_len == 20 && headers[2].msg_hdr.msg_flags == MSG_TRUNC);
	CHECK(holds_text(headers[2].msg_hdr.msg_iov, 12) && is_poisoned(&headers[3].msg_len, 4));
	for (int i = 0; i < 3; i++) {
		struct msghdr *header = &headers[i].msg_hdr;
		struct cmsghdr *control = header->msg_control;

		CHECK(header->msg_namelen == sizeof(struct sockaddr_in));
		CHECK(((struct sockaddr *)header->msg_name)->sa_family == AF_INET);
		CHECK(header->msg_controllen == CMSG_SPACE(sizeof(int)));
		CHECK(control->cmsg_type == IP_TTL && is_poisoned(CMSG_DATA(control) + 4, 8));
	}
	close_ends();
}

static void send_descriptor(void)
{
	_Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof(int))] = "";
	struct iovec part = { (void *)text, 5 };
	struct msghdr header = { NULL, 0, &part, 1, room, sizeof(room), 0 };
	struct cmsghdr *control = CMSG_FIRSTHDR(&header);

	*control = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(control), &ends[1], sizeof(int));
	CHECK(sendmsg(ends[1], &header, 0) == 5);
}

static void receive_descriptor(void)
{
	struct msghdr *header = fresh_header();
	int fd;

	CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
	provide(SYS_recvmsg, send_descriptor);
	CHECK(recvmsg(ends[0], header, 0) == 5 && holds_text(header->msg_iov, 5));
	memcpy(&fd, CMSG_DATA((struct cmsghdr *)header->msg_control), sizeof(fd));
	CHECK(fd > ends[1] && !close(fd));
	CHECK(!getsockopt(ends[0], SOL_SOCKET, SO_PEERCRED, FRESH(struct ucred),
			  (socklen_t *)fresh_int(sizeof(struct ucred))));
	close_ends();
}

static void splice_text(void)
{
	CHECK(vmsplice(ends[1], &(struct iovec){ (void *)text, 10 }, 1, 0) == 10);
}

static void splice_to_memory(void)
{
	struct iovec *parts = fresh_vector(4, 8);

	CHECK(!pipe(ends));
	provide(SYS_vmsplice, splice_text);
	CHECK(vmsplice(ends[0], parts, 3, 0) == 10 && holds_text(parts, 10));
	close_ends();
}

/* The second of the pipe's pages meets the buffer's end: part of it is stored, and not counted. */
static void fault_halfway(bool unmapped)
{
	static char bytes[2 * PAGE];
	char *pages = map_pages(3), *buffer = pages + PAGE / 2;

	memset(pages, POISON, 2 * PAGE);
	CHECK(unmapped ? !munmap(pages + 2 * PAGE, PAGE) :
			 !mprotect(pages + 2 * PAGE, PAGE, PROT_READ));
	CHECK(getrandom(bytes, sizeof(bytes), 0) == sizeof(bytes));
	CHECK(!pipe2(ends, O_NONBLOCK) && write(ends[1], bytes, 2 * PAGE) == 2 * PAGE);
	CHECK(read(ends[0], buffer, 2 * PAGE) == PAGE && !memcmp(buffer, bytes, PAGE + 64));
	print_digest(pages, 2 * PAGE);
	FAILS(read(ends[0], pages + 2 * PAGE - 512, PAGE), EFAULT);
	print_digest(pages, 2 * PAGE);
	close_ends();
}

static void ask_about_interfaces(void)
{
	static const int requests[] = { SIOCGIFFLAGS,	SIOCGIFADDR,	SIOCGIFNETMASK,
					SIOCGIFBRDADDR, SIOCGIFDSTADDR, SIOCGIFMTU,
					SIOCGIFMETRIC,	SIOCGIFHWADDR,	SIOCGIFMAP,
					SIOCGIFINDEX,	SIOCGIFTXQLEN };
	struct ifconf *list = FRESH(struct ifconf);

	connect_on_loopback(SOCK_STREAM);
	list->ifc_len = 8 * sizeof(struct ifreq);
	list->ifc_req = fresh(list->ifc_len);
	CHECK(!ioctl(ends[0], SIOCGIFCONF, list) && !strcmp(list->ifc_req->ifr_name, "lo"));
	for (size_t i = 0; i < sizeof(requests) / sizeof(*requests); i++)
		CHECK(!ioctl(ends[0], requests[i], memcpy(FRESH(struct ifreq), "lo", 3)));
	CHECK(!ioctl(ends[0], SIOCATMARK, FRESH(int)) && !ioctl(ends[0], SIOCGPGRP, FRESH(int)));
	FAILS(ioctl(ends[0], _IOR('z', 1, long), FRESH(long)), ENOTTY);
	close_ends();
}

static int locked[2];
static volatile pid_t helper;

static void *splice_into_pipe(void *unused)
{
	helper = gettid();
	CHECK(splice(ends[0], NULL, locked[1], NULL, 1, 0) == 1);
	return unused;
}

static void *count_in_pipe(void *unused)
{
	helper = gettid();
	CHECK(!ioctl(locked[0], FIONREAD, FRESH(int)));
	return unused;
}

static void *read_from_pipe(void *unused)
{
	helper = gettid();
	CHECK(read(locked[0], fresh(1), 1) == 1);
	return unused;
}

static pthread_t start_sleeper(void *(*function)(void *), long number)
{
	pthread_t thread;

	helper = 0;
	thread = start_thread(function, NULL);
	while (!helper || !is_asleep_in(helper, number))
		usleep(1000);
	return thread;
}

/* Calls that otherwise never wait, on a pipe that a splice keeps locked. */
static void wait_behind_splice(void)
{
	pthread_t threads[3];

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && !pipe(locked));
	CHECK(!fcntl(locked[0], F_SETFL, O_NONBLOCK));
	threads[0] = start_sleeper(splice_into_pipe, SYS_splice);
	threads[1] = start_sleeper(count_in_pipe, SYS_ioctl);
	threads[2] = start_sleeper(read_from_pipe, SYS_read);
	CHECK(write(ends[1], text, 1) == 1);
	for (size_t i = 0; i < sizeof(threads) / sizeof(*threads); i++)
		CHECK(!pthread_join(threads[i], NULL));
	CHECK(!close(locked[0]) && !close(locked[1]));
	close_ends();
}

static void make_calls(void)
{
	select_high_descriptor();
	truncate_datagrams();
	truncate_streams();
	receive_many();
	receive_descriptor();
	splice_to_memory();
	fault_halfway(true);
	fault_halfway(false);
	ask_about_interfaces();
	if (threaded)
		wait_behind_splice();
}

int main(void)
{
	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 2048, 2048 }));
	return alone_and_threaded(make_calls);
}
