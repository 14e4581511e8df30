// SPDX-License-Identifier: GPL-2.0-or-later
/* shared read: reads what a child writes to shared memory. shared vast: maps a sparse terabyte. */
#include "subject.h"

#define TERABYTE (1L << 40)

int main(int argc, char **argv)
{
	int fd = open("shared", O_RDWR | O_CREAT, 0600);
	volatile char *view;

	CHECK(argc == 2);
	if (!strcmp(argv[1], "vast")) {
		CHECK(!ftruncate(fd, TERABYTE));
		view = mmap(NULL, TERABYTE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		CHECK(view != MAP_FAILED && !view[TERABYTE / 2]);
		return 0;
	}

	CHECK(!ftruncate(fd, PAGE));
	view = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open("shared", O_RDONLY), 0);
	if (!fork())
		_exit(write(fd, "x", 1) != 1);
	CHECK(wait(NULL) > 0 && view[0] == 'x');
	return 0;
}
