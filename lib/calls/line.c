// SPDX-License-Identifier: GPL-2.0-or-later
/* line.c - the smallest parts of strace's notation. */
#include "calls/line.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* Lists of lists of strings could otherwise multiply a small record into gigabytes. */
#define LINE_BYTES_MAX (64U << 20)
#define FIRST_REALTIME_SIGNAL 32

void rrctl_put_bytes(struct rrctl_line *line, const void *data, size_t size)
{
	if (!line->failed && size && line->text.size < LINE_BYTES_MAX)
		line->failed = rrctl_buffer_append(&line->text, data, size, line->error);
}

/* For numbers and our own words, of which none is long. */
void rrctl_put(struct rrctl_line *line, const char *format, ...)
{
	va_list arguments;
	char text[256];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	rrctl_put_bytes(line, text, strlen(text));
}

void rrctl_put_pointer(struct rrctl_line *line, uint64_t addr)
{
	if (addr)
		rrctl_put(line, "%#" PRIx64, addr);
	else
		rrctl_put(line, "NULL");
}

/* As C would. The characters in @also are given in octal too. */
void rrctl_put_escaped(struct rrctl_line *line, const void *data, size_t size, const char *also)
{
	static const char specials[] = "\"\\\t\n\v\f\r", letters[] = "\"\\tnvfr";
	const unsigned char *bytes = data;

	if (line->is_raw) {
		rrctl_put_bytes(line, data, size);
		return;
	}
	for (size_t i = 0; i < size; i++) {
		const char *special = bytes[i] ? strchr(specials, bytes[i]) : NULL;
		bool digit_follows = i + 1 < size && bytes[i + 1] >= '0' && bytes[i + 1] <= '7';
		char text[] = { '\\', '0' + (bytes[i] >> 6), '0' + (bytes[i] >> 3 & 7),
				'0' + (bytes[i] & 7) };
		size_t skipped = digit_follows ? 0 : (bytes[i] < 64) + (bytes[i] < 8);

		if (special) {
			text[1] = letters[special - specials];
			rrctl_put_bytes(line, text, 2);
		} else if (bytes[i] >= ' ' && bytes[i] <= '~' && !strchr(also, bytes[i])) {
			rrctl_put_bytes(line, &bytes[i], 1);
		} else {
			text[skipped] = '\\';
			rrctl_put_bytes(line, text + skipped, sizeof(text) - skipped);
		}
	}
}

void rrctl_put_string(struct rrctl_line *line, const void *data, size_t size, bool is_cut)
{
	rrctl_put_bytes(line, "\"", 1);
	rrctl_put_escaped(line, data, size, "");
	rrctl_put_bytes(line, "\"...", is_cut ? 4 : 1);
}

void rrctl_put_hex_string(struct rrctl_line *line, const void *data, size_t size, bool is_cut)
{
	rrctl_put_bytes(line, "\"", 1);
	for (size_t i = 0; i < size; i++)
		rrctl_put(line, "\\x%02x", ((const unsigned char *)data)[i]);
	rrctl_put_bytes(line, "\"...", is_cut ? 4 : 1);
}

/* Each bit is named once, by the first entry that fits. What has no name follows in hex. */
void rrctl_put_named(struct rrctl_line *line, const struct rrctl_constant *set, uint64_t value)
{
	const char *separator = "";
	uint64_t named = 0;

	for (; set->name; set++) {
		uint64_t mask = set->mask ?: set->value;

		if ((value & mask) != set->value || (named & mask))
			continue;
		rrctl_put(line, "%s%s", separator, set->name);
		separator = "|";
		named |= mask;
	}
	if ((value & ~named) || !*separator)
		rrctl_put(line, "%s%#" PRIx64, separator, value & ~named);
}

/* Unlike rrctl_signal_name(), always one word. */
struct rrctl_name rrctl_signal_word(int signal)
{
	struct rrctl_name name = { "SIGRTMIN" };

	if (signal <= 0 || signal >= NSIG)
		snprintf(name.text, sizeof(name.text), "%d", signal);
	else if (signal == SIGIO)
		snprintf(name.text, sizeof(name.text), "SIGIO");
	else if (signal < FIRST_REALTIME_SIGNAL)
		name = rrctl_signal_name(signal);
	else if (signal > FIRST_REALTIME_SIGNAL)
		snprintf(name.text, sizeof(name.text), "SIGRT_%d", signal - FIRST_REALTIME_SIGNAL);
	return name;
}

static void put_socket(struct rrctl_line *line, const struct rrctl_portrait *portrait)
{
	struct rrctl_endpoint local = rrctl_address_name(&portrait->local);
	struct rrctl_endpoint peer = rrctl_address_name(&portrait->peer);

	rrctl_put_escaped(line, portrait->name, strlen(portrait->name), "<>");
	if (local.text[0] && portrait->local.family != AF_UNIX) {
		rrctl_put(line, ":[%s", local.text);
		if (peer.text[0] && portrait->peer.family != AF_UNIX)
			rrctl_put(line, "->%s", peer.text);
	} else {
		bool is_abstract = !portrait->local.local.sun_path[0];

		rrctl_put(line, ":[%llu", portrait->about.inode);
		if (portrait->about.peer_inode)
			rrctl_put(line, "->%llu", portrait->about.peer_inode);
		if (local.text[0]) {
			rrctl_put(line, is_abstract ? ",@" : ",");
			rrctl_put_string(line, local.text + is_abstract,
					 strlen(local.text + is_abstract), false);
		}
	}
	rrctl_put(line, "]");
}

/* For AT_FDCWD with a portrait, the caller has put the word. */
void rrctl_put_fd(struct rrctl_line *line, int fd, const struct rrctl_portrait *portrait)
{
	static const char deleted[] = " (deleted)";
	size_t size = portrait ? strlen(portrait->name) : 0;
	bool is_deleted;

	if (fd >= 0 || !portrait)
		rrctl_put(line, "%d", fd);
	if (!size)
		return;
	is_deleted =
		size > strlen(deleted) && !strcmp(portrait->name + size - strlen(deleted), deleted);
	rrctl_put(line, "<");
	if (S_ISSOCK(portrait->about.mode) && portrait->name[0] != '/')
		put_socket(line, portrait);
	else
		rrctl_put_escaped(line, portrait->name, size - is_deleted * strlen(deleted), "<>");
	if (S_ISCHR(portrait->about.mode) || S_ISBLK(portrait->about.mode))
		rrctl_put(line, "<%s %u:%u>", S_ISCHR(portrait->about.mode) ? "char" : "block",
			  major(portrait->about.rdev), minor(portrait->about.rdev));
	rrctl_put(line, is_deleted ? ">(deleted)" : ">");
}

/* Begins an element of a list, of which only so many are @known. Returns false if it is cut here. */
bool rrctl_put_item(struct rrctl_line *line, size_t index, size_t known)
{
	bool is_shown =
		index < min_u64(known, line->string_max) && line->text.size < LINE_BYTES_MAX;

	rrctl_put(line, "%s%s", index ? ", " : "", is_shown ? "" : "...");
	return is_shown;
}

bool rrctl_call_given(const struct rrctl_call *call, uint64_t addr, void *data, size_t size)
{
	size_t known;
	const void *found = rrctl_pieces_find(&call->given, addr, &known);

	if (found && known >= size)
		memcpy(data, found, size);
	return found && known >= size;
}

bool rrctl_call_written(const struct rrctl_call *call, uint64_t addr, void *data, size_t size)
{
	return addr && rrctl_pieces_read(&call->written, addr, data, size) == size;
}
