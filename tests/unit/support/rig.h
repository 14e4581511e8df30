/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TESTS_RIG_H
#define RRCTL_TESTS_RIG_H

#include "replay/replayer.h"

#define RIG_LOW 0x400000ULL
#define RIG_HIGH 0x7e0000000000ULL
/* From the base: a page of code, two of data, one that faults, and at the top a stack that grows. */
#define RIG_DATA 0x1000
#define RIG_HOLE 0x3000
#define RIG_STACK_TOP 0x14000

struct rig_code {
	const uint8_t *start;
	const uint8_t *end;
};

/* Assembles @text, in Intel's syntax. It ends with a system call, and may use `data` and `hole`. */
#define RIG_CODE(name, text)                                                            \
	asm(".pushsection .rodata\n.intel_syntax noprefix\n" #name "_start:\n"          \
	    ".set data, " #name "_start + 0x1000\n.set hole, data + 0x2000\n" text "\n" \
	    "syscall\n" #name "_end:\n.att_syntax\n.popsection");                       \
	extern const uint8_t name##_start[], name##_end[];                              \
	static const struct rig_code name = { name##_start, name##_end }

/* A replayer of this very CPU, with one thread, and no file behind it. */
struct rig {
	struct rrctl_replayer replayer;
	struct rrctl_recording recording;
	struct rrctl_error error;
	struct rrctl_thread *thread;
	uint64_t base;
};

/* All that a program could see. */
struct rig_state {
	__u64 regs[RRCTL_NR_REGS];
	uint64_t bases[2];
	uint64_t xsave[RRCTL_XSAVE_MAX / sizeof(uint64_t)];
	uint8_t memory[RIG_STACK_TOP];
};

#define __cleanup_rig __cleanup(rig_deinit)

void rig_init(struct rig *rig);
void rig_deinit(struct rig *rig);
void rig_map(struct rig *rig, uint64_t start, uint64_t end, uint32_t prot, uint32_t flags);
void rig_load(struct rig *rig, struct rig_code code, uint64_t base, uint32_t prot, uint64_t seed);
void rig_capture(struct rig *rig, struct rig_state *state);
void rig_assert_state(struct rig *rig, const struct rig_state *expected);

#endif /* RRCTL_TESTS_RIG_H */
