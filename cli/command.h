/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_COMMAND_H
#define RRCTL_CLI_COMMAND_H

#include <getopt.h>

#include "util/error.h"

#define EXIT_USAGE 2
#define EXIT_FOUND 4

struct command {
	const char *name;
	const char *arguments;
	const char *summary;
	const char *options; /* their help */
	int (*run)(int argc, char **argv);
};

extern const struct command record_command, attach_command, status_command, export_command,
	checkpoint_command, pause_command, resume_command, rollback_command, detach_command,
	watch_command, doctor_command, replay_command, trace_command, debug_command, core_command,
	diagnose_command, races_command, cut_command, redact_command, reconstruct_command,
	verify_command, dump_command, io_command, info_command, ps_command, ls_command;

/* The one that is running; NULL before that is known. */
extern const struct command *current_command;

/* What next_option() returns besides the options' own values and, at their end, -1. */
enum {
	OPTION_HELP = 'h',
	OPTION_BAD = '?'
};

#define HELP_OPTION                                    \
	{                                              \
		"help", no_argument, NULL, OPTION_HELP \
	}

void begin_command(const struct command *command);
int next_option(int argc, char **argv, const char *letters, const struct option *options);
bool parse_only_json(int argc, char **argv, bool *json, int *status);
int usage_error(const char *format, ...) __printf(1, 2);

#endif /* RRCTL_CLI_COMMAND_H */
