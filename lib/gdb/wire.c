// SPDX-License-Identifier: GPL-2.0-or-later
#include "gdb/wire.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>

#define INTERRUPT '\3'
#define CHECKSUM_DIGITS 2
#define CONSOLE_BYTES_MAX 1024

void rrctl_wire_deinit(struct rrctl_wire *wire)
{
	rrctl_buffer_deinit(&wire->input);
	rrctl_buffer_deinit(&wire->packet);
	rrctl_buffer_deinit(&wire->reply);
}

static void check(struct rrctl_wire *wire, int failed)
{
	wire->has_failed |= !!failed;
	wire->is_closed |= !!failed;
}

static void take_input(struct rrctl_wire *wire, int flags)
{
	char bytes[4096];
	ssize_t size = recv(wire->fd, bytes, sizeof(bytes), flags);

	/* No packet that is served has that byte. */
	wire->is_interrupted |= size > 0 && memchr(bytes, INTERRUPT, size);
	if (size > 0 && wire->input.size > 2 * RRCTL_PACKET_MAX)
		check(wire,
		      rrctl_fail(wire->error, "the debugger has sent a packet that is too long"));
	else if (size > 0)
		check(wire, rrctl_buffer_append(&wire->input, bytes, size, wire->error));
	else if (!size || (errno != EINTR && errno != EAGAIN))
		wire->is_closed = true;
}

static void put(struct rrctl_wire *wire, const char *bytes, size_t size)
{
	while (size && !wire->is_closed) {
		ssize_t sent = send(wire->fd, bytes, size, MSG_NOSIGNAL);

		wire->is_closed = sent < 0 && errno != EINTR;
		bytes += sent > 0 ? sent : 0;
		size -= sent > 0 ? sent : 0;
	}
}

static uint8_t checksum(const char *bytes, size_t size)
{
	uint8_t sum = 0;

	while (size--)
		sum += *bytes++;
	return sum;
}

/* Takes the first packet out of the input, with what comes before. Returns whether it was sound. */
static bool take_packet(struct rrctl_wire *wire, const char *start, const char *end)
{
	const char *digits = end + 1;
	uint8_t sum;
	bool is_sound = rrctl_parse_bytes(&digits, &sum, 1) && sum == checksum(start, end - start);

	wire->packet.size = 0;
	check(wire, rrctl_buffer_append(&wire->packet, start, end + 1 - start, wire->error));
	if (!wire->is_closed)
		((char *)wire->packet.data)[--wire->packet.size] = '\0';
	rrctl_buffer_remove(&wire->input, 0, end + 1 + CHECKSUM_DIGITS - (char *)wire->input.data);
	if (!wire->skips_acks)
		put(wire, is_sound ? "+" : "-", 1);
	return is_sound;
}

bool rrctl_wire_receive(struct rrctl_wire *wire)
{
	while (!wire->is_closed) {
		const char *data = wire->input.data, *start = NULL, *end = NULL;
		size_t size = wire->input.size;

		if (size)
			start = memchr(data, '$', size);
		if (start)
			end = memchr(start, '#', data + size - start);
		else
			wire->input.size = 0;
		if (!end || data + size - end <= CHECKSUM_DIGITS)
			take_input(wire, 0);
		else if (take_packet(wire, start + 1, end))
			break;
	}
	return !wire->is_closed;
}

/* While a command runs, gdb sends nothing else. */
bool rrctl_wire_is_interrupted(struct rrctl_wire *wire)
{
	take_input(wire, MSG_DONTWAIT);
	return wire->is_closed || wire->is_interrupted;
}

static void append(struct rrctl_wire *wire, const void *data, size_t size)
{
	check(wire, rrctl_buffer_append(&wire->reply, data, size, wire->error));
}

void rrctl_wire_printf(struct rrctl_wire *wire, const char *format, ...)
{
	char *text __cleanup_free = NULL;
	va_list arguments;
	int size;

	va_start(arguments, format);
	size = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (size >= 0) {
		append(wire, text, size);
		return;
	}
	text = NULL;
	check(wire, rrctl_fail_memory(wire->error));
}

void rrctl_wire_hex(struct rrctl_wire *wire, const void *data, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	const uint8_t *bytes = data;

	for (size_t i = 0; i < size; i++)
		append(wire, (char[]){ digits[bytes[i] >> 4], digits[bytes[i] & 15] }, 2);
}

void rrctl_wire_binary(struct rrctl_wire *wire, const void *data, size_t size)
{
	const char *bytes = data;

	for (size_t i = 0; i < size; i++) {
		if (bytes[i] && strchr("$#}*", bytes[i]))
			append(wire, (char[]){ '}', bytes[i] ^ 0x20 }, 2);
		else
			append(wire, &bytes[i], 1);
	}
}

void rrctl_wire_send(struct rrctl_wire *wire)
{
	rrctl_wire_printf(wire, "#%02x", checksum(wire->reply.data, wire->reply.size));
	check(wire, rrctl_buffer_insert(&wire->reply, 0, "$", 1, wire->error));
	put(wire, wire->reply.data, wire->reply.size);
	wire->reply.size = 0;
}

void rrctl_wire_console(struct rrctl_wire *wire, const char *text, size_t size)
{
	for (size_t done = 0; done < size; done += CONSOLE_BYTES_MAX) {
		rrctl_wire_printf(wire, "O");
		rrctl_wire_hex(wire, text + done, min_u64(size - done, CONSOLE_BYTES_MAX));
		rrctl_wire_send(wire);
	}
}

static int digit_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	digit |= 0x20;
	return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

bool rrctl_parse_number(const char **text, char end, uint64_t *number)
{
	const char *next = *text;
	uint64_t value = 0;

	for (; digit_value(*next) >= 0 && !(value >> 60); next++)
		value = value << 4 | digit_value(*next);
	if (next == *text || *next != end)
		return false;
	*text = next + !!end;
	*number = value;
	return true;
}

bool rrctl_parse_bytes(const char **text, void *data, size_t size)
{
	for (uint8_t *byte = data; size--; *text += 2) {
		if (digit_value((*text)[0]) < 0 || digit_value((*text)[1]) < 0)
			return false;
		*byte++ = (unsigned int)digit_value((*text)[0]) << 4 | digit_value((*text)[1]);
	}
	return true;
}
