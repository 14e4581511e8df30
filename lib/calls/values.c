// SPDX-License-Identifier: GPL-2.0-or-later
/* values.c - numbers, descriptors, strings and buffers. What the log lacks is shown as its address. */
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>

#include "calls/forms.h"

RRCTL_FORM(nothing)
{
}

RRCTL_FORM(int)
{
	rrctl_put(line, "%d", (int)value);
}

RRCTL_FORM(uint)
{
	rrctl_put(line, "%u", (unsigned int)value);
}

RRCTL_FORM(hex_int)
{
	rrctl_put(line, "%#x", (unsigned int)value);
}

RRCTL_FORM(long)
{
	rrctl_put(line, "%" PRId64, (int64_t)value);
}

RRCTL_FORM(size)
{
	rrctl_put(line, "%" PRIu64, value);
}

RRCTL_FORM(hex)
{
	rrctl_put(line, "%#" PRIx64, value);
}

RRCTL_FORM(pointer)
{
	rrctl_put_pointer(line, value);
}

RRCTL_FORM(mode)
{
	rrctl_put(line, "%#03o", (uint16_t)value);
}

RRCTL_FORM(id)
{
	((int)value == -1 ? rrctl_show_int : rrctl_show_uint)(line, arg, value);
}

RRCTL_FORM(signal)
{
	rrctl_put(line, "%s", rrctl_signal_word(value).text);
}

RRCTL_FORM(fd)
{
	rrctl_put_fd(line, value, (int)value < 0 ? NULL : line->call->files[arg]);
}

RRCTL_FORM(dir_fd)
{
	if ((int)value != AT_FDCWD) {
		rrctl_show_fd(line, arg, value);
		return;
	}
	rrctl_put(line, "AT_FDCWD");
	if (line->call->files[arg])
		rrctl_put_fd(line, AT_FDCWD, line->call->files[arg]);
}

RRCTL_FORM(fd_pair)
{
	int pair[2];

	if (!rrctl_call_succeeded(line->call) ||
	    !rrctl_call_written(line->call, value, pair, sizeof(pair))) {
		rrctl_put_pointer(line, value);
		return;
	}
	for (int i = 0; i < 2; i++) {
		rrctl_put(line, i ? ", " : "[");
		rrctl_put_fd(line, pair[i], rrctl_walk_portrait(line->walk, pair[i]));
	}
	rrctl_put(line, "]");
}

static void put_given_string(struct rrctl_line *line, uint64_t addr, size_t max)
{
	size_t known, size;
	const char *text = rrctl_pieces_find(&line->call->given, addr, &known);

	if (!text) {
		rrctl_put_pointer(line, addr);
		return;
	}
	size = strnlen(text, known);
	rrctl_put_string(line, text, min_u64(size, max), size == known || size > max);
}

RRCTL_FORM(path)
{
	put_given_string(line, value, SIZE_MAX);
}

RRCTL_FORM(text)
{
	put_given_string(line, value, line->string_max);
}

void rrctl_put_sent(struct rrctl_line *line, uint64_t addr, uint64_t size)
{
	size_t known;
	const void *data = rrctl_pieces_find(&line->call->given, addr, &known);

	known = min_u64(min_u64(known, size), line->string_max);
	if (data || (addr && !size))
		rrctl_put_string(line, data, known, known < size);
	else
		rrctl_put_pointer(line, addr);
}

RRCTL_FORM(sent)
{
	rrctl_put_sent(line, value, line->call->args[arg + 1]);
}

/* Returns a copy of the first @size bytes, for the caller to free; or NULL. */
static void *copy_written(struct rrctl_line *line, uint64_t addr, uint64_t size)
{
	void *data __cleanup_free = NULL;

	if (!rrctl_call_succeeded(line->call) || size > line->call->written.bytes.size)
		return NULL;
	data = malloc(size + 1);
	if (!data)
		line->failed = rrctl_fail_memory(line->error);
	return data && rrctl_call_written(line->call, addr, data, size) ? TAKE(data) : NULL;
}

static void put_returned(struct rrctl_line *line, uint64_t addr, uint64_t size, size_t max,
			 typeof(rrctl_put_string) *put)
{
	void *data __cleanup_free = copy_written(line, addr, min_u64(size, max));

	if (data)
		put(line, data, min_u64(size, max), size > max);
	else
		rrctl_put_pointer(line, addr);
}

void rrctl_put_received(struct rrctl_line *line, uint64_t addr, uint64_t size)
{
	put_returned(line, addr, size, line->string_max, rrctl_put_string);
}

/* A datagram's size can be more than there was room for. */
RRCTL_FORM(received)
{
	rrctl_put_received(line, value, min_u64(line->call->result, line->call->args[arg + 1]));
}

RRCTL_FORM(random)
{
	put_returned(line, value, line->call->result, line->string_max, rrctl_put_hex_string);
}

RRCTL_FORM(returned_path)
{
	put_returned(line, value, line->call->result - 1ULL, SIZE_MAX, rrctl_put_string);
}

static uint64_t word_at(const void *words, size_t index)
{
	uint64_t word;

	memcpy(&word, words + index * sizeof(word), sizeof(word));
	return word;
}

RRCTL_FORM(argv)
{
	size_t size;
	const void *words = rrctl_pieces_find(&line->call->given, value, &size);
	size_t count = size / sizeof(uint64_t);

	if (!words) {
		rrctl_put_pointer(line, value);
		return;
	}
	rrctl_put(line, "[");
	for (size_t i = 0; (i == count || word_at(words, i)) && rrctl_put_item(line, i, count); i++)
		put_given_string(line, word_at(words, i), line->string_max);
	rrctl_put(line, "]");
}

RRCTL_FORM(envp)
{
	size_t size;
	const void *words = rrctl_pieces_find(&line->call->given, value, &size);
	size_t count = size / sizeof(uint64_t);

	rrctl_put_pointer(line, value);
	if (count && !word_at(words, count - 1))
		rrctl_put(line, " /* %zu var%s */", count - 1, count == 2 ? "" : "s");
}

/* Both kinds of entry have their length in the same place. */
RRCTL_FORM(entries)
{
	void *data __cleanup_free = copy_written(line, value, line->call->result);
	const size_t place = offsetof(struct dirent64, d_reclen);
	uint64_t size = line->call->result, count = 0;
	uint16_t length;

	rrctl_put_pointer(line, value);
	if (!data)
		return;
	for (size_t at = 0; at + place + sizeof(length) <= size; at += length, count++) {
		memcpy(&length, data + at + place, sizeof(length));
		if (!length)
			break;
	}
	rrctl_put(line, " /* %" PRIu64 " entries */", count);
}
