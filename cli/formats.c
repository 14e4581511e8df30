// SPDX-License-Identifier: GPL-2.0-or-later
/* formats.c - what the formats of a trace share. */
#include "formats.h"

/* Escapes each text once. It has to stay at its address, as those of the symbols do. */
const char *sheet_label(struct sheet *sheet, const char *text)
{
	char *label = rrctl_table_get(&sheet->labels, (uintptr_t)text);
	char cut[RRCTL_FUNCTION_NAME_MAX];
	FILE *stream;
	size_t size;

	if (label)
		return label;
	stream = open_memstream(&label, &size);
	if (stream) {
		snprintf(cut, sizeof(cut), "%s", text);
		sheet->format->escape(stream, cut);
		fclose(stream);
	}
	if (!rrctl_table_add(&sheet->labels, (uintptr_t)text, label, sheet->error))
		return label;
	free(label);
	return NULL;
}

/* Where the frame was called from, with a label for the file's name. */
int sheet_call_site(struct sheet *sheet, const struct rrctl_frame *frame, struct rrctl_line *line)
{
	*line = frame->call ? *frame->call : (struct rrctl_line){};
	if (!frame->call && frame->site && rrctl_symbols_line(sheet->symbols, frame->site, line))
		return -1;
	if (!line->file)
		return 0;
	line->file = sheet_label(sheet, basename(line->file));
	return line->file ? 0 : -1;
}

int sheet_write(const struct sheet *sheet, const char *start, const char *end)
{
	fwrite_unlocked(start, 1, end - start, sheet->stream);
	return sheet_check(sheet);
}

int sheet_check(const struct sheet *sheet)
{
	if (ferror_unlocked(sheet->stream))
		return rrctl_fail(sheet->error, "cannot write %s: %m", sheet->name);
	return 0;
}
