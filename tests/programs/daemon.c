// SPDX-License-Identifier: GPL-2.0-or-later
/* Leaves a grandchild in a session of its own, which speaks once both its elders have gone. */
#include "subject.h"

int main(void)
{
	int elders[2];
	char byte;

	CHECK(!pipe(elders));
	if (fork())
		return 0;
	CHECK(setsid() > 0);
	if (fork())
		return 0;
	CHECK(!close(elders[1]) && !read(elders[0], &byte, 1));
	pass_checkpoint();
	printf("daemon %lx, adopted by %d\n", random_word(), getppid());
	return 0;
}
