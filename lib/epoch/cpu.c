// SPDX-License-Identifier: LGPL-2.1-or-later
/* cpu.c - answers questions about a CPU from its description. */
#include "epoch/cpu.h"

static const struct rrctl_cpuid *leaves_of(const struct rrctl_cpu *cpu, size_t *count)
{
	*count = (cpu->payload.size - sizeof(struct rrctl_cpu_head)) / sizeof(struct rrctl_cpuid);
	return cpu->payload.data + sizeof(struct rrctl_cpu_head);
}

void rrctl_cpu_deinit(struct rrctl_cpu *cpu)
{
	rrctl_buffer_deinit(&cpu->payload);
}

bool rrctl_cpu_is_valid(const struct rrctl_cpu *cpu)
{
	size_t size = cpu->payload.size;

	return size >= sizeof(struct rrctl_cpu_head) &&
	       !((size - sizeof(struct rrctl_cpu_head)) % sizeof(struct rrctl_cpuid));
}

static bool matches(uint32_t pattern, uint32_t value)
{
	return pattern == value || pattern == RRCTL_CPUID_ANY;
}

/* What CPU @number answered. The last entry that matches is the most specific one. */
struct rrctl_cpuid rrctl_cpu_cpuid(const struct rrctl_cpu *cpu, uint32_t number, uint32_t leaf,
				   uint32_t subleaf)
{
	size_t count;
	const struct rrctl_cpuid *leaves = leaves_of(cpu, &count);

	while (count--) {
		const struct rrctl_cpuid *entry = &leaves[count];

		if (matches(entry->cpu, number) && matches(entry->leaf, leaf) &&
		    matches(entry->subleaf, subleaf))
			return *entry;
	}
	return (struct rrctl_cpuid){};
}

bool rrctl_cpu_answers_vary(const struct rrctl_cpu *cpu)
{
	size_t count;
	const struct rrctl_cpuid *leaves = leaves_of(cpu, &count);

	return count && leaves[count - 1].cpu != RRCTL_CPUID_ANY;
}

bool rrctl_cpu_is_same_model(const struct rrctl_cpu *cpu, const struct rrctl_cpu *other)
{
	const struct rrctl_cpu_head *head = rrctl_cpu_head(cpu),
				    *other_head = rrctl_cpu_head(other);
	char name[RRCTL_CPU_NAME_SIZE], other_name[RRCTL_CPU_NAME_SIZE];

	rrctl_cpu_name(cpu, name);
	rrctl_cpu_name(other, other_name);
	return !strcmp(name, other_name) && head->xcr0 == other_head->xcr0 &&
	       head->always_in_use == other_head->always_in_use &&
	       head->mxcsr_mask == other_head->mxcsr_mask &&
	       rrctl_cpu_cpuid(cpu, RRCTL_CPUID_ANY, 1, 0).eax ==
		       rrctl_cpu_cpuid(other, RRCTL_CPUID_ANY, 1, 0).eax;
}

void rrctl_cpu_name(const struct rrctl_cpu *cpu, char name[RRCTL_CPU_NAME_SIZE])
{
	size_t length;

	for (uint32_t i = 0; i < 3; i++) {
		struct rrctl_cpuid part = rrctl_cpu_cpuid(cpu, RRCTL_CPUID_ANY, 0x80000002 + i, 0);
		uint32_t words[] = { part.eax, part.ebx, part.ecx, part.edx };

		memcpy(name + i * sizeof(words), words, sizeof(words));
	}
	length = strnlen(name, RRCTL_CPU_NAME_SIZE - 1);
	while (length && name[length - 1] == ' ')
		length--;
	name[length] = '\0';
}
