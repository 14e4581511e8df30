// SPDX-License-Identifier: GPL-2.0-or-later
/* format_chrome.c - the Trace Event Format. It may be vast, so Jansson does only strings. */
#include "formats.h"
#include "report.h"

#define EVENT_MAX 128 /* without its labels */

/* Without the quotes. */
static void escape(FILE *stream, const char *text)
{
	json_t *string = json_text(text);
	char *quoted = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

	if (quoted && json_is_string(string))
		fwrite(quoted + 1, 1, strlen(quoted) - 2, stream);
	free(quoted);
	json_decref(string);
}

static char *open_event(char *next, const struct sheet *sheet, char phase,
			const struct rrctl_track *track)
{
	next = stpcpy(next, ",\n{\"ph\":\"");
	*next++ = phase;
	next = put_number(stpcpy(next, "\",\"pid\":"), sheet->process->pid, 0, 0);
	next = put_number(stpcpy(next, ",\"tid\":"), track->tid, 0, 0);
	next = put_number(stpcpy(next, ",\"ts\":"), track->ns / 1000, 0, 0);
	return put_number(stpcpy(next, "."), track->ns % 1000, 3, '0');
}

static int enter(void *context, struct rrctl_track *track, const struct rrctl_frame *frame)
{
	struct sheet *sheet = context;
	const char *name = sheet_label(sheet, frame->symbol.function->name);
	const char *file = sheet_label(sheet, frame->symbol.function->file);
	char text[3 * LABEL_MAX + 3 * EVENT_MAX], *next = text;
	struct rrctl_line site;

	if (!name || !file || sheet_call_site(sheet, frame, &site))
		return -1;
	if (!track->own) {
		track->own = sheet;
		next = open_event(next, sheet, 'M', track);
		next += sprintf(next,
				",\"name\":\"thread_name\",\"args\":{\"name\":\"thread %u\"}}",
				track->tid);
	}
	next = stpcpy(stpcpy(open_event(next, sheet, 'B', track), ",\"name\":\""), name);
	if (file[0])
		next = stpcpy(stpcpy(next, "\",\"cat\":\""), file);
	if (site.file)
		next = put_line(stpcpy(next, "\",\"args\":{\"from\":\""), &site);
	return sheet_write(sheet, text, stpcpy(next, site.file ? "\"}}" : "\"}"));
}

static int leave(void *context, struct rrctl_track *track,
		 const struct rrctl_frame *frame __attribute__((__unused__)))
{
	char text[EVENT_MAX];

	return sheet_write(context, text, stpcpy(open_event(text, context, 'E', track), "}"));
}

static int begin(struct sheet *sheet, struct rrctl_sink *sink)
{
	const char *name = sheet_label(sheet, sheet->process->name);

	if (!name)
		return -1;
	*sink = (struct rrctl_sink){ enter, leave, .needs_times = true, .context = sheet };
	fprintf(sheet->stream,
		"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
		"{\"ph\":\"M\",\"pid\":%u,\"name\":\"process_name\",\"args\":{\"name\":\"%s\"}}",
		sheet->process->pid, name);
	return 0;
}

static int finish(struct sheet *sheet)
{
	fputs("\n]}\n", sheet->stream);
	return 0;
}

const struct format chrome_format = { .name = "chrome",
				      .escape = escape,
				      .begin = begin,
				      .finish = finish };
