// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/replay.h"

#include <inttypes.h>

#include "command.h"
#include "describe.h"
#include "epoch/names.h"
#include "evidence.h"
#include "options.h"
#include "output.h"
#include "pick.h"
#include "progress.h"
#include "report.h"
#include "source.h"
#include "text.h"
#include "units.h"

#define DEFAULT_TRIES 32

struct session {
	bool raw;
	bool json;
	bool quiet;
	bool keep_going;
	bool translate;
	bool no_counter;
	int host;	     /* the process to replay inside, or 0 */
	const char *process; /* as the user named it, or NULL */
	const char *copy;    /* where to save the schedules that are found, or NULL */
	bool force;
	uint64_t jobs;
	uint64_t tries;
	uint64_t from; /* an epoch's number, or 0 */
	bool on_terminal[RRCTL_NR_STREAMS];
	struct escaper escapers[RRCTL_NR_STREAMS];
	bool line_open; /* on stderr, or on a terminal */
	json_t *divergences;
};

static FILE *file_of(enum rrctl_stream stream)
{
	return stream == RRCTL_STREAM_STDOUT ? stdout : stderr;
}

static int show_output(void *context, enum rrctl_stream stream, const void *data, size_t size,
		       struct rrctl_error *error)
{
	struct session *session = context;
	bool on_terminal = session->on_terminal[stream];
	FILE *file = file_of(stream);

	if (size && (on_terminal || stream == RRCTL_STREAM_STDERR))
		session->line_open = ((const char *)data)[size - 1] != '\n';
	if (on_terminal)
		progress_yield(!session->line_open);
	if (on_terminal && !session->raw)
		escaper_put(&session->escapers[stream], file, data, size);
	else
		fwrite(data, 1, size, file);
	/* At once, so that the two streams keep their order. */
	if (fflush(file) || ferror(file))
		return rrctl_fail(error, "cannot write the program's output: %m");
	return 0;
}

static void end_output(struct session *session)
{
	for (int stream = RRCTL_STREAM_STDOUT; stream < RRCTL_NR_STREAMS; stream++)
		escaper_finish(&session->escapers[stream], file_of(stream));
	fflush(stdout);
	if (session->line_open)
		fputc('\n', stderr);
	session->line_open = false;
}

static void show_divergence(void *context, const struct rrctl_divergence *divergence)
{
	const struct rrctl_process *process = divergence->process;
	struct session *session = context;

	end_output(session);
	report_divergence(divergence);
	json_array_append_new(
		session->divergences,
		json_pack("{s:I,s:I,s:o,s:I,s:I,s:I,s:o,s:o,s:o,s:o}", "process",
			  (json_int_t)process->number, "pid", (json_int_t)process->pid, "name",
			  json_text(process->farewell ? process->name : NULL), "epoch",
			  (json_int_t)divergence->epoch, "thread", (json_int_t)divergence->thread,
			  "event", (json_int_t)divergence->event, "event_name",
			  json_text(divergence->event_name), "difference",
			  json_text(divergence->difference), "possible_cause",
			  json_text(divergence->cause[0] ? divergence->cause : NULL), "evidence",
			  describe_evidence_as_json(&divergence->evidence)));
}

static void report_identical(const struct rrctl_recording *recording,
			     const struct rrctl_summary *summary,
			     const struct rrctl_replay_result *result)
{
	char processes[48] = "", who[128] = "the process", fate[256] = "";

	if (is_tree(recording)) {
		snprintf(processes, sizeof(processes), "%s, ",
			 format_count(result->processes, "process").text);
		snprintf(who, sizeof(who), "%s%s", summary->only ? "process " : "the command",
			 summary->only ? rrctl_process_name(summary->only).text : "");
	}
	if (summary->outcome.stop == RRCTL_STOP_EXIT || summary->outcome.timed_out)
		snprintf(fate, sizeof(fate), "; %s %s", who, describe_fate(summary->outcome).text);
	report("identical: %s%s, %s%s", processes, format_count(result->epochs, "epoch").text,
	       format_count(result->events, "event").text, fate);
}

static void report_verdict(const struct rrctl_recording *recording,
			   const struct rrctl_summary *summary,
			   const struct rrctl_replay_result *result, bool is_saved)
{
	const struct rrctl_process *child = summary->only ? NULL : summary->process;

	report_limits(recording, summary);
	if (child && child->crashed && child->parent)
		report("note: process %s %s", rrctl_process_name(child).text,
		       describe_fate(child->outcome).text);
	if (result->unclosed_epochs && !recording->is_cut)
		report("note: %s without a closing checkpoint, verified by events alone",
		       format_count(result->unclosed_epochs, "epoch").text);
	if (result->rescheduled && !result->divergences)
		report("note: threads raced; a schedule that verifies was found at try %" PRIu64
		       "%s",
		       result->retries + 1,
		       is_saved ? "" : ". For other commands, save it with -o");
	else if (result->retries)
		report("note: %s tried in all; see --tries",
		       format_count(result->retries + 1, "schedule").text);
	if (result->processes_left)
		report("note: %s not replayed, whose output is missing; see --keep-going",
		       format_count(result->processes_left, "later process").text);
	if (result->divergences)
		report("%s diverged, %" PRIu64 " replayed identically",
		       format_count(result->divergences, "epoch").text, result->epochs);
	else if (result->epochs)
		report_identical(recording, summary, result);
}

/* Epochs are numbered by process, so --from picks one too. */
static int choose(const struct session *session, struct rrctl_recording *recording,
		  struct rrctl_summary *summary, struct rrctl_replay_options *options,
		  struct rrctl_error *error)
{
	const char *path = recording->source.path;
	const struct rrctl_process *only;

	if (pick_process(recording, session->process, &only, error))
		return -1;
	/* An export begins with the process that it was asked for. */
	if (session->host && rrctl_process_count(recording) && is_tree(recording))
		only = rrctl_process_at(recording, 0);
	if (session->from && !only && is_tree(recording))
		only = rrctl_process_default(recording);
	if (rrctl_summary_init(summary, recording, only, error))
		return -1;
	if (only && !only->nr_epochs)
		return rrctl_fail(error, "%s has no epochs of process %s", path,
				  rrctl_process_name(only).text);
	options->process = only;
	if (!session->from || !summary->epochs)
		return 0;
	if (session->from < summary->first_epoch || session->from > summary->last_epoch)
		return rrctl_fail(error,
				  "process %s in %s has no epoch %" PRIu64 ", only %" PRIu64
				  " to %" PRIu64,
				  rrctl_process_name(summary->process).text, path, session->from,
				  summary->first_epoch, summary->last_epoch);
	options->process = summary->process;
	options->skipped_epochs = session->from - summary->first_epoch;
	return 0;
}

/* The copy is kept only if all of it has verified. */
static int replay_into_copy(struct session *session, struct rrctl_recording *recording,
			    struct rrctl_replay_options *options,
			    struct rrctl_replay_result *result, struct rrctl_error *error)
{
	struct output output __cleanup(output_deinit) = OUTPUT_NONE;
	struct rrctl_amendment amendment __cleanup(rrctl_amendment_deinit) = {};
	struct rrctl_replay_options own = *options;

	own.amendment = &amendment;
	if (output_init(&output, session->copy, NULL, session->force, error))
		return -1;
	output_guard(&output);
	if (output_draft(&output, error) ||
	    rrctl_amendment_init(&amendment, recording, output.fd, output.path, error) ||
	    rrctl_replay(recording, &own, result, error))
		return -1;
	if (result->divergences)
		return 0;
	return rrctl_amendment_seal(&amendment)	     ?:
		       output_commit(&output, error) ?:
						       output_close(&output, error);
}

static int replay(struct session *session, struct rrctl_recording *recording,
		  struct rrctl_error *error)
{
	struct rrctl_progress checking = progress_begin("checking");
	struct rrctl_summary summary __cleanup_summary = {};
	struct rrctl_replay_result result;
	struct rrctl_replay_options options = {
		.keep_going = session->keep_going,
		.translate = session->translate,
		.no_counter = session->no_counter,
		.host = session->host,
		.jobs = session->jobs,
		.tries = session->tries,
		.output = session->json || session->quiet ? NULL : show_output,
		.diverged = show_divergence,
		.context = session,
	};
	int failed;

	/* From a later epoch, only the chunks that are needed are read, and each is checked then. */
	if ((!session->from && rrctl_recording_check_bytes(recording, &checking, error)) ||
	    choose(session, recording, &summary, &options, error))
		return -1;
	options.progress = progress_begin("replaying");
	failed = session->copy ? replay_into_copy(session, recording, &options, &result, error) :
				 rrctl_replay(recording, &options, &result, error);
	end_output(session);
	if (failed)
		return -1;

	if (session->translate)
		report("ran %s under the translator",
		       format_count(result.instructions, "instruction").text);
	report_verdict(recording, &summary, &result, session->copy);
	if (session->json)
		print_json(json_pack(
			"{s:o,s:b,s:b,s:I,s:I,s:I,s:b,s:O,s:o,s:I,s:b,s:I,s:o,s:I,s:I,s:I,s:I,s:I}",
			"path", json_text(recording->source.path), "identical",
			result.epochs && !result.divergences, "complete", recording->sealed,
			"epochs", (json_int_t)result.epochs, "events", (json_int_t)result.events,
			"unclosed_epochs", (json_int_t)result.unclosed_epochs, "same_cpu",
			result.same_cpu, "divergences", session->divergences, "limits",
			describe_limits_as_json(recording, &summary), "processes",
			(json_int_t)result.processes, "timed_out", summary.outcome.timed_out,
			"preemptions", (json_int_t)result.preemptions, "instructions",
			session->translate ? json_integer(result.instructions) : json_null(),
			"counted_preemptions", (json_int_t)result.counted, "by_counter",
			(json_int_t)result.by_counter, "counter_setbacks",
			(json_int_t)result.counter_setbacks, "prompted_calls",
			(json_int_t)result.prompted, "tries", (json_int_t)result.retries + 1));
	if (result.divergences)
		return RRCTL_DIVERGED;
	if (!recording->sealed)
		return rrctl_source_incomplete(&recording->source, error);
	return summary.epochs ? 0 : rrctl_fail(error, "%s has no epochs", recording->source.path);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "process", required_argument, NULL, 'p' },
		{ "from", required_argument, NULL, 'f' },
		{ "in-place", no_argument, NULL, 'i' },
		{ "keep-going", no_argument, NULL, 'k' },
		{ "jobs", required_argument, NULL, 'j' },
		{ "tries", required_argument, NULL, 'T' },
		{ "output", required_argument, NULL, 'o' },
		{ "force", no_argument, NULL, 'f' },
		{ "translate", no_argument, NULL, 't' },
		{ "no-counter", no_argument, NULL, 'c' },
		{ "quiet", no_argument, NULL, 'q' },
		{ "raw", no_argument, NULL, 'r' },
		{ "json", no_argument, NULL, 'J' },
		LIVE_OPTION,
		HELP_OPTION,
		{},
	};
	struct rrctl_recording *recording __cleanup_recording = NULL;
	json_auto_t *divergences = json_array();
	struct session session = { .tries = DEFAULT_TRIES, .divergences = divergences };
	const char *live = NULL;
	bool in_place = false;
	struct rrctl_error error;
	int option, status;

	while ((option = next_option(argc, argv, ":fhj:o:p:q", options)) >= 0) {
		if (option == OPTION_HELP || option == OPTION_BAD)
			return option == OPTION_HELP ? 0 : EXIT_USAGE;
		if (option == 'f' && (!parse_count(optarg, &session.from) || !session.from))
			return usage_error("--from needs an epoch's number, not '%s'", optarg);
		if (option == 'j' && (!parse_count(optarg, &session.jobs) || !session.jobs ||
				      session.jobs > RRCTL_JOBS_MAX))
			return usage_error("--jobs needs a number from 1 to %d, not '%s'",
					   RRCTL_JOBS_MAX, optarg);
		if (option == 'T' &&
		    (!parse_count(optarg, &session.tries) || session.tries > RRCTL_TRIES_MAX))
			return usage_error("--tries needs a number up to %d, not '%s'",
					   RRCTL_TRIES_MAX, optarg);
		if (option == 'o')
			session.copy = optarg;
		if (option == OPTION_LIVE)
			live = optarg;
		if (option == 'p')
			session.process = optarg;
		in_place |= option == 'i';
		session.force |= option == 'f';
		session.keep_going |= option == 'k';
		session.translate |= option == 't';
		session.no_counter |= option == 'c';
		session.quiet |= option == 'q';
		session.raw |= option == 'r';
		session.json |= option == 'J';
	}
	if (in_place && (!live || session.process))
		return usage_error("--in-place needs --live, and replays just that process");
	if (in_place && session.jobs > 1)
		return usage_error("--in-place has only the one process, and no use for --jobs");
	if (session.copy && (session.jobs > 1 || !strcmp(session.copy, "-")))
		return usage_error("-o needs the name of a file, and has no use for --jobs");
	/* The machine of a live process has other work to do. */
	if (!session.jobs)
		session.jobs = live || session.copy ? 1 : RRCTL_JOBS_AUTO;
	if (in_place && parse_pid(live, &session.host))
		return EXIT_USAGE;
	for (int stream = RRCTL_STREAM_STDOUT; stream < RRCTL_NR_STREAMS; stream++) {
		session.on_terminal[stream] = isatty(fileno(file_of(stream)));
		session.escapers[stream].keeps_layout = true;
	}

	status = open_epochs(argc, argv, live, &recording) ?: replay(&session, recording, &error);
	return status < 0 ? report_error(&error) : status;
}

const struct command replay_command = {
	.name = "replay",
	.arguments = "[OPTIONS] [FILE]",
	.summary = "Run a recording again, and verify that it does exactly the same",
	.options = LIVE_OPTION_HELP
	"  -p, --process PROCESS  replay only that one, by its pid or name\n"
	"      --from EPOCH       begin at that epoch of one process, without reading earlier ones\n"
	"      --in-place         with --live: inside the process itself, which waits meanwhile\n"
	"      --keep-going       after a divergence, go on from the next checkpoint\n"
	"  -j, --jobs COUNT       replay so many epochs at once (one for each CPU, up to 8)\n"
	"      --tries COUNT      after --threads sync: other schedules for each race (32)\n"
	"  -o, --output COPY      save a copy that has the schedules which were found\n"
	"  -f, --force            replace COPY if it exists\n"
	"      --translate        run all of it under the translator, and count instructions\n"
	"      --no-counter       do not use this machine's branch counter\n"
	"  -q, --quiet            do not show the program's output\n"
	"      --raw              do not escape its control characters on a terminal\n"
	"      --json             print the verdict as JSON, in place of that output\n",
	.run = run,
};
