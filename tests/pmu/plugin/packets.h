/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef TEST_PMU_PACKETS_H
#define TEST_PMU_PACKETS_H

#include <intel-pt.h>

#include "../kernel/board.h"
#include "util/base.h"

/* One CPU's generator of Intel PT packets. It holds nothing back while the CPU is in the kernel. */
struct tracer {
	struct board_cpu *registers;
	uint8_t *memory; /* the guest's */
	struct pt_encoder *encoder;
	uint8_t encoded[32];
	struct pt_packet_tnt outcomes;
	uint64_t last_ip; /* 0 if the next has to be whole */
	uint64_t blocks;
	unsigned int blocks_to_lose;
};

bool tracer_init(struct tracer *tracer, struct board_cpu *registers, uint8_t *memory);
void tracer_enter_user(struct tracer *tracer, uint64_t ip);
void tracer_leave_user(struct tracer *tracer, uint64_t interrupted_ip);
void tracer_note_outcome(struct tracer *tracer, bool is_taken);
void tracer_note_target(struct tracer *tracer, uint64_t ip);
void tracer_note_block(struct tracer *tracer, uint64_t ip, uint64_t overflow_period);

#endif /* TEST_PMU_PACKETS_H */
