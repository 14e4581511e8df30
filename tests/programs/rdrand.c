// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes entropy from the CPU, unasked by any system call, in each width and from a child. */
#include "subject.h"

#define DRAW(word) asm volatile("1: rdrand %0; jnc 1b" : "=r"(word) : : "cc")

static void draw(void)
{
	register uint64_t extended asm("r12");
	uint64_t first, second;
	uint32_t middle;
	uint16_t small;

	DRAW(first);
	DRAW(second);
	DRAW(middle);
	DRAW(small);
	DRAW(extended);
	CHECK(first != second);
	dprintf(STDOUT_FILENO, "%lx %lx %x %x %lx\n", first, second, middle, small, extended);
}

int main(void)
{
	pid_t child;

	draw();
	child = fork();
	if (child)
		await_success(child);
	else
		draw();
	return 0;
}
