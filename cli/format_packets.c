// SPDX-License-Identifier: GPL-2.0-or-later
/* format_packets.c - Intel PT, bare or as a perf.data. */
#include <inttypes.h>

#include "formats.h"
#include "report.h"
#include "text.h"
#include "trace/perf.h"
#include "units.h"

static int write_packets(void *context, const void *data, size_t size)
{
	return sheet_write(context, data, data + size);
}

static int begin_pt(struct sheet *sheet, struct rrctl_sink *sink)
{
	sheet->own = malloc(sizeof(struct rrctl_encoder));
	if (!sheet->own)
		return rrctl_fail_memory(sheet->error);
	*sink = rrctl_encoder_sink(sheet->own);
	return rrctl_encoder_init(sheet->own, write_packets, sheet, false, sheet->error);
}

static int finish_pt(struct sheet *sheet)
{
	return rrctl_encoder_flush(sheet->own, false);
}

static void cleanup_pt(struct sheet *sheet)
{
	rrctl_encoder_deinit(sheet->own);
}

const struct format pt_format = { .name = "pt",
				  .is_binary = true,
				  .begin = begin_pt,
				  .finish = finish_pt,
				  .cleanup = cleanup_pt };

/* Beside the file, and absolute, since perf may be run from anywhere. */
static char *name_folder(const char *path)
{
	char *current __cleanup_free = path[0] == '/' ? strdup("") : getcwd(NULL, 0), *folder;

	if (!current || asprintf(&folder, "%s%s%s.code", current, current[0] ? "/" : "", path) < 0)
		return NULL;
	return folder;
}

static int begin_perf(struct sheet *sheet, struct rrctl_sink *sink)
{
	struct rrctl_perf *perf = malloc(sizeof(*perf));

	if (!perf)
		return rrctl_fail_memory(sheet->error);
	*perf = (struct rrctl_perf){
		.file = { fileno(sheet->stream), sheet->name, sheet->process->pid, sheet->error },
		.program = sheet_label(sheet, sheet->process->name),
		.symbols = sheet->symbols,
		.folder = name_folder(sheet->name),
	};
	sheet->own = perf;
	if (!perf->program || !perf->folder)
		return rrctl_fail(sheet->error, "cannot write %s: %m", sheet->name);
	return rrctl_perf_begin(perf, sink);
}

static int finish_perf(struct sheet *sheet)
{
	struct rrctl_perf *perf = sheet->own;

	if (rrctl_perf_finish(perf))
		return -1;
	if (perf->copies)
		report("note: perf also needs %s in %s", format_count(perf->copies, "file").text,
		       perf->folder);
	if (perf->left_out)
		report("note: branches left out, with no file for perf to read: %" PRIu64,
		       perf->left_out);
	return 0;
}

static void cleanup_perf(struct sheet *sheet)
{
	struct rrctl_perf *perf = sheet->own;

	free((char *)perf->folder);
	rrctl_perf_deinit(perf);
}

const struct format perf_format = {
	.name = "perf",
	.is_binary = true,
	.needs_file = true,
	.escape = print_escaped,
	.begin = begin_perf,
	.finish = finish_perf,
	.cleanup = cleanup_perf,
};
