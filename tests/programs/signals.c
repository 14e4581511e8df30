// SPDX-License-Identifier: GPL-2.0-or-later
/* Handlers, faults that are survived, and calls that signals interrupt or restart. */
#include <poll.h>
#include <setjmp.h>

#include "subject.h"

static volatile sig_atomic_t alarms;
static sigjmp_buf recovery;
static char *guarded;
static int ends[2];

static void on_alarm(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	if (++alarms == 3)
		CHECK(write(ends[1], "", 1) == 1);
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	(void)context;
	if (info->si_addr == guarded)
		CHECK(!mprotect(guarded, PAGE, PROT_READ | PROT_WRITE));
	else
		siglongjmp(recovery, signal);
}

static void interrupt_calls(void)
{
	struct timespec left;
	double sum = 0;
	char byte;

	CHECK(!pipe(ends));
	handle(SIGALRM, on_alarm, SA_RESTART);
	set_alarm(5000, 5000);
	CHECK(read(ends[0], &byte, 1) == 1 && alarms >= 3);
	CHECK(nanosleep(&(struct timespec){ .tv_sec = 100 }, &left) && errno == EINTR);
	printf("%ld ns were left\n", left.tv_nsec);

	/* These arrive in the middle of user code, with live vector registers. */
	while (alarms < 20) {
		for (int i = 1; i < 100000; i++)
			sum += 1.0 / i;
		getppid();
	}
	set_alarm(0, 0);
	printf("sum %f\n", sum);
}

static int recurse(volatile char *parent)
{
	volatile char frame[1000];

	frame[0] = parent[0];
	return frame[0] ? 0 : recurse(frame) + frame[0];
}

static void survive_faults(void)
{
	stack_t alternate = { .ss_sp = map_pages(16), .ss_size = 16 * PAGE };
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP };
	static volatile char zero;

	CHECK(!sigaltstack(&alternate, NULL));
	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++)
		handle(faults[i], on_fault, SA_ONSTACK);
	guarded = map_pages(1);
	CHECK(!mprotect(guarded, PAGE, PROT_NONE));
	*(volatile char *)guarded = 1;

	if (sigsetjmp(recovery, 1) != SIGSEGV)
		recurse(&zero);
	if (sigsetjmp(recovery, 1) != SIGFPE)
		asm volatile("xor %%ecx, %%ecx; div %%ecx" : : : "rax", "rcx", "rdx");
	if (sigsetjmp(recovery, 1) != SIGILL)
		asm volatile("ud2");
	if (sigsetjmp(recovery, 1) != SIGTRAP)
		asm volatile("int3");
	if (sigsetjmp(recovery, 1) != SIGBUS)
		CHECK(*(volatile char *)mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE,
					     memfd_create("empty", 0), 0) == 'x');
}

static void *sleep_through_stop(void *unused)
{
	struct pollfd readable = { .fd = ends[0], .events = POLLIN };

	CHECK(poll(&readable, 1, 100000) == 1 && readable.revents == POLLIN);
	return unused;
}

/* A stop interrupts poll without a handler, and the kernel restarts it by restart_syscall. */
static void stop_and_continue(void)
{
	pthread_t sleeper = start_thread(sleep_through_stop, NULL);
	pid_t parent = getpid(), child;
	int continued[2];

	CHECK(!pipe2(continued, O_NONBLOCK));
	pass_checkpoint();
	child = fork();
	if (!child) {
		for (char byte; read(continued[0], &byte, 1) < 0; usleep(50000))
			kill(parent, SIGCONT);
		_exit(0);
	}
	raise(SIGSTOP);
	CHECK(write(continued[1], "", 1) == 1);
	pass_checkpoint();
	CHECK(write(ends[1], "", 1) == 1);
	CHECK(!pthread_join(sleeper, NULL) && waitpid(child, NULL, 0) == child);
}

static void raise_on_stack(void *top)
{
	long call = SYS_kill;

	asm volatile("xchg %1, %%rsp; syscall; xchg %1, %%rsp"
		     : "+a"(call), "+b"(top)
		     : "D"(getpid()), "S"(SIGUSR1)
		     : "rcx", "r11", "memory");
}

/* At some depths, the kernel has stored the vector registers when the rest does not fit. */
static void run_out_of_stack(void)
{
	static int room;

	handle(SIGUSR1, on_alarm, 0);
	for (room = 256; room <= PAGE; room += 256) {
		char *pages = map_pages(2);

		CHECK(!mprotect(pages, PAGE, PROT_NONE));
		if (!sigsetjmp(recovery, 1))
			raise_on_stack(pages + PAGE + room);
	}
}

static void run_out_of_alternate_stack(void)
{
	static int room;

	handle(SIGUSR1, on_alarm, SA_ONSTACK);
	handle(SIGSEGV, on_fault, 0);
	for (room = 256; room <= PAGE; room += 256) {
		stack_t alternate = { .ss_sp = map_pages(5), .ss_size = 4 * PAGE + room };

		CHECK(!mprotect(alternate.ss_sp, 4 * PAGE, PROT_NONE));
		CHECK(!sigaltstack(&alternate, NULL));
		if (!sigsetjmp(recovery, 1))
			raise(SIGUSR1);
	}
	CHECK(!sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL));
}

int main(void)
{
	interrupt_calls();
	survive_faults();
	run_out_of_stack();
	run_out_of_alternate_stack();
	stop_and_continue();
	return 0;
}
