// SPDX-License-Identifier: GPL-2.0-or-later
/* format_calls.c - a line for each call, indented by its depth. */
#include "formats.h"
#include "text.h"

/* Deeper calls get a number, or a deep recursion would print its square. */
#define INDENTS_MAX 64

static int enter(void *context, struct rrctl_track *track, const struct rrctl_frame *frame)
{
	struct sheet *sheet = context;
	const char *name = sheet_label(sheet, frame->symbol.function->name);
	size_t indent = 2 + 2 * min_u64(track->depth, INDENTS_MAX);
	char line[2 * LABEL_MAX + 2 * INDENTS_MAX + 128], *next;
	struct rrctl_line site;

	if (!name || sheet_call_site(sheet, frame, &site))
		return -1;
	next = put_number(line, track->ns / NS_PER_SECOND, 4, ' ');
	next = put_number(stpcpy(next, "."), track->ns % NS_PER_SECOND / 1000, 6, '0');
	next = put_number(stpcpy(next, " "), track->tid, 7, ' ');
	next = memset(next, ' ', indent) + indent;
	if (track->depth > INDENTS_MAX)
		next += sprintf(next, "<%zu> ", track->depth);
	next = stpcpy(next, name);
	if (frame->kind == RRCTL_FRAME_TAIL_CALLED)
		next = stpcpy(next, " (tail call)");
	if (frame->kind == RRCTL_FRAME_INLINED)
		next = stpcpy(next, " (inlined)");
	if (site.file)
		next = put_line(stpcpy(next, "  from "), &site);
	return sheet_write(sheet, line, stpcpy(next, "\n"));
}

static int begin(struct sheet *sheet, struct rrctl_sink *sink)
{
	*sink = (struct rrctl_sink){ .enter = enter, .needs_times = true, .context = sheet };
	return 0;
}

const struct format calls_format = { .name = "calls", .escape = print_escaped, .begin = begin };
