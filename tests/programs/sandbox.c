// SPDX-License-Identifier: GPL-2.0-or-later
/* A seccomp filter refuses and traps as usual, and does not see the calls of the vDSO. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

#include "subject.h"

#define ON(call, action) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)

static volatile sig_atomic_t trapped;

static void on_trap(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)context;
	trapped = info->si_syscall;
}

static void dispatch_own_calls(void)
{
	static volatile char selector;
	uintptr_t libc = (uintptr_t)syscall;

	CHECK(!prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, libc - (4 << 20), 8 << 20,
		     &selector));
	pass_checkpoint();
	selector = SYSCALL_DISPATCH_FILTER_BLOCK;
	asm volatile("mov %0, %%eax; syscall" : : "i"(SYS_getuid) : "rax", "rcx", "r11", "memory");
	CHECK(trapped == SYS_getuid);
	CHECK(!prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0));
}

int main(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		ON(getppid, SECCOMP_RET_ERRNO | EACCES),
		ON(getpgrp, SECCOMP_RET_TRAP),
		ON(clock_gettime, SECCOMP_RET_ERRNO | EACCES),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };
	struct timespec now;
	int status;

	handle(SIGSYS, on_trap, 0);
	dispatch_own_calls();
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	pass_checkpoint();
	CHECK(syscall(SYS_getppid) < 0 && errno == EACCES);
	syscall(SYS_getpgrp);
	CHECK(trapped == SYS_getpgrp);

	CHECK(!clock_gettime(CLOCK_MONOTONIC, &now));
	CHECK(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now) && errno == EACCES);
	CHECK(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now) && errno == EACCES);
	/* A child inherits the filter, and the vDSO passes it there too. */
	if (!fork())
		_exit(clock_gettime(CLOCK_MONOTONIC, &now));
	CHECK(wait(&status) > 0 && !status);
	printf("%ld\n", now.tv_nsec);
	return 0;
}
