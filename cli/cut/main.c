// SPDX-License-Identifier: GPL-2.0-or-later
/* main.c - "rrctl cut". */
#include <fcntl.h>

#include "../command.h"
#include "../cutting.h"
#include "../pick.h"
#include "../report.h"
#include "../source.h"
#include "findings.h"
#include "flow/flow.h"
#include "util/io.h"
#include "util/lines.h"

/* What getopt_long() returns for a word that is no option. */
#define OPTION_WORD 1

struct request {
	struct rrctl_buffer sources; /* of char * */
	const char *process;
	const char *live;
	const char *path;
	const char *picture_path;
	const char *given_plan;
	bool wants_plan;
	bool names_boundary;
	bool force;
	bool json;
	bool is_among_targets; /* the last word was one */

	struct rrctl_boundary boundary;
	struct findings findings;
	struct cutting cutting;
	struct output output;
};

static void request_deinit(struct request *request)
{
	output_deinit(&request->output);
	rrctl_recording_close(request->cutting.recording);
	findings_deinit(&request->findings);
	rrctl_boundary_deinit(&request->boundary);
	rrctl_buffer_deinit(&request->sources);
}

static bool looks_like_recording(const char *path)
{
	int fd __cleanup_close = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const char *suffix = strrchr(path, '.');
	char magic[sizeof(RRCTL_MAGIC) - 1];

	return (suffix && !strcmp(suffix, ".rrctl")) ||
	       (fd >= 0 && pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
		!memcmp(magic, RRCTL_MAGIC, sizeof(magic)));
}

static int add_word(struct request *request, char *word, bool is_target)
{
	struct rrctl_error error;

	request->is_among_targets = is_target;
	if (is_target && !*word)
		return usage_error(
			"--target needs the name of a library, a source file or a function");
	if (is_target ? rrctl_boundary_add_target(&request->boundary, word, &error) :
			rrctl_buffer_append(&request->sources, &word, sizeof(word), &error))
		return usage_error("%s", error.message);
	return 0;
}

static int parse_boundary(struct request *request)
{
	request->names_boundary = true;
	for (enum rrctl_division_kind kind = 0; kind < RRCTL_NR_DIVISION_KINDS; kind++) {
		request->findings.chosen = kind;
		if (!strcasecmp(optarg, boundary_words[kind]))
			return 0;
	}
	return usage_error("--boundary is minimum, target or calls, not '%s'", optarg);
}

static int parse_option(struct request *request, int option)
{
	if (option == OPTION_WORD)
		return add_word(request, optarg,
				request->is_among_targets && !looks_like_recording(optarg));
	if (option == 't')
		return add_word(request, optarg, true);
	request->is_among_targets = false;
	request->wants_plan |= option == 'P';
	request->force |= option == 'f';
	request->json |= option == 'J';
	if (option == 'o')
		request->path = optarg;
	if (option == 'g')
		request->picture_path = optarg;
	if (option == 'y')
		request->given_plan = optarg;
	if (option == 'p')
		request->process = optarg;
	if (option == OPTION_LIVE)
		request->live = optarg;
	return option == 'b' ? parse_boundary(request) : option == OPTION_BAD;
}

static int check_request(const struct request *request)
{
	const char *picture = request->picture_path;

	if (request->given_plan && (request->boundary.targets.size || request->wants_plan ||
				    request->names_boundary || request->picture_path))
		return usage_error(
			"--by-plan has its boundary, and no use for --target, --plan, --boundary or --graph");
	if (!request->given_plan && !request->boundary.targets.size)
		return usage_error("name a library, a source file or a function with --target");
	if (!request->path || !strcmp(request->path, "-"))
		return usage_error("name the %s with -o", request->wants_plan ? "plan" : "cut");
	if (output_is_open_as(request->path, STDOUT_FILENO) ||
	    (picture && (!strcmp(picture, "-") || output_is_open_as(picture, STDOUT_FILENO))))
		return usage_error("standard output is for the report; name a file");
	if (request->sources.size > sizeof(char *) && !request->wants_plan)
		return usage_error("only --plan takes several recordings; is '%s' a target?",
				   ((char **)request->sources.data)[1]);
	return 0;
}

/* Returns an exit status, or -1. */
static int open_next(struct request *request, size_t index, struct rrctl_error *error)
{
	char *path = request->sources.size ? ((char **)request->sources.data)[index] : NULL;
	const struct rrctl_target_name *targets = request->boundary.targets.data;
	size_t count =
		request->given_plan ? 0 : rrctl_buffer_count(&request->boundary.targets, *targets);
	struct cutting *cutting = &request->cutting;
	int status;

	rrctl_recording_close(TAKE(cutting->recording));
	if (!path && !request->live && count > 1)
		report("no recording is named, since '%s' counts as a target",
		       targets[count - 1].text);
	optind = 0;
	status = open_source(!!path, &path, request->live, &cutting->recording);
	if (status)
		return status;
	if (output_spare(request->path, cutting->recording->source.fd, error) ||
	    (request->picture_path &&
	     output_spare(request->picture_path, cutting->recording->source.fd, error)))
		return -1;
	if (!cutting->recording->sealed)
		report("note: %s is incomplete, and so is any cut of it",
		       cutting->recording->source.path);
	return pick_one_process(cutting->recording, request->process, "cutting", &cutting->process,
				error);
}

/* Likewise. The first recording is open. */
static int choose_boundary(struct request *request, struct rrctl_error *error)
{
	struct findings *findings = &request->findings;
	size_t count = rrctl_buffer_count(&request->sources, char *) ?: 1;

	findings->graph = rrctl_graph_create(error);
	if (!findings->graph)
		return -1;
	for (size_t i = 0; i < count; i++) {
		int status = i ? open_next(request, i, error) : 0;
		struct rrctl_cut_options options = cutting_options(&request->cutting, "measuring");

		if (status || rrctl_flow_measure(findings->graph, request->cutting.recording,
						 &request->boundary, &options))
			return status ?: -1;
	}
	if (rrctl_flow_check_targets(findings->graph, &request->boundary) ||
	    findings_divide(findings))
		return -1;
	return rrctl_division_export(&findings->divisions[findings->chosen], findings->graph,
				     &request->boundary);
}

static int write_text(const struct request *request, bool is_picture, struct output *output,
		      struct rrctl_error *error)
{
	char *text __cleanup_free = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	int failed = 0;

	if (!stream)
		return rrctl_fail_memory(error);
	if (is_picture)
		findings_draw(&request->findings, stream);
	else
		failed = rrctl_boundary_print(&request->boundary, stream, error);
	if (fclose(stream) || failed)
		return rrctl_fail_memory(error);
	if (size > RRCTL_LINES_BYTES_MAX)
		return rrctl_fail(error, "%s would be larger than the %d MiB that a plan can have",
				  output->path, RRCTL_LINES_BYTES_MAX >> 20);
	if (rrctl_write_all(output->fd, text, size))
		return rrctl_fail(error, "cannot write %s: %m", output->path);
	return 0;
}

static int save_picture(const struct request *request, struct rrctl_error *error)
{
	struct output output __cleanup(output_deinit) = OUTPUT_NONE;

	if (output_init(&output, request->picture_path, NULL, request->force, error) ||
	    write_text(request, true, &output, error) || output_commit(&output, error))
		return -1;
	return output_close(&output, error);
}

static json_t *number_unless_plan(const struct request *request, uint64_t number)
{
	return request->wants_plan ? json_null() : json_integer((json_int_t)number);
}

static int describe(const struct request *request)
{
	const struct rrctl_cut_result *result = &request->cutting.result;
	json_t *json;

	if (!request->json && request->findings.graph)
		findings_print(&request->findings);
	if (request->wants_plan)
		report("saved %s, for 'rrctl record --cut'", request->path);
	else
		cutting_describe(&request->cutting, request->path);
	if (!request->json)
		return 0;
	json = json_pack("{s:o, s:I, s:o, s:o, s:o, s:o, s:o}", "path", json_text(request->path),
			 "whole_bytes", (json_int_t)request->cutting.recording->source.size,
			 "size_bytes", number_unless_plan(request, result->size_bytes), "visits",
			 number_unless_plan(request, result->visits), "memory_bytes",
			 number_unless_plan(request, result->memory_bytes), "instructions",
			 number_unless_plan(request, result->instructions), "all_instructions",
			 number_unless_plan(request, result->all_instructions));
	if (request->findings.graph)
		findings_add_to_json(&request->findings, json);
	return print_json(json) ? RRCTL_FAILED : 0;
}

/* Returns an exit status, or -1. */
static int cut(struct request *request, struct rrctl_error *error)
{
	struct output *output = &request->output;
	int status;

	if (request->given_plan &&
	    rrctl_boundary_read(&request->boundary, request->given_plan, error))
		return -1;
	status = open_next(request, 0, error);
	if (status || output_init(output, request->path, NULL, request->force, error))
		return status ?: -1;
	output_guard(output);
	if (output_is_also(request->path, request->picture_path) ||
	    output_is_also(request->path, request->given_plan))
		return rrctl_fail(error, "%s is named for two things", request->path);
	if (request->picture_path && output_foresee(request->picture_path, request->force, error))
		return -1;
	status = request->given_plan ? 0 : choose_boundary(request, error);
	if (status)
		return status;
	if ((request->wants_plan ? write_text(request, false, output, error) :
				   cutting_write(&request->cutting, output, error)) ||
	    (request->picture_path && save_picture(request, error)) ||
	    output_commit(output, error) || output_close(output, error))
		return -1;
	return describe(request);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "target", required_argument, NULL, 't' },
		{ "plan", no_argument, NULL, 'P' },
		{ "by-plan", required_argument, NULL, 'y' },
		{ "boundary", required_argument, NULL, 'b' },
		{ "graph", required_argument, NULL, 'g' },
		{ "output", required_argument, NULL, 'o' },
		{ "force", no_argument, NULL, 'f' },
		{ "process", required_argument, NULL, 'p' },
		{ "json", no_argument, NULL, 'J' },
		LIVE_OPTION,
		HELP_OPTION,
		{},
	};
	struct request request __cleanup(request_deinit) = { .cutting.boundary = &request.boundary,
							     .output = OUTPUT_NONE };
	struct rrctl_error error;
	int option, status;

	while ((option = next_option(argc, argv, "-:ho:fp:t:", options)) >= 0) {
		if (option == OPTION_HELP)
			return 0;
		if (parse_option(&request, option))
			return EXIT_USAGE;
	}
	for (; optind < argc; optind++) {
		if (add_word(&request, argv[optind], false))
			return EXIT_USAGE;
	}
	status = check_request(&request) ?: cut(&request, &error);
	return status < 0 ? report_error(&error) : status;
}

int main(int argc, char **argv)
{
	opterr = 0;
	begin_command(&cut_command);
	return conclude_output(run(argc, argv));
}
