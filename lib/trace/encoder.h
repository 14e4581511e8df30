/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TRACE_ENCODER_H
#define RRCTL_TRACE_ENCODER_H

#include <intel-pt.h>

#include "trace/trace.h"

#define RRCTL_ENCODER_BYTES (32 * 1024)

/* Gets whole packets. Returns 0, or -1. */
typedef int rrctl_packet_writer(void *context, const void *data, size_t size);

/* Writes the Intel PT that a CPU would have: of user mode, and without compressing returns. */
struct rrctl_encoder {
	rrctl_packet_writer *write;
	void *context;
	struct rrctl_error *error;
	struct pt_encoder *encoder;
	bool has_times;
	bool failed;
	size_t size;
	size_t unsynced; /* bytes since the last PSB */
	uint64_t ns;
	uint64_t last_addr;
	struct pt_packet_tnt bits; /* that have yet to be written */
	uint8_t bytes[RRCTL_ENCODER_BYTES];
};

/* With @has_times, each stretch of code begins with a TSC packet, which counts nanoseconds. */
int rrctl_encoder_init(struct rrctl_encoder *encoder, rrctl_packet_writer *write, void *context,
		       bool has_times, struct rrctl_error *error);
void rrctl_encoder_deinit(struct rrctl_encoder *encoder);
struct rrctl_sink rrctl_encoder_sink(struct rrctl_encoder *encoder);

/* As in a sink, whose context is the encoder. */
int rrctl_encoder_resume(void *context, const struct rrctl_track *track, uint64_t addr);
int rrctl_encoder_branch(void *context, const struct rrctl_branch *branch, bool is_last);
int rrctl_encoder_suspend(void *context, uint64_t addr, bool by_instruction);

/* Between stretches. With @restarts, what follows can be decoded without what came before. */
int rrctl_encoder_flush(struct rrctl_encoder *encoder, bool restarts);

#endif /* RRCTL_TRACE_ENCODER_H */
