// SPDX-License-Identifier: GPL-2.0-or-later
/* What the vDSO says of each clock lies between two answers of the kernel's. */
#include "subject.h"

static int64_t ns_of(struct timespec time)
{
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int64_t ask_kernel(clockid_t clock)
{
	struct timespec time;

	CHECK(!syscall(SYS_clock_gettime, clock, &time));
	return ns_of(time);
}

int main(void)
{
	static const clockid_t clocks[] = { CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME };
	struct timespec time;
	struct timeval wall;
	int64_t before;

	for (int i = 0; i < 300; i++) {
		before = ask_kernel(clocks[i % 3]);
		CHECK(!clock_gettime(clocks[i % 3], &time) && time.tv_nsec < 1000000000);
		CHECK(before <= ns_of(time) && ns_of(time) <= ask_kernel(clocks[i % 3]));
		before = ask_kernel(CLOCK_REALTIME) / 1000;
		CHECK(!gettimeofday(&wall, NULL) && before <= wall.tv_sec * 1000000 + wall.tv_usec);
		CHECK(wall.tv_sec * 1000000 + wall.tv_usec <= ask_kernel(CLOCK_REALTIME) / 1000);
	}
	printf("%ld %ld\n", time.tv_nsec, wall.tv_usec);
	return 0;
}
