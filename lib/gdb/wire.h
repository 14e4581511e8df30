/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_GDB_WIRE_H
#define RRCTL_GDB_WIRE_H

/* The packets of gdb's remote protocol, on a stream socket. */

#include "util/buffer.h"

#define RRCTL_PACKET_MAX 0x20000

struct rrctl_wire {
	int fd;
	struct rrctl_error *error;
	bool skips_acks;
	bool is_closed; /* by the other side, or after a failure */
	bool has_failed;
	bool is_interrupted; /* until its user clears that */
	struct rrctl_buffer input;
	struct rrctl_buffer packet; /* the last received, followed by a NUL that is not counted */
	struct rrctl_buffer reply;
};

void rrctl_wire_deinit(struct rrctl_wire *wire);

/* Returns false once the wire is closed. */
bool rrctl_wire_receive(struct rrctl_wire *wire);
bool rrctl_wire_is_interrupted(struct rrctl_wire *wire);

/* These put a reply together. A failure closes the wire. */
void rrctl_wire_printf(struct rrctl_wire *wire, const char *format, ...) __printf(2, 3);
void rrctl_wire_hex(struct rrctl_wire *wire, const void *data, size_t size);
void rrctl_wire_binary(struct rrctl_wire *wire, const void *data, size_t size);
void rrctl_wire_send(struct rrctl_wire *wire);

/* Sends text for gdb's console, which is allowed while a command runs. */
void rrctl_wire_console(struct rrctl_wire *wire, const char *text, size_t size);

/* These read from @text and move it on; past @end too, which has to follow. */
bool rrctl_parse_number(const char **text, char end, uint64_t *number);
bool rrctl_parse_bytes(const char **text, void *data, size_t size);

#endif /* RRCTL_GDB_WIRE_H */
