// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "command.h"
#include "report.h"

static const struct command *const commands[] = {
	&record_command,     &attach_command, &status_command,	    &export_command,
	&checkpoint_command, &pause_command,  &resume_command,	    &rollback_command,
	&detach_command,     &watch_command,  &replay_command,	    &debug_command,
	&trace_command,	     &core_command,   &diagnose_command,    &races_command,
	&cut_command,	     &redact_command, &reconstruct_command, &dump_command,
	&io_command,	     &verify_command, &info_command,	    &ps_command,
	&ls_command,	     &doctor_command,
};

static void print_help(FILE *stream)
{
	fputs("Usage: rrctl COMMAND [OPTIONS]\nA flight recorder for Linux processes.\n\n", stream);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stream, "  %-11s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nSee 'rrctl COMMAND --help', 'rrctl --version' and rrctl(1).\n", stream);
}

static bool is_help(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

static int run(int argc, char **argv)
{
	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		printf("rrctl %s\n", rrctl_version());
		return 0;
	}
	if (argc == 2 && is_help(argv[1])) {
		print_help(stdout);
		return 0;
	}

	if (argc == 3 && is_help(argv[1])) {
		argv[1] = argv[2];
		argv[2] = "--help";
	}
	argc--;
	argv++;
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(argv[0], commands[i]->name)) {
			begin_command(commands[i]);
			return current_command->run(argc, argv);
		}
	}
	return usage_error("unknown command '%s'", argv[0]);
}

int main(int argc, char **argv)
{
	opterr = 0;
	return conclude_output(run(argc, argv));
}
