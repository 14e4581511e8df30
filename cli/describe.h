/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_DESCRIBE_H
#define RRCTL_CLI_DESCRIBE_H

#include <jansson.h>
#include <stdio.h>

#include "epoch/names.h"
#include "epoch/summary.h"

struct sha256_text {
	char text[2 * RRCTL_SHA256_SIZE + 1];
};

struct sha256_text describe_sha256(const unsigned char *digest);
struct sha256_text describe_seal(const struct rrctl_recording *recording);
void print_command_line(FILE *stream, const struct rrctl_recording *recording);
bool is_tree(const struct rrctl_recording *recording);
struct rrctl_name describe_fate(struct rrctl_outcome outcome);
json_t *describe_outcome_as_json(struct rrctl_outcome outcome);
json_t *describe_process_as_json(const struct rrctl_recording *recording,
				 const struct rrctl_summary *summary,
				 const struct rrctl_process *process);
json_t *describe_as_json(const struct rrctl_recording *recording,
			 const struct rrctl_summary *summary);
json_t *describe_limits_as_json(const struct rrctl_recording *recording,
				const struct rrctl_summary *summary);
void report_limits(const struct rrctl_recording *recording, const struct rrctl_summary *summary);
int report_lost_file(struct rrctl_recording *recording, const struct rrctl_process *process,
		     struct rrctl_error *error);
void describe_limits(const struct rrctl_recording *recording, const struct rrctl_summary *summary,
		     void (*say)(void *context, const char *limit), void *context);

#endif /* RRCTL_CLI_DESCRIBE_H */
