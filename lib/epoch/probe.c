// SPDX-License-Identifier: LGPL-2.1-or-later
/* probe.c - describes this machine's CPUs. */
#include <asm/prctl.h>
#include <cpuid.h>
#include <float.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>

#include "epoch/cpu.h"

#define LEAVES_MAX 0x100
#define SUBLEAVES_MAX 64
#define CPUS_MAX 8192
#define ABSENT_LEAF 0x3fffffff
/* x87 to AVX-512: what may be reset for a moment without harm. */
#define PROBED_COMPONENTS 0xff
#define X87_PADDING 15 /* the last byte of the first register's room */

struct xsave_area {
	uint8_t x87_control[24];
	uint32_t mxcsr;
	uint32_t mxcsr_mask;
	uint8_t registers[480];
	uint64_t in_use;
	uint8_t rest[3576];
} __attribute__((__aligned__(64)));

static bool flags_denormals(void)
{
	uint32_t saved, seen = RRCTL_MXCSR_INITIAL;
	double denormal = DBL_TRUE_MIN;

	asm volatile("stmxcsr %0; ldmxcsr %1; addsd %2, %2; stmxcsr %1; ldmxcsr %0"
		     : "=m"(saved), "+m"(seen), "+x"(denormal));
	return seen & RRCTL_MXCSR_DENORMAL;
}

static void probe_xsave(struct rrctl_cpu_head *head)
{
	struct xsave_area saved = {}, initial = { .mxcsr = RRCTL_MXCSR_INITIAL }, seen = {};
	uint32_t low, high;

	asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
	head->xcr0 = (uint64_t)high << 32 | low;
	asm volatile("xsave64 %0; xrstor64 %2; xsave64 %1; xrstor64 %0"
		     : "+m"(saved), "+m"(seen)
		     : "m"(initial), "a"(low & PROBED_COMPONENTS), "d"(0));
	head->always_in_use = seen.in_use;
	head->mxcsr_mask = seen.mxcsr_mask;

	seen.registers[X87_PADDING] = 1;
	asm volatile("fxsave64 %0" : "+m"(seen));
	if (seen.registers[X87_PADDING])
		head->flags |= RRCTL_CPU_SPARSE_FXSAVE;
	if (!flags_denormals())
		head->flags |= RRCTL_CPU_NO_DENORMAL_FLAG;
}

static struct rrctl_cpuid ask(uint32_t leaf, uint32_t subleaf)
{
	struct rrctl_cpuid entry = { .cpu = RRCTL_CPUID_ANY, .leaf = leaf, .subleaf = subleaf };

	__cpuid_count(leaf == RRCTL_CPUID_ANY ? ABSENT_LEAF : leaf,
		      subleaf == RRCTL_CPUID_ANY ? SUBLEAVES_MAX - 1 : subleaf, entry.eax,
		      entry.ebx, entry.ecx, entry.edx);
	return entry;
}

static bool same_answer(const struct rrctl_cpuid *a, const struct rrctl_cpuid *b)
{
	return a->eax == b->eax && a->ebx == b->ebx && a->ecx == b->ecx && a->edx == b->edx;
}

/* Each question leaves a virtual machine, so only these leaves are asked for every subleaf. */
static uint32_t subleaf_count(uint32_t leaf)
{
	switch (leaf) {
	case 0xd:
		return SUBLEAVES_MAX - 1;
	case 0x4:
	case 0x7:
	case 0xb:
	case 0xf ... 0x14:
	case 0x17 ... 0x18:
	case 0x1b ... 0x24:
	case 0x8000001d:
	case 0x80000020:
	case 0x80000026:
		return 10;
	default:
		return 0;
	}
}

static int add_leaf(struct rrctl_cpu *cpu, uint32_t leaf, struct rrctl_error *error)
{
	struct rrctl_cpuid usual = ask(leaf, RRCTL_CPUID_ANY);

	if (rrctl_buffer_append(&cpu->payload, &usual, sizeof(usual), error))
		return -1;
	for (uint32_t subleaf = 0; subleaf < subleaf_count(leaf); subleaf++) {
		struct rrctl_cpuid entry = ask(leaf, subleaf);

		if (!same_answer(&entry, &usual) &&
		    rrctl_buffer_append(&cpu->payload, &entry, sizeof(entry), error))
			return -1;
	}
	return 0;
}

static int add_leaves(struct rrctl_cpu *cpu, struct rrctl_error *error)
{
	static const uint32_t ranges[] = { 0, 0x40000000, 0x80000000 };

	if (add_leaf(cpu, RRCTL_CPUID_ANY, error))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		uint32_t last = ask(ranges[i], 0).eax - ranges[i];

		for (uint32_t leaf = 0; leaf <= (last < LEAVES_MAX ? last : 0); leaf++) {
			if (add_leaf(cpu, ranges[i] + leaf, error))
				return -1;
		}
	}
	return 0;
}

/* Adds what the current CPU answers differently from the first @count entries. */
static int add_differences(struct rrctl_cpu *cpu, size_t count, uint32_t number,
			   struct rrctl_error *error)
{
	bool leaf_differs = false;

	for (size_t i = 0; i < count; i++) {
		const struct rrctl_cpuid *leaves =
			cpu->payload.data + sizeof(struct rrctl_cpu_head);
		struct rrctl_cpuid entry = ask(leaves[i].leaf, leaves[i].subleaf);
		bool differs = !same_answer(&entry, &leaves[i]);

		/* An entry for any subleaf would hide the common ones for particular subleaves. */
		if (entry.subleaf == RRCTL_CPUID_ANY)
			leaf_differs = differs;
		entry.cpu = number;
		if (entry.leaf != RRCTL_CPUID_ANY && (differs || leaf_differs) &&
		    rrctl_buffer_append(&cpu->payload, &entry, sizeof(entry), error))
			return -1;
	}
	return 0;
}

struct tour {
	struct rrctl_cpu *cpu;
	struct rrctl_error *error;
	int result;
};

static bool move_to(uint32_t number)
{
	cpu_set_t set[CPUS_MAX / CPU_SETSIZE];

	CPU_ZERO_S(sizeof(set), set);
	CPU_SET_S(number, sizeof(set), set);
	return !sched_setaffinity(0, sizeof(set), set);
}

/* In a thread of its own, whose affinity nobody inherits. */
static void *visit_each_cpu(void *argument)
{
	uint32_t cpus = min_u64(sysconf(_SC_NPROCESSORS_CONF), CPUS_MAX);
	struct tour *tour = argument;
	size_t count;

	move_to(sched_getcpu());
	tour->result = add_leaves(tour->cpu, tour->error);
	count = (tour->cpu->payload.size - sizeof(struct rrctl_cpu_head)) /
		sizeof(struct rrctl_cpuid);
	for (uint32_t number = 0; number < cpus && !tour->result; number++) {
		if (move_to(number))
			tour->result = add_differences(tour->cpu, count, number, tour->error);
	}
	return NULL;
}

/* With @each_cpu, and unless the module can trap CPUID, notes where the CPUs' answers differ. */
int rrctl_cpu_probe(struct rrctl_cpu *cpu, bool each_cpu, struct rrctl_error *error)
{
	struct tour tour = { cpu, error, 0 };
	struct rrctl_cpu_head head = {};
	pthread_t thread;
	int err;

	if (!(ask(1, 0).ecx & bit_OSXSAVE))
		return rrctl_fail_as(error, RRCTL_UNSUPPORTED, "this CPU lacks XSAVE");
	probe_xsave(&head);
	/* Allowing CPUID changes nothing, but fails where it could not be forbidden. */
	if (!syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1))
		head.flags |= RRCTL_CPU_TRAPS_CPUID;
	if (rrctl_buffer_append(&cpu->payload, &head, sizeof(head), error))
		return -1;
	if (!each_cpu || (head.flags & RRCTL_CPU_TRAPS_CPUID))
		return add_leaves(cpu, error);

	err = pthread_create(&thread, NULL, visit_each_cpu, &tour);
	if (err)
		return rrctl_fail(error, "cannot start a thread: %s", strerror(err));
	pthread_join(thread, NULL);
	return tour.result;
}
