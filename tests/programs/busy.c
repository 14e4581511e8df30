// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes out a counter as fast as it can, until a child kills it. */
#include "subject.h"

int main(void)
{
	int sink = open("/dev/null", O_WRONLY);
	pid_t parent = getpid();

	if (!fork()) {
		usleep(10000 + random_word() % 20000);
		_exit(kill(parent, SIGKILL));
	}
	for (uint64_t counter = 0;; counter++)
		CHECK(write(sink, &counter, sizeof(counter)) == sizeof(counter));
}
