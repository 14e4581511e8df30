// SPDX-License-Identifier: GPL-2.0-or-later
/* Has no dynamic linker, and so sets up its own TLS and finds the vDSO by itself. */
#include "subject.h"

static __thread uint64_t own;

static void *draw(void *unused)
{
	own = random_word();
	printf("thread %lx\n", own);
	return unused;
}

int main(void)
{
	struct timespec now;

	CHECK(!pthread_join(start_thread(draw, NULL), NULL) && !own);
	CHECK(!clock_gettime(CLOCK_REALTIME, &now));
	printf("%ld on CPU %d\n", now.tv_nsec, sched_getcpu());
	return 0;
}
