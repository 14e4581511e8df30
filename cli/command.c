// SPDX-License-Identifier: GPL-2.0-or-later
/* command.c - what the parsing of every command shares. */
#include "command.h"

#include <stdarg.h>
#include <stdio.h>

#include "report.h"

const struct command *current_command;

void begin_command(const struct command *command)
{
	current_command = command;
	reporting_command = command->name;
}

int usage_error(const char *format, ...)
{
	struct rrctl_error error = {};
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error.message, sizeof(error.message), format, arguments);
	va_end(arguments);
	rrctl_error_hint(&error, "see 'rrctl %s%s--help'",
			 current_command ? current_command->name : "", current_command ? " " : "");
	report_error(&error);
	return EXIT_USAGE;
}

/* As getopt_long(), but has already printed the help or the complaint that it returns. */
int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	int option = getopt_long(argc, argv, letters, options, NULL);
	const char *word = argv[optind - 1];

	if (option == OPTION_HELP) {
		printf("Usage: rrctl %s %s\n%s.\n\n%s  -h, --help             show this help\n\n"
		       "See rrctl(1) for more.\n",
		       current_command->name, current_command->arguments, current_command->summary,
		       current_command->options);
	} else if (option == ':') {
		usage_error("%s needs a value", word);
		return OPTION_BAD;
	} else if (option == OPTION_BAD && optopt && strncmp(word, "--", 2)) {
		usage_error("unknown option -%c", optopt);
	} else if (option == OPTION_BAD) {
		usage_error("%s option %s",
			    optopt ? "unexpected value for" : "unknown or ambiguous", word);
	}
	return option;
}

/* For a command whose one option is --json. Returns false if it is to end now, with @status. */
bool parse_only_json(int argc, char **argv, bool *json, int *status)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		HELP_OPTION,
		{},
	};
	int option;

	while ((option = next_option(argc, argv, ":h", options)) == 'j')
		*json = true;
	*status = option == OPTION_HELP ? 0 : EXIT_USAGE;
	return option < 0;
}
