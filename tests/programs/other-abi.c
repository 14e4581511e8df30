// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes a 32-bit system call from 64-bit code. */
#include "subject.h"

#define GETPID_32 20

int main(void)
{
	long pid = GETPID_32;

	puts("before");
	fflush(stdout);
	asm volatile("int $0x80" : "+a"(pid) : : "r8", "r9", "r10", "r11");
	CHECK(pid == getpid() && time(NULL) > 0);
	puts("after");
	return 0;
}
