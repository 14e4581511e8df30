// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints a constant that looks like a trapped RDRAND. Given a program, maps that as code and runs it. */
#include "subject.h"

static const uint8_t mark[] = { 0xf4, 0xc7, 'M', 'A', 'R', 'K' };

int main(int argc, char **argv)
{
	if (argc > 1) {
		int fd = open(argv[1], O_RDONLY);

		CHECK(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED);
		CHECK(!execv(argv[1], argv + 1));
	}
	printf("%d %x\n", geteuid(), *(const volatile uint8_t *)mark);
	return 0;
}
