// SPDX-License-Identifier: GPL-2.0-or-later
/* Obeys the lines of its input, and answers each with a line that has a random word in it. */
#include <linux/filter.h>
#include <linux/keyctl.h>
#include <linux/rrctl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <setjmp.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "subject.h"

static volatile uint64_t spins;

static void *spin(void *unused)
{
	for (;;)
		spins++;
	return unused;
}

static void *zigzag(void *unused)
{
	for (;;) {
		if (spins++ % 3)
			spins += 2;
	}
	return unused;
}

/* It shares nothing with other threads. */
static void *muse(void *unused)
{
	for (volatile long thoughts = 0;; thoughts++)
		;
	return unused;
}

static volatile long panic;

static void *graze(void *unused)
{
	while (!panic)
		;
	if (panic == SIGABRT)
		abort();
	*(volatile char *)PAGE = 1;
	return unused;
}

static void stampede(long signal)
{
	panic = signal;
	pause();
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static void *call(void *unused)
{
	for (;;)
		getppid();
	return unused;
}

static struct pollfd bell = { .events = POLLIN };
static pthread_t listener;

static void *listen_for_bell(void *unused)
{
	CHECK(poll(&bell, 1, 3600 * 1000) == 1);
	return unused;
}

static void start_listener(void)
{
	bell.fd = eventfd(0, 0);
	listener = start_thread(listen_for_bell, NULL);
}

static long ring_bell(void)
{
	CHECK(!eventfd_write(bell.fd, 1) && !pthread_join(listener, NULL));
	return bell.revents;
}

/* The vDSO needs no such call. */
static void forbid_clock_call(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clock_gettime, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };

	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static sigjmp_buf after_stub;

static void leave_stub(void)
{
	siglongjmp(after_stub, 1);
}

static void return_to_stub(int signal, siginfo_t *info, void *context)
{
	static _Alignas(16) void (*stack[PAGE])(void);
	greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	const struct __attribute__((packed)) {
		uint8_t opcode;
		int32_t distance;
	} *jump = (const void *)time;
	sigset_t all;

	(void)signal;
	(void)info;
	CHECK(jump->opcode == 0xe9);
	stack[PAGE - 2] = leave_stub;
	regs[REG_RSP] = (greg_t)&stack[PAGE - 2];
	regs[REG_RIP] = (greg_t)(jump + 1) + jump->distance;
	regs[REG_RDI] = 0;
	CHECK(!sigfillset(&all) && !sigprocmask(SIG_BLOCK, &all, NULL) && !raise(SIGTSTP));
}

/* Stops just before the system call that the recorder has put into the vDSO. */
static void stop_in_stub(void)
{
	CHECK(!setpgid(0, 0));
	handle(SIGUSR1, return_to_stub, 0);
	if (!sigsetjmp(after_stub, 1))
		raise(SIGUSR1);
}

static long roll_dice(void)
{
	unsigned int value;

	asm volatile("rdrand %0" : "=r"(value) : : "cc");
	return value;
}

static char *shared;
static long shared_bytes;

static void rewrite_shared(void)
{
	for (long at = 0; at < shared_bytes; at += PAGE)
		shared[at]++;
}

static void share(long kilobytes)
{
	shared_bytes = kilobytes << 10;
	shared =
		mmap(NULL, shared_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(shared != MAP_FAILED);
	rewrite_shared();
}

#define GULP_BYTES (40 << 20)

static void *pour(void *end)
{
	CHECK(write(*(int *)end, map_pages(GULP_BYTES / PAGE), GULP_BYTES) == GULP_BYTES);
	return NULL;
}

static void gulp(void)
{
	pthread_t pourer;
	int ends[2];

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	pourer = start_thread(pour, &ends[1]);
	CHECK(recv(ends[0], map_pages(GULP_BYTES / PAGE), GULP_BYTES, MSG_WAITALL) == GULP_BYTES);
	CHECK(!pthread_join(pourer, NULL));
}

static void duplicate_epoll(long count)
{
	int epoll = epoll_create1(0);

	for (long i = 0; i < count; i++) {
		CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, eventfd(0, 0), &(struct epoll_event){}));
		CHECK(dup(epoll) >= 0);
	}
}

static long ask(enum rrctl_self_request request, const char *text)
{
	return syscall(SYS_getpid, RRCTL_SELF_MAGIC, (long)request, text, strlen(text));
}

static void rewrite(long megabytes)
{
	static char *heap;
	static long size;

	if (size < megabytes << 20) {
		CHECK(!size || !munmap(heap, size));
		size = megabytes << 20;
		heap = map_pages(size / PAGE);
	}
	for (long at = 0; at < size; at += PAGE)
		heap[at]++;
}

static void grow_for_ever(void)
{
	for (;;)
		*map_pages(1) = 1;
}

static long fork_child(int signal)
{
	pid_t child = fork();

	if (!child) {
		raise(signal);
		_exit(0);
	}
	CHECK(waitpid(child, NULL, 0) == child);
	return child;
}

/* Reads it in pieces of several sizes, in order and at random, many times over. */
static long study(const char *path)
{
	static unsigned char piece[300 << 10];
	int fd = open(path, O_RDONLY);
	long sum = 0, size;

	for (int pass = 0; pass < 8; pass++) {
		CHECK(!lseek(fd, 0, SEEK_SET));
		while ((size = read(fd, piece + pass, sizeof(piece) / (pass + 1) - pass)) > 0)
			sum = sum / 2 + piece[pass] + piece[pass + size - 1];
		CHECK(pread(fd, piece, 3 * PAGE, random_word() % PAGE) == 3 * PAGE);
		sum += piece[PAGE];
	}
	CHECK(!close(fd));
	return sum;
}

static long keep_as_key(const char *secret)
{
	long key = syscall(SYS_add_key, "user", "service", secret, strlen(secret),
			   KEY_SPEC_THREAD_KEYRING);
	char copy[64];

	return syscall(SYS_keyctl, KEYCTL_READ, key, copy, sizeof(copy));
}

static long obey(const char *order, const char *argument)
{
	if (!strcmp(order, "crash"))
		*(volatile char *)PAGE = 1;
	else if (!strcmp(order, "exit"))
		exit(strtol(argument, NULL, 10));
	else if (!strcmp(order, "spin"))
		start_thread(spin, NULL);
	else if (!strcmp(order, "zigzag"))
		start_thread(zigzag, NULL);
	else if (!strcmp(order, "muse"))
		start_thread(muse, NULL);
	else if (!strcmp(order, "graze"))
		start_thread(graze, NULL);
	else if (!strcmp(order, "stampede"))
		stampede(strtol(argument, NULL, 10));
	else if (!strcmp(order, "idle"))
		start_thread(idle, NULL);
	else if (!strcmp(order, "call"))
		start_thread(call, NULL);
	else if (!strcmp(order, "listen"))
		start_listener();
	else if (!strcmp(order, "ring"))
		return ring_bell();
	else if (!strcmp(order, "forbid"))
		forbid_clock_call();
	else if (!strcmp(order, "clock"))
		return clock_gettime(CLOCK_MONOTONIC, &(struct timespec){});
	else if (!strcmp(order, "stub"))
		stop_in_stub();
	else if (!strcmp(order, "dice"))
		return roll_dice();
	else if (!strcmp(order, "gulp"))
		gulp();
	else if (!strcmp(order, "epolls"))
		duplicate_epoll(strtol(argument, NULL, 10));
	else if (!strcmp(order, "share"))
		share(strtol(argument, NULL, 10));
	else if (!strcmp(order, "reshare"))
		rewrite_shared();
	else if (!strcmp(order, "rewrite"))
		rewrite(strtol(argument, NULL, 10));
	else if (!strcmp(order, "study"))
		return study(argument);
	else if (!strcmp(order, "key"))
		return keep_as_key(argument);
	else if (!strcmp(order, "truncate"))
		return truncate(argument, 0);
	else if (!strcmp(order, "grow"))
		grow_for_ever();
	else if (!strcmp(order, "fork"))
		return fork_child(strtol(argument, NULL, 10));
	else if (!strcmp(order, "exec"))
		return execl("/proc/self/exe", "service", order, NULL);
	else if (!strcmp(order, "meddle"))
		meddle();
	else if (!strcmp(order, "hide"))
		return prctl(PR_SET_DUMPABLE, 0);
	else if (!strcmp(order, "checkpoint"))
		return ask(RRCTL_SELF_CHECKPOINT, "");
	else if (!strcmp(order, "export"))
		return ask(RRCTL_SELF_EXPORT, argument);
	else if (!strcmp(order, "mark"))
		return ask(RRCTL_SELF_MARK, argument);
	return spins;
}

int main(int argc, char **argv)
{
	char line[256];

	setvbuf(stdout, NULL, _IOLBF, 0);
	if (argc > 1)
		printf("%s 0\n", argv[1]);
	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line, *order = strsep(&rest, "\n ");
		long result = obey(order, strsep(&rest, "\n") ?: "");

		printf("%s %ld %lx\n", order, result, random_word());
	}
	return 0;
}
