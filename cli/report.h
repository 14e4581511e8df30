/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_REPORT_H
#define RRCTL_CLI_REPORT_H

#include <jansson.h>

#include "util/error.h"

/* The name that messages begin with, after "rrctl"; or NULL. */
extern const char *reporting_command;

void report(const char *format, ...) __printf(1, 2);
int report_error(const struct rrctl_error *error);

json_t *json_text(const char *text);
void json_append_text(void *array, const char *text);
int print_json(json_t *value);
int conclude_output(int status);

#endif /* RRCTL_CLI_REPORT_H */
