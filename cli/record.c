// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <sys/stat.h>

#include "command.h"
#include "describe.h"
#include "launch.h"
#include "output.h"
#include "progress.h"
#include "report.h"
#include "text.h"
#include "units.h"

/* As env(1) has them. Every other status is the command's own. */
#define EXIT_OWN_FAILURE 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

struct request {
	struct rrctl_record_options options;
	const char *path;
	bool force;
	bool quiet;
	char **words; /* all of ours */
	char **command;
};

static int parse_keep(struct rrctl_record_options *options, const char *text)
{
	options->keep_ns = 0;
	if (parse_epochs(text, &options->keep_epochs)) {
		if (options->keep_epochs && options->keep_epochs <= RRCTL_KEEP_EPOCHS_MAX)
			return 0;
		return usage_error("--keep takes from 1 to %u epochs", RRCTL_KEEP_EPOCHS_MAX);
	}
	options->keep_epochs = 0;
	if (!parse_duration(text, &options->keep_ns))
		return usage_error("--keep needs a span such as 30s or 3epochs, not '%s'", text);
	if (!options->keep_ns || options->keep_ns > RRCTL_SPAN_NS_MAX)
		return usage_error("--keep must be more than 0s and at most 366 days");
	return 0;
}

static int parse_option(struct request *request, int option)
{
	struct rrctl_record_options *options = &request->options;

	switch (option) {
	case 'o':
		request->path = optarg;
		if (!strcmp(optarg, "-"))
			return usage_error(
				"standard output is the command's; name a file or a FIFO");
		return 0;
	case 'f':
		request->force = true;
		return 0;
	case 'q':
		request->quiet = true;
		return 0;
	case 'k':
		return parse_keep(options, optarg);
	case 'e':
		if (!parse_duration(optarg, &options->epoch_ns))
			return usage_error("--epoch needs a duration such as 500ms or 2s, not '%s'",
					   optarg);
		if (options->epoch_ns < RRCTL_EPOCH_NS_MIN || options->epoch_ns > RRCTL_SPAN_NS_MAX)
			return usage_error("--epoch must be from 1ms to 366 days");
		return 0;
	case 'm':
		if (!parse_size(optarg, &options->max_memory_bytes))
			return usage_error(
				"--max-memory needs a size such as 512M or 1.5GiB, not '%s'",
				optarg);
		if (options->max_memory_bytes < RRCTL_MEMORY_MIN)
			return usage_error("--max-memory must be at least %s",
					   format_size(RRCTL_MEMORY_MIN).text);
		return 0;
	default:
		return EXIT_USAGE;
	}
}

/* The guest's own data folder vanishes with it, so the file has to be named. */
static void suggest_guest(const struct request *request)
{
	fputs("hint: in a virtual machine, this would work:\n  rrctl-vm -- rrctl record", stderr);
	if (!request->path)
		fputs(" -o recording.rrctl", stderr);
	for (char **word = request->words + 1; *word; word++) {
		fputc(' ', stderr);
		print_shell_word(stderr, *word);
	}
	fputc('\n', stderr);
}

/* Only a regular file can be read back. */
static void report_saved(const char *path)
{
	struct rrctl_recording *recording __cleanup_recording = NULL;
	struct rrctl_summary summary __cleanup_summary = {};
	struct rrctl_error error;
	struct stat status;

	if (!stat(path, &status) && S_ISREG(status.st_mode))
		recording = rrctl_recording_open(path, &error);
	if (!recording || rrctl_summary_init(&summary, recording, NULL, &error)) {
		report("saved %s", path);
		return;
	}
	report_limits(recording, &summary);
	report("saved %s (%s, %s)", path, format_count(summary.epochs, "epoch").text,
	       format_size(recording->source.size).text);
}

static void cleanup_recorder(struct rrctl_recorder **recorder)
{
	rrctl_recorder_destroy(*recorder);
}

static int fail(const struct rrctl_error *error)
{
	report_error(error);
	return EXIT_OWN_FAILURE;
}

/* Returns an exit status of our own, or -1 with the command's in @wait_status. */
static int record(const struct request *request, int *wait_status)
{
	struct rrctl_recorder *recorder __cleanup(cleanup_recorder) = NULL;
	struct output output __cleanup(output_deinit) = { .fd = -1 };
	struct rrctl_progress progress;
	struct rrctl_error error;
	struct launch launch;
	int reason;

	recorder = rrctl_recorder_create(&error);
	if (!recorder) {
		report_error(&error);
		if (error.status == RRCTL_UNSUPPORTED)
			suggest_guest(request);
		return EXIT_OWN_FAILURE;
	}
	if (output_init(&output, request->path, request->command[0], request->force, &error) ||
	    launch_prepare(&launch, request->command, &error))
		return fail(&error);
	if (rrctl_recorder_start(recorder, launch.pid, &request->options, &error)) {
		launch_cancel(&launch);
		return fail(&error);
	}
	reason = launch_release(&launch);
	if (reason) {
		launch_wait(&launch);
		report("cannot run %s: %s", request->command[0], strerror(reason));
		return reason == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	}

	progress = request->quiet ? (struct rrctl_progress){} : progress_begin("saving");
	if (output_commit(&output, &error) ||
	    rrctl_recorder_save(recorder, output.fd, output.path, &progress, &error) ||
	    output_close(&output, &error)) {
		rrctl_recorder_destroy(TAKE(recorder));
		rrctl_error_hint(&error, "%s runs on unrecorded; what was saved can be replayed",
				 request->command[0]);
		report_error(&error);
		launch_wait(&launch);
		return EXIT_OWN_FAILURE;
	}
	progress_clear();
	rrctl_recorder_destroy(TAKE(recorder));
	*wait_status = launch_wait(&launch);
	if (!request->quiet)
		report_saved(output.path);
	return -1;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "force", no_argument, NULL, 'f' },
		{ "quiet", no_argument, NULL, 'q' },
		{ "keep", required_argument, NULL, 'k' },
		{ "epoch", required_argument, NULL, 'e' },
		{ "max-memory", required_argument, NULL, 'm' },
		HELP_OPTION,
		{},
	};
	struct request request = { .options.size = sizeof(request.options), .words = argv };
	int option, status, wait_status = 0;

	while ((option = next_option(argc, argv, "+:ho:fq", options)) >= 0) {
		if (option == OPTION_HELP)
			return 0;
		if (parse_option(&request, option))
			return EXIT_OWN_FAILURE;
	}
	if (optind == argc) {
		usage_error("name a command to record");
		return EXIT_OWN_FAILURE;
	}
	request.command = argv + optind;
	request.options.argv = (const char *const *)request.command;

	status = record(&request, &wait_status);
	return status < 0 ? exit_like(wait_status) : status;
}

const struct command record_command = {
	.name = "record",
	.arguments = "[OPTIONS] [--] COMMAND [ARGUMENTS]",
	.summary = "Run a command, and save a recording of it",
	.options =
		"  -o, --output FILE      where to; by default under ~/.local/share/rrctl\n"
		"  -f, --force            replace FILE if it exists\n"
		"      --keep SPAN        save only the end, such as 30s or 3epochs\n"
		"      --epoch DURATION   the time between checkpoints (5s)\n"
		"      --max-memory SIZE  for epochs in the kernel (twice the process, at least 256M)\n"
		"  -q, --quiet            print only errors\n",
	.run = run,
};
