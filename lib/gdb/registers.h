/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_GDB_REGISTERS_H
#define RRCTL_GDB_REGISTERS_H

#include <stdio.h>

#include "replay/scene.h"

#define RRCTL_REGISTERS_MAX 160
#define RRCTL_REGISTER_BYTES_MAX 32

/* One as gdb numbers them. It splits a vector register into the parts that XSAVE has. */
struct rrctl_register {
	const struct rrctl_register_bank *bank;
	unsigned int index; /* in that */
	unsigned int size;
};

/* Those of the recorded CPU. */
struct rrctl_registers {
	const struct rrctl_xsave_layout *layout;
	size_t count;
	struct rrctl_register list[RRCTL_REGISTERS_MAX];
};

void rrctl_registers_init(struct rrctl_registers *registers,
			  const struct rrctl_xsave_layout *layout);
void rrctl_registers_describe(const struct rrctl_registers *registers, FILE *xml);
void rrctl_registers_get(const struct rrctl_registers *registers, size_t number,
			 const struct rrctl_thread *thread, void *value);
void rrctl_registers_set(const struct rrctl_registers *registers, size_t number,
			 struct rrctl_thread *thread, const void *value);

#endif /* RRCTL_GDB_REGISTERS_H */
