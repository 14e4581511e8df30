// SPDX-License-Identifier: GPL-2.0-or-later
/* Asks the CPU and the vDSO what only they know, on one CPU after another. */
#include <cpuid.h>
#include <sys/prctl.h>
#include <x86intrin.h>

#include "subject.h"

static unsigned int apic_id(void)
{
	unsigned int eax, ebx, ecx, edx;

	__cpuid(1, eax, ebx, ecx, edx);
	return ebx >> 24;
}

static void keep_moving(pid_t pid)
{
	for (int cpu = 0;; cpu = !cpu) {
		usleep(2000);
		move_to_cpu(pid, cpu);
	}
}

/* Many moves fall between CPUIDs with no system call between them, and no loop around them. */
static void be_moved_in_mid_run(void)
{
	pid_t parent = getpid(), child;
	uint32_t ids = 0;

	signal(SIGTERM, _exit);
	child = fork();
	if (!child)
		keep_moving(parent);
#pragma GCC unroll 32
	for (int i = 0; i < 32; i++) {
		asm volatile("mov $3000000, %%eax; 1: dec %%eax; jnz 1b" : : : "rax", "cc");
		ids = ids << 1 | apic_id();
	}
	printf("the CPUs were %08x\n", ids);
	CHECK(!kill(child, SIGTERM) && waitpid(child, NULL, 0) == child);
}

int main(void)
{
	struct timespec now, resolution;
	struct timeval wall;
	unsigned int aux;
	int mode;

	CHECK(!prctl(PR_GET_TSC, &mode) && mode == PR_TSC_ENABLE);
	for (int i = 0; i < 6; i++) {
		unsigned long long first = __rdtsc(), second;
		unsigned int cpu;

		move_to_cpu(0, i % 2);
		second = __rdtscp(&aux);
		CHECK(second > first && sched_getcpu() == i % 2 && (aux & 0xfff) == i % 2U);
		CHECK(!getcpu(&cpu, NULL) && cpu == i % 2U);
		printf("APIC %u at %llu\n", apic_id(), second);
	}
	CHECK(!clock_gettime(CLOCK_MONOTONIC, &now) && !clock_getres(CLOCK_REALTIME, &resolution));
	CHECK(!gettimeofday(&wall, NULL) && time(NULL) >= wall.tv_sec - 1);
	printf("%ld %ld %ld\n", now.tv_nsec, resolution.tv_nsec, wall.tv_usec);
	be_moved_in_mid_run();
	return 0;
}
