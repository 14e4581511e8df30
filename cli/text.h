/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_TEXT_H
#define RRCTL_CLI_TEXT_H

#include <stdio.h>

#include "util/base.h"

/* Escapes a stream of bytes, which may be cut in the middle of a character. All zero to begin. */
struct escaper {
	bool keeps_layout; /* lets newlines and tabs through */
	unsigned char held[4];
	size_t nr_held;
};

void escaper_put(struct escaper *escaper, FILE *stream, const void *data, size_t size);
void escaper_finish(struct escaper *escaper, FILE *stream);

void print_escaped(FILE *stream, const char *text);
void print_shell_word(FILE *stream, const char *word);
char *valid_utf8(const char *text);

#endif /* RRCTL_CLI_TEXT_H */
