/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_FORMATS_H
#define RRCTL_CLI_FORMATS_H

#include <stdio.h>

#include "trace/trace.h"
#include "util/table.h"

/* What a trace is being written to. It is the context of the sinks of this folder. */
struct sheet {
	FILE *stream;
	const char *name;
	const struct rrctl_process *process;
	struct rrctl_symbols *symbols;
	struct rrctl_error *error;
	const struct format *format;
	struct rrctl_table labels; /* by the address of the raw text */
	void *own;		   /* the format's */
};

struct format {
	const char *name;
	bool is_binary;
	bool needs_file;
	/* Makes a recording's text fit for the format. */
	void (*escape)(FILE *stream, const char *text);
	int (*begin)(struct sheet *sheet, struct rrctl_sink *sink);
	int (*finish)(struct sheet *sheet);   /* or NULL */
	void (*cleanup)(struct sheet *sheet); /* likewise; also after a failure */
};

extern const struct format calls_format, chrome_format, folded_format, perf_format, pt_format;

/* Escaping makes up to six bytes of one. */
#define LABEL_MAX (6 * RRCTL_FUNCTION_NAME_MAX)

/* As stpcpy(), and padded on the left. printf() would take longer than all the rest of a trace. */
static inline char *put_number(char *next, uint64_t number, unsigned int width, char padding)
{
	unsigned int digits = 1;

	for (uint64_t rest = number; rest >= 10; rest /= 10)
		digits++;
	for (; width > digits; width--)
		*next++ = padding;
	for (unsigned int i = digits; i--; number /= 10)
		next[i] = '0' + number % 10;
	return next + digits;
}

static inline char *put_line(char *next, const struct rrctl_line *line)
{
	return put_number(stpcpy(stpcpy(next, line->file), ":"), line->number, 0, 0);
}

const char *sheet_label(struct sheet *sheet, const char *text);
int sheet_call_site(struct sheet *sheet, const struct rrctl_frame *frame, struct rrctl_line *line);
int sheet_write(const struct sheet *sheet, const char *start, const char *end);
int sheet_check(const struct sheet *sheet);

#endif /* RRCTL_CLI_FORMATS_H */
