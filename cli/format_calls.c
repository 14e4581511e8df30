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
	FILE *stream = sheet->stream;
	struct rrctl_line site;

	if (!name || sheet_call_site(sheet, frame, &site))
		return -1;
	fprintf(stream, "%4llu.%06llu %7u  %*s", track->ns / NS_PER_SECOND,
		track->ns % NS_PER_SECOND / 1000, track->tid,
		2 * (int)min_u64(track->depth, INDENTS_MAX), "");
	if (track->depth > INDENTS_MAX)
		fprintf(stream, "<%zu> ", track->depth);
	fputs_unlocked(name, stream);
	if (frame->kind == RRCTL_FRAME_TAIL_CALLED)
		fputs_unlocked(" (tail call)", stream);
	if (frame->kind == RRCTL_FRAME_INLINED)
		fputs_unlocked(" (inlined)", stream);
	if (site.file)
		fprintf(stream, "  from %s:%u", site.file, site.number);
	putc_unlocked('\n', stream);
	return sheet_check(sheet);
}

static int begin(struct sheet *sheet, struct rrctl_sink *sink)
{
	*sink = (struct rrctl_sink){ .enter = enter, .needs_times = true, .context = sheet };
	return 0;
}

const struct format calls_format = { .name = "calls", .escape = print_escaped, .begin = begin };
