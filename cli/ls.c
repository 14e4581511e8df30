// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <inttypes.h>

#include "command.h"
#include "describe.h"
#include "epoch/names.h"
#include "report.h"
#include "store.h"
#include "text.h"
#include "units.h"

#define ROW "%-20s  %10s  %10s  %9s  %-20.20s  "

static void print_row(const char *path, const struct rrctl_recording *recording,
		      const struct rrctl_summary *summary)
{
	bool is_brief = summary->outcome.stop == RRCTL_STOP_EXIT || summary->outcome.timed_out ||
			summary->outcome.is_running;
	struct rrctl_name outcome = rrctl_outcome_name(summary->outcome);
	char processes[24];

	snprintf(processes, sizeof(processes), "%" PRIu64, summary->processes);
	printf(ROW, summary->epochs ? format_utc(summary->start_utc_ns, false).text : "-",
	       format_duration(summary->duration_ns).text, format_size(recording->source.size).text,
	       processes,
	       !recording->sealed ? "incomplete" :
	       is_brief		  ? outcome.text :
				    "stopped early");
	print_shell_word(stdout, path);
	fputs("  ", stdout);
	print_command_line(stdout, recording);
	putchar('\n');
}

/* One file that cannot be read must not hide the others. */
static void list_file(const char *path, json_t *list)
{
	struct rrctl_recording *recording __cleanup_recording = NULL;
	struct rrctl_summary summary __cleanup_summary = {};
	struct rrctl_error error;

	recording = rrctl_recording_open(path, &error);
	if (recording && !rrctl_summary_init(&summary, recording, NULL, &error)) {
		if (list)
			json_array_append_new(list, describe_as_json(recording, &summary));
		else
			print_row(path, recording, &summary);
	} else if (list) {
		json_array_append_new(list, json_pack("{s:o,s:o}", "path", json_text(path), "error",
						      json_text(error.message)));
	} else {
		printf(ROW, "-", "-", "-", "-", "unreadable");
		print_shell_word(stdout, path);
		putchar('\n');
	}
}

static int list_folder(const char *given, bool json)
{
	struct rrctl_buffer files __cleanup_stored = {};
	char *standard __cleanup_free = NULL;
	json_auto_t *list = json ? json_array() : NULL;
	const struct stored *entries;
	struct rrctl_error error;

	if (!given) {
		standard = store_folder(&error);
		if (!standard)
			return report_error(&error);
	}
	if (store_list(&files, given ?: standard, &error) && (given || errno != ENOENT))
		return report_error(&error);

	if (!json && !files.size)
		report("there is no recording in %s", given ?: standard);
	else if (!json)
		printf(ROW "FILE, COMMAND\n", "STARTED", "LENGTH", "SIZE", "PROCESSES", "OUTCOME");
	entries = files.data;
	for (size_t i = 0; i < rrctl_buffer_count(&files, *entries); i++)
		list_file(entries[i].path, list);
	return json ? print_json(TAKE(list)) : 0;
}

static int run(int argc, char **argv)
{
	bool json = false;
	int status;

	if (!parse_only_json(argc, argv, &json, &status))
		return status;
	if (argc - optind > 1)
		return usage_error("unexpected argument '%s'", argv[optind + 1]);
	return list_folder(argv[optind], json);
}

const struct command ls_command = {
	.name = "ls",
	.arguments = "[OPTIONS] [FOLDER]",
	.summary = "List saved recordings, oldest first",
	.options = "      --json             print JSON\n",
	.run = run,
};
