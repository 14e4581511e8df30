// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>

void rrctl_error_set(struct rrctl_error *error, enum rrctl_status status, const char *format, ...)
{
	va_list arguments;

	error->status = status;
	error->hint[0] = '\0';
	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
}

void rrctl_error_hint(struct rrctl_error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->hint, sizeof(error->hint), format, arguments);
	va_end(arguments);
}
