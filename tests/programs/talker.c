// SPDX-License-Identifier: GPL-2.0-or-later
/* Several threads print for as long as they can, while the first one crashes. */
#include <sys/resource.h>

#include "subject.h"

#define TALKERS 4

static void *talk(void *unused)
{
	while (write(STDOUT_FILENO, "still here\n", 11) == 11)
		;
	return unused;
}

int main(void)
{
	CHECK(!setrlimit(RLIMIT_CORE, &(struct rlimit){}));
	for (int i = 0; i < TALKERS; i++)
		start_thread(talk, NULL);
	usleep(10000);
	abort();
}
