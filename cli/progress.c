// SPDX-License-Identifier: GPL-2.0-or-later
#include "progress.h"

#include <stdio.h>

#include "units.h"

#define QUIET_NS (NS_PER_SECOND / 2)
#define REFRESH_NS (NS_PER_SECOND / 10)

static uint64_t next_ns;
static bool shown;
static bool line_is_taken;

/* The cursor stays at the line's start, so whatever comes next, even after Ctrl-C, covers it. */
static void draw(void *activity, uint64_t done, uint64_t total)
{
	if (line_is_taken || rrctl_wall_time_ns() < next_ns)
		return;
	next_ns = rrctl_wall_time_ns() + REFRESH_NS;
	shown = true;
	if (total)
		fprintf(stderr, "\033[K%s: %.0f%%\r", (const char *)activity,
			100.0 * min_u64(done, total) / total);
	else
		fprintf(stderr, "\033[K%s: %s\r", (const char *)activity, format_size(done).text);
}

struct rrctl_progress progress_begin(const char *activity)
{
	const char *terminal = getenv("TERM");

	next_ns = rrctl_wall_time_ns() + QUIET_NS;
	if (!isatty(STDERR_FILENO) || (terminal && !strcmp(terminal, "dumb")))
		return (struct rrctl_progress){};
	return (struct rrctl_progress){ draw, (void *)activity };
}

void progress_clear(void)
{
	if (shown)
		fputs("\033[K", stderr);
	shown = false;
}

/* Other output is about to reach the terminal, and will leave the cursor as stated. */
void progress_yield(bool at_line_start)
{
	progress_clear();
	line_is_taken = !at_line_start;
	next_ns = rrctl_wall_time_ns() + QUIET_NS;
}
