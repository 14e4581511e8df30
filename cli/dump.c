// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>

#include "calls/filter.h"
#include "calls/format.h"
#include "command.h"
#include "describe.h"
#include "pick.h"
#include "progress.h"
#include "report.h"
#include "source.h"
#include "units.h"
#include "when.h"

#define STRING_MAX (1U << 20)

struct dump {
	const char *process;
	const char *live;
	bool json;
	bool all_events;
	bool all_processes;
	struct rrctl_filter filter;
	struct rrctl_when since, until;
	struct rrctl_moment from, to;
	struct rrctl_line line;
	uint64_t shown;
	struct rrctl_error error;
};

static void dump_deinit(struct dump *dump)
{
	rrctl_line_deinit(&dump->line);
}

/* By time, a call counts for as long as it was under way. */
static bool is_wanted(const struct dump *dump, const struct rrctl_event *event)
{
	if ((dump->from.is_time ? event->end_ns : event->number) < dump->from.value ||
	    (dump->to.is_time ? event->ns : event->number) > dump->to.value)
		return false;
	if (!dump->all_events &&
	    (event->kind == RRCTL_EVENT_VDSO || event->kind == RRCTL_EVENT_TRAP))
		return false;
	return !event->call || rrctl_filter_has(&dump->filter, event->call->nr);
}

static json_t *json_span(const struct rrctl_line *line, struct rrctl_stretch span)
{
	return json_stringn(line->text.data + span.start, span.end - span.start);
}

static json_t *call_as_json(const struct rrctl_line *line, const struct rrctl_event *event)
{
	const struct rrctl_call *call = event->call;
	json_t *arguments = json_array();

	for (size_t i = 0; i < line->nr_arguments; i++)
		json_array_append_new(arguments, json_span(line, line->arguments[i]));
	return json_pack("{s:s,s:o,s:o,s:o,s:s?,s:b}", "call", rrctl_call_name(call->nr).text,
			 "arguments", arguments, "result",
			 call->has_result ? json_integer(call->result) : json_null(), "result_text",
			 json_span(line, line->result), "error",
			 rrctl_call_failed(call) ? rrctl_call_error(call).text : NULL, "resumed",
			 call->is_resumed);
}

/* One to a line, since there can be more of them than fit in memory. */
static int print_as_json(struct dump *dump, const struct rrctl_event *event)
{
	static const char *const kinds[] = {
		[RRCTL_EVENT_CALL] = "call", [RRCTL_EVENT_VDSO] = "vdso",
		[RRCTL_EVENT_TRAP] = "trap", [RRCTL_EVENT_SIGNAL] = "signal",
		[RRCTL_EVENT_MARK] = "mark", [RRCTL_EVENT_GAP] = "gap",
		[RRCTL_EVENT_END] = "end",
	};
	const struct rrctl_line *line = &dump->line;
	json_auto_t *object = json_pack(
		"{s:I,s:s,s:I,s:I,s:s,s:o}", "event", (json_int_t)event->number, "utc",
		format_utc(event->utc_ns, true).text, "pid", (json_int_t)event->walk->process->pid,
		"thread", (json_int_t)event->tid, "kind", kinds[event->kind], "text",
		json_span(line, (struct rrctl_stretch){ 0, line->text.size }));

	if (!object || (event->call && json_object_update_new(object, call_as_json(line, event))) ||
	    (event->kind == RRCTL_EVENT_SIGNAL &&
	     json_object_set_new(object, "signal", json_integer(event->record->arg))))
		return rrctl_fail_memory(&dump->error);
	fputs(dump->shown ? ",\n" : "\n", stdout);
	json_dumpf(object, stdout, JSON_ENSURE_ASCII);
	return 0;
}

static int print_event(void *context, const struct rrctl_event *event)
{
	struct dump *dump = context;

	if (!is_wanted(dump, event))
		return 0;
	if (rrctl_line_format(&dump->line, event, &dump->error) ||
	    (dump->json && print_as_json(dump, event)))
		return -1;
	if (!dump->json) {
		printf("%7" PRIu64 " %s %7u %s", event->number,
		       format_utc(event->utc_ns, true).text, event->tid,
		       event->call && event->call->is_resumed ? "<... resumed> " : "");
		fwrite(dump->line.text.data, 1, dump->line.text.size, stdout);
		putchar('\n');
	}
	dump->shown++;
	return ferror(stdout) ? rrctl_fail(&dump->error, "cannot write to standard output: %m") : 0;
}

static int find_span(struct dump *dump, struct rrctl_recording *recording,
		     const struct rrctl_process *process)
{
	if (rrctl_moment_find(recording, process, &dump->since, NULL, &dump->from, &dump->error) ||
	    rrctl_moment_find(recording, process, &dump->until, &dump->from, &dump->to,
			      &dump->error))
		return -1;
	if (dump->from.is_time == dump->to.is_time && dump->from.value > dump->to.value)
		return rrctl_fail(&dump->error, "--since is later than --until");
	return 0;
}

static int print_process(struct dump *dump, struct rrctl_recording *recording,
			 const struct rrctl_process *process)
{
	struct rrctl_walk walk __cleanup_walk = {
		.recording = recording,
		.process = process,
		.meet = print_event,
		.context = dump,
		.error = &dump->error,
	};

	return rrctl_walk_all(&walk);
}

static int print_all(struct dump *dump, struct rrctl_recording *recording)
{
	const struct rrctl_process *picked;
	struct rrctl_progress progress = progress_begin("checking");
	int failed = 0;

	if (rrctl_recording_check_bytes(recording, &progress, &dump->error) ||
	    pick_one_process(recording, dump->process, dump->all_processes ? NULL : "showing",
			     &picked, &dump->error) ||
	    find_span(dump, recording, picked))
		return -1;
	progress_clear();
	if (dump->json)
		putchar('[');
	for (size_t i = 0; i < rrctl_process_count(recording) && !failed; i++) {
		const struct rrctl_process *process = rrctl_process_at(recording, i);

		if (process == picked || (dump->all_processes && process->nr_epochs))
			failed = report_lost_file(recording, process, &dump->error) ?:
					 print_process(dump, recording, process);
	}
	if (failed)
		return -1;
	if (dump->json)
		puts("\n]");
	return recording->sealed ? 0 : rrctl_source_incomplete(&recording->source, &dump->error);
}

static int parse_expression(struct dump *dump)
{
	static const char prefix[] = "trace=";
	bool has_prefix = !strncmp(optarg, prefix, strlen(prefix));

	if (rrctl_filter_parse(&dump->filter, optarg + has_prefix * strlen(prefix), &dump->error))
		return usage_error("-e needs trace=SET: %s", dump->error.message);
	return 0;
}

static int parse_option(struct dump *dump, int option)
{
	uint64_t size;

	switch (option) {
	case 'e':
		return parse_expression(dump);
	case 's':
		if (!parse_count(optarg, &size) || size > STRING_MAX)
			return usage_error("-s needs a number up to %u, not '%s'", STRING_MAX,
					   optarg);
		dump->line.string_max = size;
		return 0;
	case 'S':
		return parse_moment("--since", &dump->since);
	case 'U':
		return parse_moment("--until", &dump->until);
	case 'p':
		dump->process = optarg;
		return 0;
	case OPTION_LIVE:
		dump->live = optarg;
		return 0;
	default:
		dump->all_processes |= option == 'a';
		dump->all_events |= option == 'E';
		dump->line.is_raw |= option == 'r';
		dump->json |= option == 'j';
		return option == OPTION_BAD;
	}
}

static bool is_of_one_process(const struct rrctl_when *when)
{
	return when->kind > RRCTL_WHEN_END && when->kind < RRCTL_WHEN_ELAPSED;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "trace", required_argument, NULL, 'e' },
		{ "since", required_argument, NULL, 'S' },
		{ "until", required_argument, NULL, 'U' },
		{ "string-limit", required_argument, NULL, 's' },
		{ "process", required_argument, NULL, 'p' },
		{ "all", no_argument, NULL, 'a' },
		{ "unseen", no_argument, NULL, 'E' },
		{ "raw", no_argument, NULL, 'r' },
		{ "json", no_argument, NULL, 'j' },
		LIVE_OPTION,
		HELP_OPTION,
		{},
	};
	struct rrctl_recording *recording __cleanup_recording = NULL;
	struct dump dump __cleanup(dump_deinit) = {
		.until.kind = RRCTL_WHEN_END,
		.line.string_max = RRCTL_EXCERPT_BYTES,
	};
	int option, status;

	memset(dump.filter.has, true, sizeof(dump.filter.has));
	while ((option = next_option(argc, argv, ":hae:p:s:", options)) >= 0) {
		if (option == OPTION_HELP)
			return 0;
		if (parse_option(&dump, option))
			return EXIT_USAGE;
	}
	if (dump.json && dump.line.is_raw)
		return usage_error("--raw does not go with --json");
	if (dump.all_processes && dump.process)
		return usage_error("--all does not go with --process");
	if (dump.all_processes &&
	    (is_of_one_process(&dump.since) || is_of_one_process(&dump.until)))
		return usage_error("with --all, --since and --until need times");
	status = open_epochs(argc, argv, dump.live, &recording) ?: print_all(&dump, recording);
	return status < 0 ? report_error(&dump.error) : status;
}

const struct command dump_command = {
	.name = "dump",
	.arguments = "[OPTIONS] [FILE]",
	.summary = "List a process's system calls and signals, as strace would",
	.options = LIVE_OPTION_HELP
	"  -p, --process PROCESS  that one, by its pid or name\n"
	"  -a, --all              every process, one after the other\n"
	"  -e trace=SET           only these calls: names, /REGEX, or classes such as %file,\n"
	"                         %network and %process; after a !, all others\n"
	"      --since WHEN       from start, crash, an event's number, mark:LABEL or a time\n"
	"      --until WHEN       up to that\n"
	"  -s, --string-limit N   bytes of a string, and elements of a list (32)\n"
	"      --unseen           also what strace cannot see: the vDSO, traps and preemptions\n"
	"      --raw              leave strings unescaped\n"
	"      --json             print JSON\n",
	.run = run,
};
