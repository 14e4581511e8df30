// SPDX-License-Identifier: GPL-2.0-or-later
/* pause.c - the commands pause and resume. */
#include "control/control.h"
#include "options.h"
#include "report.h"
#include "states.h"

struct request {
	bool resumes;
	bool recording;
	bool all;
	int pid;
};

static int control(enum rrctl_cmd command, const struct rrctl_state *state)
{
	struct rrctl_subject subject = { state->pid, state->process, state->recording };
	struct rrctl_error error;

	return rrctl_control(command, &subject, NULL, &error) ? report_error(&error) : 0;
}

static int act_on_all(const struct request *request)
{
	struct rrctl_buffer states __cleanup_buffer = {};
	const struct rrctl_state *state;
	struct rrctl_error error;
	uint64_t done = 0;
	int status = 0;

	if (states_list(&states, &error))
		return report_error(&error);
	for_each_state(state, &states) {
		if (state->flags & RRCTL_STATE_OVER)
			continue;
		if (state->recording != done)
			status =
				control(request->resumes ? RRCTL_CMD_RESUME : RRCTL_CMD_PAUSE, state) ?:
					status;
		done = state->recording;
	}
	return status;
}

/* Undoes whichever pause there is. A held crash then takes its course, so the thaw comes last. */
static int resume(const struct request *request, struct rrctl_error *error)
{
	struct rrctl_buffer states __cleanup_buffer = {};
	const struct rrctl_state *state;

	if (states_list(&states, error))
		return -1;
	state = states_find(&states, request->pid);
	if ((request->recording || (state && (state->flags & RRCTL_STATE_PAUSED))) &&
	    rrctl_process_resume_recording(request->pid, error))
		return -1;
	return request->recording ? 0 : rrctl_process_thaw(request->pid, error);
}

static int act(const struct request *request)
{
	struct rrctl_error error;
	int failed;

	if (request->resumes)
		failed = resume(request, &error);
	else if (request->recording)
		failed = rrctl_process_pause_recording(request->pid, &error);
	else
		failed = rrctl_process_freeze(request->pid, &error);
	return failed ? report_error(&error) : 0;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "recording", no_argument, NULL, 'r' },
		{ "all", no_argument, NULL, 'a' },
		HELP_OPTION,
		{},
	};
	struct request request = { .resumes = current_command == &resume_command };
	int option;

	while ((option = next_option(argc, argv, ":h", options)) >= 0) {
		if (option == OPTION_HELP || option == OPTION_BAD)
			return option == OPTION_HELP ? 0 : EXIT_USAGE;
		request.recording |= option == 'r';
		request.all |= option == 'a';
	}
	if (!request.all)
		return parse_only_pid(argc, argv, &request.pid) ?: act(&request);
	if (optind < argc)
		return usage_error("--all takes no pid");
	if (!request.recording && !request.resumes)
		return usage_error("--all pauses only recordings; add --recording");
	return act_on_all(&request);
}

const struct command pause_command = {
	.name = "pause",
	.arguments = "PID | --recording PID | --recording --all",
	.summary = "Freeze a recorded process, or pause only its recording",
	.options = "      --recording        let it run on at full speed, and keep its epochs\n"
		   "      --all              do that to every recording\n",
	.run = run,
};

const struct command resume_command = {
	.name = "resume",
	.arguments = "[--recording] PID | --all",
	.summary = "Thaw a process, and resume its recording",
	.options = "      --recording        resume only the recording\n"
		   "      --all              resume every recording\n",
	.run = run,
};
