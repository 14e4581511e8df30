// SPDX-License-Identifier: GPL-2.0-or-later
/* format_chrome.c - the Trace Event Format. Jansson does only the strings: the whole may be vast. */
#include <inttypes.h>

#include "formats.h"
#include "report.h"

/* Without the quotes. */
static void escape(FILE *stream, const char *text)
{
	json_auto_t *string = json_text(text);
	char *quoted __cleanup_free = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

	if (quoted && json_is_string(string))
		fwrite(quoted + 1, 1, strlen(quoted) - 2, stream);
}

static void open_event(const struct sheet *sheet, char phase, const struct rrctl_track *track)
{
	fprintf(sheet->stream, ",\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ".%03u",
		phase, sheet->process->pid, track->tid, track->ns / 1000,
		(unsigned int)(track->ns % 1000));
}

static int enter(void *context, struct rrctl_track *track, const struct rrctl_frame *frame)
{
	struct sheet *sheet = context;
	const char *name = sheet_label(sheet, frame->symbol.function->name);
	const char *file = sheet_label(sheet, frame->symbol.function->file);
	struct rrctl_line site;

	if (!name || !file || sheet_call_site(sheet, frame, &site))
		return -1;
	if (!track->own) {
		track->own = sheet;
		open_event(sheet, 'M', track);
		fprintf(sheet->stream,
			",\"name\":\"thread_name\",\"args\":{\"name\":\"thread %u\"}}", track->tid);
	}
	open_event(sheet, 'B', track);
	fprintf(sheet->stream, ",\"name\":\"%s\"", name);
	if (file[0])
		fprintf(sheet->stream, ",\"cat\":\"%s\"", file);
	if (site.file)
		fprintf(sheet->stream, ",\"args\":{\"from\":\"%s:%u\"}", site.file, site.number);
	putc_unlocked('}', sheet->stream);
	return sheet_check(sheet);
}

static int leave(void *context, struct rrctl_track *track,
		 const struct rrctl_frame *frame __attribute__((__unused__)))
{
	struct sheet *sheet = context;

	open_event(sheet, 'E', track);
	putc_unlocked('}', sheet->stream);
	return sheet_check(sheet);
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
