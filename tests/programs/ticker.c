// SPDX-License-Identifier: GPL-2.0-or-later
/* Two threads read clocks and trade bytes until stdin ends; then it says that all went well. */
#include <poll.h>
#include <sys/prctl.h>
#include <x86intrin.h>

#include "subject.h"

static int requests[2], replies[2];

static void *echo(void *unused)
{
	uint64_t word;

	while (read(requests[0], &word, sizeof(word)) == sizeof(word))
		CHECK(write(replies[1], &word, sizeof(word)) == sizeof(word));
	return unused;
}

int main(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	struct timespec now;
	pthread_t other;
	int mode;

	setvbuf(stdout, NULL, _IOLBF, 0);
	CHECK(!pipe(requests) && !pipe(replies));
	other = start_thread(echo, NULL);
	for (int tick = 1; !poll(&input, 1, 5); tick++) {
		uint64_t sent = __rdtsc(), received;

		CHECK(write(requests[1], &sent, sizeof(sent)) == sizeof(sent));
		CHECK(read(replies[0], &received, sizeof(sent)) == sizeof(sent) &&
		      received == sent);
		CHECK(!clock_gettime(CLOCK_MONOTONIC, &now));
		printf("tick %d at %ld\n", tick, now.tv_nsec);
	}
	CHECK(!close(requests[1]) && !pthread_join(other, NULL));
	CHECK(!prctl(PR_GET_TSC, &mode) && mode == PR_TSC_ENABLE);
	puts("unharmed");
	return 0;
}
