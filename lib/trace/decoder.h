/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TRACE_DECODER_H
#define RRCTL_TRACE_DECODER_H

#include "replay/journal.h"
#include "trace/code.h"
#include "trace/packets.h"

/*
 * Turns one thread's Intel PT into branches, without replay. They lack the stack pointer, and their
 * count begins at 0. Where the thread goes on elsewhere after the kernel or a gap, and where it
 * begins, there is an indirect jump of length 0.
 */
struct rrctl_decoding {
	struct pt_config config;
	struct rrctl_code *code;
	rrctl_piece_reader *read;
	void *source;
	rrctl_listener *branches;
	int (*gap)(void *context, const struct rrctl_packet *gap); /* returns 0, or -1 */
	void *context;
};

int rrctl_decode_stream(const struct rrctl_decoding *decoding, struct rrctl_error *error);

/* In blocks.c. Decodes a part without gaps in it, at @offset of the stream. */
struct rrctl_walker;
struct rrctl_walker *rrctl_walker_create(const struct rrctl_decoding *decoding,
					 struct rrctl_error *error);
int rrctl_walker_run(struct rrctl_walker *walker, uint8_t *bytes, size_t size, uint64_t offset);
int rrctl_walker_lose_way(struct rrctl_walker *walker, uint64_t offset, const char *cause);

#endif /* RRCTL_TRACE_DECODER_H */
