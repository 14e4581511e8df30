/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_UNITS_H
#define RRCTL_CLI_UNITS_H

#include "util/clock.h"

struct quantity {
	char text[40];
};

bool parse_size(const char *text, uint64_t *bytes);
bool parse_duration(const char *text, uint64_t *ns);
bool parse_epochs(const char *text, uint64_t *count);
bool parse_count(const char *text, uint64_t *count);

bool parse_percent(const char *text, uint64_t *permille);

struct quantity format_size(uint64_t bytes);
struct quantity format_duration(uint64_t ns);
struct quantity format_utc(uint64_t ns, bool precise);
struct quantity format_count(uint64_t count, const char *noun);

#endif /* RRCTL_CLI_UNITS_H */
