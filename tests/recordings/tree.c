// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The program in v1-tree. It has no C library, which keeps that small.
 *
 * It and its first child take turns to write. The second child becomes "spinner", whose loop only
 * a preemption point can leave, and crashes.
 */
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>

#define SA_RESTORER 0x04000000
#define SAY(text) CALL(SYS_write, 1, text, sizeof(text) - 1)
#define CALL(number, a, b, c) call(number, (long)(a), (long)(b), (long)(c), 0)

static volatile long spins;

static long call(long number, long a, long b, long c, long d)
{
	register long r10 asm("r10") = d;

	asm volatile("syscall"
		     : "+a"(number)
		     : "D"(a), "S"(b), "d"(c), "r"(r10)
		     : "rcx", "r11", "memory");
	return number;
}

static void on_alarm(void)
{
	SAY("6 spinner\n");
	asm volatile("movl $0, 0");
}

static void spin(void)
{
	long action[] = { (long)on_alarm, SA_RESTORER, 0, 0 };
	struct itimerval soon = { .it_value.tv_usec = 20000 };

	call(SYS_rt_sigaction, SIGALRM, (long)action, 0, sizeof(long));
	CALL(SYS_setitimer, ITIMER_REAL, &soon, 0);
	for (;;)
		spins++;
}

static void converse(void)
{
	int down[2] = {}, up[2] = {};
	char line[8];

	CALL(SYS_pipe, down, 0, 0);
	CALL(SYS_pipe, up, 0, 0);
	SAY("1 parent\n");
	if (!CALL(SYS_fork, 0, 0, 0)) {
		SAY("2 child\n");
		CALL(SYS_write, up[1], "", 1);
		CALL(SYS_write, 1, line, CALL(SYS_read, down[0], line, sizeof(line)));
		CALL(SYS_exit_group, 3, 0, 0);
	}
	CALL(SYS_read, up[0], line, 1);
	SAY("3 parent\n");
	CALL(SYS_write, down[1], "4 child\n", sizeof(line));
	CALL(SYS_wait4, -1, 0, 0);
	SAY("5 parent\n");
}

void run(const long *stack)
{
	static const char *const words[] = { "./spinner", "two words", 0 };

	if (stack[0] > 1)
		spin();
	converse();
	if (!CALL(SYS_fork, 0, 0, 0))
		CALL(SYS_execve, words[0], words, 0);
	CALL(SYS_wait4, -1, 0, 0);
	SAY("7 parent\n");
	CALL(SYS_exit_group, 0, 0, 0);
}

asm(".globl entry; entry: mov %rsp, %rdi; call run");
