// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes entropy from the CPU, unasked by any system call. */
#include "subject.h"

int main(void)
{
	uint64_t word;

	asm volatile("rdrand %0" : "=r"(word) : : "cc");
	printf("%lx\n", word);
	return 0;
}
