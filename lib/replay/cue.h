/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_CUE_H
#define RRCTL_REPLAY_CUE_H

/*
 * What the prompter reads, and where that lies. A script is a row of cues, one for each call, and
 * ends with a size of 0. A cue is followed by its checks, and those by its stores.
 */

#define RRCTL_SCRIPT_BYTES (512 << 10)
#define RRCTL_OUTBOX_BYTES (256 << 10)

/* From the prompter's first byte. The tracee can write only the last two. */
#define RRCTL_PROMPTER_ARMED 4096
#define RRCTL_PROMPTER_FLAGS (RRCTL_PROMPTER_ARMED + 8) /* those that are compared */
#define RRCTL_PROMPTER_SCRIPT (RRCTL_PROMPTER_ARMED + 64)
#define RRCTL_PROMPTER_BYTES (2 * 4096 + RRCTL_SCRIPT_BYTES)
#define RRCTL_PROMPTER_FRAME ((96 << 20) - (3 << 19) + 256)
#define RRCTL_PROMPTER_OUTBOX (RRCTL_PROMPTER_FRAME - 256 + 4096 + 16384)

#define RRCTL_CUE_SIZE 0
#define RRCTL_CUE_CHECKS 8
#define RRCTL_CUE_RESULT 16
#define RRCTL_CUE_REGS 24
#define RRCTL_CUE_BYTES 168

#define RRCTL_CUE_PART_ADDR 0
#define RRCTL_CUE_PART_SIZE 8
#define RRCTL_CUE_CHECK_HASH 16
#define RRCTL_CUE_CHECK_COPY 24
#define RRCTL_CUE_CHECK_BYTES 32
#define RRCTL_CUE_STORE_BYTES 16

#ifndef __ASSEMBLER__

#include <linux/rrctl_log.h>

#include "util/base.h"

#define RRCTL_CUE_NO_COPY UINT64_MAX

struct rrctl_cue {
	uint64_t size; /* with all that follows */
	uint64_t nr_checks;
	uint64_t result;
	__u64 regs[RRCTL_NR_REGS];
};

/* Bytes that the call sent. */
struct rrctl_cue_check {
	struct rrctl_sent sent;
	uint64_t copy; /* where in the outbox they are wanted */
};

/* Its bytes follow, padded to whole words. */
struct rrctl_cue_store {
	uint64_t addr;
	uint64_t size;
};

_Static_assert(sizeof(struct rrctl_cue) == RRCTL_CUE_BYTES, "cue");
_Static_assert(sizeof(struct rrctl_cue_check) == RRCTL_CUE_CHECK_BYTES, "check");
_Static_assert(sizeof(struct rrctl_cue_store) == RRCTL_CUE_STORE_BYTES, "store");

/* In prompter.S. */
extern const uint8_t rrctl_prompter[], rrctl_prompter_end[];

#endif /* __ASSEMBLER__ */

#endif /* RRCTL_REPLAY_CUE_H */
