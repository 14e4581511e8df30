// SPDX-License-Identifier: GPL-2.0-or-later
/* main.c - rrctl-reconstruct, which "rrctl reconstruct" runs. */
#include <inttypes.h>
#include <sched.h>

#include "command.h"
#include "pick.h"
#include "progress.h"
#include "replay/replay.h"
#include "report.h"
#include "results.h"
#include "source.h"
#include "text.h"
#include "units.h"

#define DEFAULT_TIMEOUT_NS (30 * NS_PER_SECOND)
/* They share a fixed amount of memory. */
#define DEFAULT_JOBS_MAX 4

struct request {
	const char *process;
	bool json;
	struct results results;
	struct rrctl_reconstruct_options options;
	struct rrctl_buffer assumptions;
	struct rrctl_buffer folders;
};

static void request_deinit(struct request *request)
{
	json_decref(request->results.report);
	rrctl_buffer_deinit(&request->assumptions);
	rrctl_buffer_deinit(&request->folders);
}

static void add_figures(json_t *report, const struct rrctl_reconstruction *work)
{
	const struct rrctl_reconstruct_figures *figures = &work->figures;
	const struct {
		const char *name;
		uint64_t value;
	} numbers[] = {
		{ "instructions", figures->instructions },
		{ "variables", figures->variables },
		{ "constraints", figures->constraints },
		{ "sets", figures->sets },
		{ "hard_sets", figures->hard_sets },
		{ "guesses", figures->guesses },
		{ "tries", figures->tries },
		{ "solving_ns", figures->solving_ns },
		{ "peak_memory_bytes", figures->peak_bytes },
		{ "key_values", rrctl_buffer_count(&work->path->values, uint64_t) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		json_object_set_new(report, numbers[i].name, json_integer(numbers[i].value));
	json_object_set_new(report, "from_exec", json_boolean(work->path->is_from_exec));
}

static void print_files(const json_t *report)
{
	const json_t *input, *name;
	size_t i;

	json_array_foreach(json_object_get(report, "inputs"), i, input) {
		print_shell_word(stdout, json_string_value(json_object_get(input, "path")));
		printf(": %s",
		       format_size(json_integer_value(json_object_get(input, "size_bytes"))).text);
		name = json_object_get(input, "opened_as");
		if (json_is_string(name)) {
			fputs(", opened as ", stdout);
			print_shell_word(stdout, json_string_value(name));
		}
		putchar('\n');
	}
	print_shell_word(stdout, json_string_value(json_object_get(report, "recording")));
	putchar('\n');
}

static void describe(const struct rrctl_reconstruction *work)
{
	const struct rrctl_path *path = work->path;
	struct rrctl_outcome outcome = { path->end.stop, path->end.stop_detail, path->timed_out,
					 !path->end.stop };

	report("reproduced: on these inputs, and the other answers to its calls that are in the recording,"
	       " the program follows the path for all its %" PRIu64 " instructions; %s",
	       work->figures.instructions,
	       outcome.is_running ? "the path ends before the process does" :
				    rrctl_outcome_name(outcome).text);
	if (!path->is_from_exec)
		report("it begins in the middle of the run, from a state that only the recording has");
}

static void plan(const struct request *request, const struct rrctl_reconstruction *work)
{
	struct rrctl_error error;

	if (results_save_plan(&request->results, work, &error))
		report_error(&error);
	else
		rrctl_error_hint(
			work->error,
			"record the failure again with --values %s; or give that to 'rrctl redact'",
			json_string_value(json_object_get(request->results.report, "plan")));
}

static int reconstruct(struct request *request, const struct rrctl_path *path,
		       struct rrctl_error *error)
{
	struct rrctl_reconstruction work __cleanup(
		rrctl_reconstruction_deinit) = { .path = path,
						 .options = &request->options,
						 .error = error };
	json_t *report = request->results.report;
	int failed = rrctl_reconstruction_init(&work) ||
		     results_prepare(&request->results, &work) ||
		     rrctl_reconstruction_solve(&work) || results_save(&request->results, &work);

	progress_clear();
	add_figures(report, &work);
	if (work.wanted.count)
		plan(request, &work);
	if (failed)
		return -1;
	if (!request->json)
		print_files(report);
	fflush(stdout);
	describe(&work);
	return 0;
}

static int open_and_reconstruct(struct request *request, struct rrctl_recording *recording,
				struct rrctl_error *error)
{
	struct rrctl_path path __cleanup_path = {};
	const struct rrctl_process *process;

	if (!recording->is_redacted) {
		rrctl_error_set(error, RRCTL_FAILED, "%s is not redacted, so it has its inputs",
				recording->source.path);
		rrctl_error_hint(error,
				 "'rrctl io' extracts them, and 'rrctl redact' takes them out");
		return -1;
	}
	if (!recording->sealed)
		return rrctl_source_incomplete(&recording->source, error);
	if (pick_process(recording, request->process, &process, error))
		return -1;
	process = process ?: rrctl_process_default(recording);
	if (!process)
		return rrctl_fail(error, "%s has no process", recording->source.path);
	if (!request->process && rrctl_process_count(recording) > 1)
		report("reconstructing process %s; -p picks another",
		       rrctl_process_name(process).text);
	request->options.following = progress_begin("following the path");
	request->options.solving = progress_begin("solving");
	request->options.running = progress_begin("running on the inputs");
	return rrctl_path_read(&path, recording, process, error) ?:
								   reconstruct(request, &path, error);
}

static int parse_number(const char *name, uint64_t most, uint64_t *number)
{
	if (!parse_count(optarg, number) || !*number || *number > most)
		return usage_error("%s needs a number from 1 to %" PRIu64 ", not '%s'", name, most,
				   optarg);
	return 0;
}

static int parse_option(struct request *request, int option)
{
	struct rrctl_reconstruct_options *options = &request->options;
	uint64_t jobs;

	switch (option) {
	case 'a':
		if (rrctl_assumption_check(optarg))
			return usage_error("cannot assume %s: %s", optarg,
					   rrctl_assumption_check(optarg));
		options->nr_assumptions++;
		rrctl_push(&request->assumptions, char *, optarg);
		options->assumptions = request->assumptions.data;
		return 0;
	case 'b':
		options->nr_folders++;
		rrctl_push(&request->folders, char *, optarg);
		options->folders = request->folders.data;
		return 0;
	case 't':
		if (!parse_duration(optarg, &options->timeout_ns) || !options->timeout_ns ||
		    options->timeout_ns > RRCTL_SPAN_NS_MAX)
			return usage_error(
				"--timeout needs a duration such as 30s or 5min, not '%s'", optarg);
		return 0;
	case 'j':
		if (parse_number("--jobs", RRCTL_JOBS_MAX, &jobs))
			return EXIT_USAGE;
		options->jobs = jobs;
		return 0;
	case 'r':
		return parse_number("--random-plan", UINT32_MAX, &options->random_keys);
	default:
		options->sets = option == 's' ? optarg : options->sets;
		options->keeps_whole |= option == 'n';
		request->results.folder = option == 'o' ? optarg : request->results.folder;
		request->results.force |= option == 'f';
		request->process = option == 'p' ? optarg : request->process;
		request->json |= option == 'J';
		return option == OPTION_BAD ? EXIT_USAGE : 0;
	}
}

static unsigned int count_cpus(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) ? 1 : CPU_COUNT(&cpus);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "assume", required_argument, NULL, 'a' },
		{ "binaries", required_argument, NULL, 'b' },
		{ "timeout", required_argument, NULL, 't' },
		{ "jobs", required_argument, NULL, 'j' },
		{ "sets", required_argument, NULL, 's' },
		{ "no-split", no_argument, NULL, 'n' },
		{ "random-plan", required_argument, NULL, 'r' },
		{ "output", required_argument, NULL, 'o' },
		{ "force", no_argument, NULL, 'f' },
		{ "process", required_argument, NULL, 'p' },
		{ "json", no_argument, NULL, 'J' },
		HELP_OPTION,
		{},
	};
	struct rrctl_recording *recording __cleanup_recording = NULL;
	struct request request __cleanup(request_deinit) = {
		.results.report = json_pack("{s:n,s:[],s:n}", "recording", "inputs", "plan"),
		.options = { .timeout_ns = DEFAULT_TIMEOUT_NS,
			     .jobs = min_u64(count_cpus(), DEFAULT_JOBS_MAX) },
	};
	struct rrctl_error error;
	int option, status;

	while ((option = next_option(argc, argv, ":ho:fp:j:", options)) >= 0) {
		if (option == OPTION_HELP)
			return 0;
		if (parse_option(&request, option))
			return EXIT_USAGE;
	}
	if (!request.results.folder || !request.results.folder[0])
		return usage_error("name a folder for the results with -o");
	status = open_any_source(argc, argv, NULL, &recording);
	if (status)
		return status;
	status = open_and_reconstruct(&request, recording, &error);
	json_object_set_new(request.results.report, "reproduced", json_boolean(!status));
	json_object_set_new(request.results.report, "error",
			    json_text(status ? error.message : NULL));
	if (request.json && print_json(TAKE(request.results.report)))
		return RRCTL_FAILED;
	return status ? report_error(&error) : 0;
}

static void run_out_of_memory(void)
{
	report("out of memory");
	exit(RRCTL_FAILED);
}

int main(int argc, char **argv)
{
	opterr = 0;
	begin_command(&reconstruct_command);
	rrctl_exhausted = run_out_of_memory;
	return conclude_output(run(argc, argv));
}
