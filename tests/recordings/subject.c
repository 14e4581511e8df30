// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The program in v1-echo and v1-crash. It has no C library, which keeps them small.
 * With an argument it crashes; otherwise it echoes its input and exits with 7.
 */
#include <sys/syscall.h>

static char line[64];
static long lines;

static long call(long number, long fd, const void *data, long size)
{
	asm volatile("syscall"
		     : "+a"(number)
		     : "D"(fd), "S"(data), "d"(size)
		     : "rcx", "r11", "memory");
	return number;
}

void run(const long *stack)
{
	long size;

	if (stack[0] > 1) {
		call(SYS_write, 1, "about to crash\n", 15);
		asm volatile("movl $0, 0");
	}
	while ((size = call(SYS_read, 0, line, sizeof(line))) > 0) {
		call(SYS_write, 1, line, size);
		asm volatile("incq %0" : "+m"(lines));
	}
	call(SYS_write, 2, "done\n", 5);
	call(SYS_exit_group, 7, 0, 0);
}

asm(".globl entry; entry: mov %rsp, %rdi; call run");
