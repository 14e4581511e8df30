/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_EPOCH_CPU_H
#define RRCTL_EPOCH_CPU_H

#include "epoch/format.h"
#include "util/buffer.h"

#define RRCTL_CPU_NAME_SIZE 49

/* What CPUID and XSAVE do on a machine. The buffer is a CPU chunk's payload. */
struct rrctl_cpu {
	struct rrctl_buffer payload;
};

static inline const struct rrctl_cpu_head *rrctl_cpu_head(const struct rrctl_cpu *cpu)
{
	return cpu->payload.data;
}

int rrctl_cpu_probe(struct rrctl_cpu *cpu, bool each_cpu, struct rrctl_error *error);
void rrctl_cpu_deinit(struct rrctl_cpu *cpu);

bool rrctl_cpu_is_valid(const struct rrctl_cpu *cpu);
struct rrctl_cpuid rrctl_cpu_cpuid(const struct rrctl_cpu *cpu, uint32_t number, uint32_t leaf,
				   uint32_t subleaf);
bool rrctl_cpu_answers_vary(const struct rrctl_cpu *cpu);
bool rrctl_cpu_is_same_model(const struct rrctl_cpu *cpu, const struct rrctl_cpu *other);
void rrctl_cpu_name(const struct rrctl_cpu *cpu, char name[RRCTL_CPU_NAME_SIZE]);

#endif /* RRCTL_EPOCH_CPU_H */
