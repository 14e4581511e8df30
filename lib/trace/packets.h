/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TRACE_PACKETS_H
#define RRCTL_TRACE_PACKETS_H

#include <intel-pt.h>

#include "epoch/cpu.h"

#define RRCTL_GAP_LOST "the recorder lost a part"
#define RRCTL_GAP_OVERFLOW "the CPU's buffer overflowed"
#define RRCTL_GAP_DAMAGE "it is damaged"
#define RRCTL_GAP_NO_PSB "it begins without a PSB"

/* Appends a stream's next piece to @bytes. Returns 1, 0 at the end, or -1. */
typedef int rrctl_piece_reader(void *context, struct rrctl_buffer *bytes, enum rrctl_trace *how,
			       struct rrctl_error *error);

/* A packet of Intel PT, or a gap between two. */
struct rrctl_packet {
	struct pt_packet raw;
	uint64_t addr;	 /* uncompressed; 0 if it has none */
	uint64_t offset; /* in the stream, with its lead-in */
	bool is_lead_in;
	const char *gap; /* its cause, or NULL; with one, only the offset is set besides */
	bool is_damage;	 /* so the packets since the last PSB may have been damage too */
};

/* Reads a stream that comes in pieces, and finds its way again after a gap. */
struct rrctl_packets {
	struct pt_config config;
	rrctl_piece_reader *read;
	void *context;
	struct rrctl_error *error;
	struct pt_packet_decoder *decoder; /* of @bytes, unless a PSB has to be found first */
	struct rrctl_buffer bytes;
	size_t position;
	uint64_t base; /* the offset of @bytes */
	uint64_t last_addr;
	bool is_lead_in;
	bool has_begun; /* with what follows the lead-in */
	bool in_gap;	/* that has been told of */
	bool has_ended;
};

void rrctl_pt_configure(struct pt_config *config, const struct rrctl_cpu *cpu);

void rrctl_packets_init(struct rrctl_packets *packets, const struct pt_config *config,
			rrctl_piece_reader *read, void *context, struct rrctl_error *error);
void rrctl_packets_deinit(struct rrctl_packets *packets);

/* Returns 1, 0 at the end, or -1. */
int rrctl_packets_next(struct rrctl_packets *packets, struct rrctl_packet *packet);

#endif /* RRCTL_TRACE_PACKETS_H */
