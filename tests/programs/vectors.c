// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeps every AVX register live across signals and switches, and saves them by XSAVE itself. */
#include <cpuid.h>

#include "subject.h"

#define WORDS (16 * 4)
#define EACH(code) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" code "\n.endr\n"
#define LOAD EACH("vmovdqu \\n * 32(%[in]), %%ymm\\n")
#define STORE EACH("vmovdqu %%ymm\\n, \\n * 32(%[out])")
#define VECTORS                                                                                  \
	"xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
		"xmm11", "xmm12", "xmm13", "xmm14", "xmm15"
/* x87, SSE and AVX */
#define COMPONENTS 7

static volatile int ticks_left = 8;

static void on_alarm(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	asm volatile("vzeroall" : : : VECTORS);
	if (--ticks_left)
		set_alarm(5000, 0);
}

static void *hold(void *unused)
{
	uint64_t in[WORDS], out[WORDS] = {};

	CHECK(getrandom(in, sizeof(in), 0) == sizeof(in));
	asm volatile(LOAD "1: cmpl $0, %[left]; jg 1b\n" STORE
		     :
		     : [in] "r"(in), [out] "r"(out), [left] "m"(ticks_left)
		     : VECTORS, "cc", "memory");
	CHECK(!memcmp(in, out, sizeof(in)));
	return unused;
}

static void save_and_restore(void)
{
	unsigned int eax, size, ecx, edx;
	uint64_t in[WORDS], out[WORDS] = {};
	volatile double denormal = 1e-310;
	char *area;

	__cpuid_count(0xd, 0, eax, size, ecx, edx);
	area = map_pages(size / PAGE + 1);
	/* CPUs disagree on whether this sets a flag, which the area then holds. */
	CHECK(denormal + denormal > 0);
	CHECK(getrandom(in, sizeof(in), 0) == sizeof(in));
	asm volatile(LOAD "mov $-1, %%eax; mov $-1, %%edx; xsave (%[area]); vzeroall\n"
			  "mov %[components], %%eax; xor %%edx, %%edx; xrstor (%[area])\n" STORE
		     :
		     : [in] "r"(in), [out] "r"(out), [area] "r"(area), [components] "i"(COMPONENTS)
		     : VECTORS, "rax", "rdx", "cc", "memory");
	CHECK(!memcmp(in, out, sizeof(in)));
	printf("%u bytes of state, ending in %lx\n", size, out[WORDS - 1]);
}

int main(void)
{
	pthread_t other;

	if (!__builtin_cpu_supports("avx"))
		return EXIT_SKIP;
	other = start_thread(hold, NULL);
	handle(SIGALRM, on_alarm, SA_RESTART);
	set_alarm(5000, 0);
	hold(NULL);
	CHECK(!pthread_join(other, NULL));
	save_and_restore();
	return 0;
}
