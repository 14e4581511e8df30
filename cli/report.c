// SPDX-License-Identifier: GPL-2.0-or-later
/* report.c - messages, which go to stderr, and JSON, which goes to stdout. Both are escaped. */
#include "report.h"

#include <stdarg.h>

#include "progress.h"
#include "text.h"

const char *reporting_command;

void report(const char *format, ...)
{
	char message[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);

	progress_clear();
	fflush(stdout);
	fprintf(stderr, "rrctl%s%s: ", reporting_command ? " " : "", reporting_command ?: "");
	print_escaped(stderr, message);
	fputc('\n', stderr);
}

/* Returns the exit status for it. */
int report_error(const struct rrctl_error *error)
{
	report("%s", error->message);
	if (error->hint[0]) {
		fputs("hint: ", stderr);
		print_escaped(stderr, error->hint);
		fputc('\n', stderr);
	}
	return error->status;
}

/* A string from any bytes; null for NULL. */
json_t *json_text(const char *text)
{
	char *valid __cleanup_free = text ? valid_utf8(text) : NULL;

	return valid ? json_string(valid) : json_null();
}

/* @array is untyped, so that this can be a callback. */
void json_append_text(void *array, const char *text)
{
	json_array_append_new(array, json_text(text));
}

/* Takes over @value, and returns the exit status. */
int print_json(json_t *value)
{
	progress_clear();
	if (!value) {
		report("out of memory");
		return RRCTL_FAILED;
	}
	json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	json_decref(value);
	putchar('\n');
	return 0;
}

/* Returns the exit status, which is a failure after all if the results could not be written. */
int conclude_output(int status)
{
	if ((fflush(stdout) || ferror(stdout)) && !status) {
		report("cannot write to standard output: %m");
		return RRCTL_FAILED;
	}
	return status;
}
