// SPDX-License-Identifier: GPL-2.0-or-later
/* format_folded.c - a line for each stack, with its instructions: the input of a flame graph. */
#include <inttypes.h>

#include "formats.h"
#include "text.h"
#include "trace/profile.h"

#define STACKS_MAX (1 << 16)

/* A semicolon would begin another frame. */
static void escape(FILE *stream, const char *text)
{
	struct escaper escaper = {};

	for (; *text; text++)
		escaper_put(&escaper, stream, *text == ';' ? "\\x3b" : text, *text == ';' ? 4 : 1);
	escaper_finish(&escaper, stream);
}

static int write_stack(void *context, const struct rrctl_function *const *stack, size_t depth,
		       uint64_t instructions)
{
	struct sheet *sheet = context;

	for (size_t i = 0; i < depth; i++) {
		const char *name = sheet_label(sheet, stack[i]->name);

		if (!name)
			return -1;
		fputs_unlocked(name, sheet->stream);
		putc_unlocked(i + 1 < depth ? ';' : ' ', sheet->stream);
	}
	fprintf(sheet->stream, "%" PRIu64 "\n", instructions);
	return sheet_check(sheet);
}

static int begin(struct sheet *sheet, struct rrctl_sink *sink)
{
	struct rrctl_profile *profile = malloc(sizeof(*profile));

	if (!profile)
		return rrctl_fail_memory(sheet->error);
	*profile = (struct rrctl_profile){ write_stack, sheet, STACKS_MAX, .error = sheet->error };
	*sink = rrctl_profile_sink(profile);
	sheet->own = profile;
	return 0;
}

static int finish(struct sheet *sheet)
{
	return rrctl_profile_flush(sheet->own);
}

static void cleanup(struct sheet *sheet)
{
	rrctl_profile_deinit(sheet->own);
}

const struct format folded_format = { .name = "folded",
				      .escape = escape,
				      .begin = begin,
				      .finish = finish,
				      .cleanup = cleanup };
