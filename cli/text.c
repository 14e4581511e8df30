// SPDX-License-Identifier: GPL-2.0-or-later
/* text.c - keeps text from a recording from being anything but text. */
#include "text.h"

#include <ctype.h>

#define INCOMPLETE 0
#define INVALID (-1)

/* Returns the length of the UTF-8 character at @bytes, INCOMPLETE or INVALID. */
static int decode(const unsigned char *bytes, size_t size, uint32_t *character)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	int length = __builtin_clz(~((uint32_t)bytes[0] << 24));

	*character = bytes[0] & (0x7f >> length);
	if (!length)
		return 1;
	if (length == 1 || length > 4)
		return INVALID;
	for (int i = 1; i < length; i++) {
		if ((size_t)i == size)
			return INCOMPLETE;
		if ((bytes[i] & 0xc0) != 0x80)
			return INVALID;
		*character = *character << 6 | (bytes[i] & 0x3f);
	}
	if (*character < smallest[length] || *character > 0x10ffff ||
	    (*character >= 0xd800 && *character <= 0xdfff))
		return INVALID;
	return length;
}

/* Not a control character, nor one that reorders the text around it. */
static bool is_harmless(uint32_t character)
{
	return character >= ' ' && (character < 0x7f || character >= 0xa0) &&
	       (character < 0x2028 || character > 0x202e) &&
	       (character < 0x2066 || character > 0x2069);
}

static void drain(struct escaper *escaper, FILE *stream, bool at_end)
{
	while (escaper->nr_held) {
		uint32_t character;
		int length = decode(escaper->held, escaper->nr_held, &character);

		if (length == INCOMPLETE && !at_end)
			return;
		if (length > 0 &&
		    (is_harmless(character) ||
		     (escaper->keeps_layout && (character == '\n' || character == '\t')))) {
			fwrite(escaper->held, 1, length, stream);
		} else {
			fprintf(stream, "\\x%02x", escaper->held[0]);
			length = 1;
		}
		escaper->nr_held -= length;
		memmove(escaper->held, escaper->held + length, escaper->nr_held);
	}
}

void escaper_put(struct escaper *escaper, FILE *stream, const void *data, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		escaper->held[escaper->nr_held++] = ((const unsigned char *)data)[i];
		drain(escaper, stream, false);
	}
}

void escaper_finish(struct escaper *escaper, FILE *stream)
{
	drain(escaper, stream, true);
}

void print_escaped(FILE *stream, const char *text)
{
	struct escaper escaper = {};

	escaper_put(&escaper, stream, text, strlen(text));
	escaper_finish(&escaper, stream);
}

static bool needs_escapes(const char *text)
{
	for (size_t size = strlen(text); size;) {
		uint32_t character;
		int length = decode((const unsigned char *)text, size, &character);

		if (length <= 0 || !is_harmless(character))
			return true;
		text += length;
		size -= length;
	}
	return false;
}

static bool is_plain(const char *word)
{
	const char *next = word;

	while (*next && (isalnum((unsigned char)*next) || strchr("_@%+=:,./-", *next)))
		next++;
	return next > word && !*next;
}

/* So that bash would read it back as the same one word. */
void print_shell_word(FILE *stream, const char *word)
{
	bool escapes = needs_escapes(word);
	struct escaper escaper = {};

	if (is_plain(word)) {
		fputs(word, stream);
		return;
	}
	fputs(escapes ? "$'" : "'", stream);
	for (; *word; word++) {
		if (*word == '\'' && !escapes)
			escaper_put(&escaper, stream, "'\\'", 3);
		else if ((*word == '\'' || *word == '\\') && escapes)
			escaper_put(&escaper, stream, "\\", 1);
		escaper_put(&escaper, stream, word, 1);
	}
	escaper_finish(&escaper, stream);
	fputc('\'', stream);
}

/* A copy with U+FFFD for each byte that is not UTF-8, or NULL. */
char *valid_utf8(const char *text)
{
	size_t size = strlen(text);
	char *copy = malloc(3 * size + 1), *next = copy;

	if (!copy)
		return NULL;
	while (size) {
		uint32_t character;
		int length = decode((const unsigned char *)text, size, &character);

		next = length > 0 ? mempcpy(next, text, length) : stpcpy(next, "\xef\xbf\xbd");
		length = length > 0 ? length : 1;
		text += length;
		size -= length;
	}
	*next = '\0';
	return copy;
}
