// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>

#include "control/findings.h"
#include "options.h"
#include "report.h"
#include "text.h"
#include "units.h"

struct listing {
	json_t *irreversible;
	json_t *obstacles;
};

static void list(void *context, const struct rrctl_finding *finding, const char *text)
{
	bool is_obstacle = finding->kind >= RRCTL_OBSTACLE_FIRST;
	struct listing *listing = context;

	json_array_append_new(is_obstacle ? listing->obstacles : listing->irreversible,
			      json_pack("{s:s,s:o,s:i,s:I,s:o,s:I}", "kind",
					rrctl_finding_kind_name(finding), "text", json_text(text),
					"number", finding->number, "amount",
					(json_int_t)finding->amount, "name",
					json_text(finding->name[0] ? finding->name : NULL),
					"others", (json_int_t)finding->others));
}

static void print_irreversible(const struct listing *listing)
{
	const json_t *item;
	size_t index;

	json_array_foreach(listing->irreversible, index, item) {
		fputs("cannot be undone: ", stdout);
		print_escaped(stdout, json_string_value(json_object_get(item, "text")) ?: "");
		putchar('\n');
	}
	fflush(stdout);
}

static int roll_back(int pid, struct rrctl_rollback *request, bool as_json)
{
	json_auto_t *irreversible = json_array();
	json_auto_t *obstacles = json_array();
	struct listing listing = { irreversible, obstacles };
	struct rrctl_error error;
	uint64_t epoch = 0;
	bool is_done;

	request->found = list;
	request->context = &listing;
	is_done = !rrctl_process_rollback(pid, request, &epoch, &error);
	if (as_json)
		print_json(json_pack("{s:i,s:b,s:o,s:O,s:O}", "pid", pid, "done", is_done, "epoch",
				     epoch ? json_integer(epoch) : json_null(), "irreversible",
				     irreversible, "obstacles", obstacles));
	else if (!json_array_size(obstacles))
		print_irreversible(&listing);

	if (is_done) {
		report("pid %d is back at the start of epoch %" PRIu64, pid, epoch);
		return 0;
	}
	if (json_array_size(irreversible) && !json_array_size(obstacles) &&
	    !request->allows_irreversible)
		rrctl_error_hint(&error,
				 "to go back all the same: rrctl rollback %d --to %" PRIu64
				 " --allow-irreversible",
				 pid, epoch);
	return report_error(&error);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "to", required_argument, NULL, 't' },
		{ "allow-irreversible", no_argument, NULL, 'a' },
		{ "json", no_argument, NULL, 'j' },
		HELP_OPTION,
		{},
	};
	struct rrctl_rollback request = { .size = sizeof(request) };
	bool as_json = false;
	int option, pid;

	while ((option = next_option(argc, argv, ":h", options)) >= 0) {
		if (option == OPTION_HELP || option == OPTION_BAD)
			return option == OPTION_HELP ? 0 : EXIT_USAGE;
		if (option == 't' && (!parse_count(optarg, &request.epoch) || !request.epoch))
			return usage_error("--to needs an epoch's number, not '%s'", optarg);
		request.allows_irreversible |= option == 'a';
		as_json |= option == 'j';
	}
	return parse_only_pid(argc, argv, &pid) ?: roll_back(pid, &request, as_json);
}

const struct command rollback_command = {
	.name = "rollback",
	.arguments = "[OPTIONS] PID",
	.summary = "Put a process back at the start of an epoch, to run on from there",
	.options =
		"      --to EPOCH         that one, and not the current one\n"
		"      --allow-irreversible\n"
		"                         even if bytes have been sent or consumed, or files written\n"
		"      --json             list those as JSON\n",
	.run = run,
};
