/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_UTIL_ERROR_H
#define RRCTL_UTIL_ERROR_H

#include <rrctl.h>

#include "util/base.h"

void rrctl_error_set(struct rrctl_error *error, enum rrctl_status status, const char *format, ...)
	__printf(3, 4);
void rrctl_error_hint(struct rrctl_error *error, const char *format, ...) __printf(2, 3);

/* These are -1, to be returned. A format may use %m. */
#define rrctl_fail_as(error, status, ...) (rrctl_error_set(error, status, __VA_ARGS__), -1)
#define rrctl_fail(error, ...) rrctl_fail_as(error, RRCTL_FAILED, __VA_ARGS__)
#define rrctl_fail_memory(error) rrctl_fail(error, "out of memory")

static inline void rrctl_progress_report(const struct rrctl_progress *progress, uint64_t done,
					 uint64_t total)
{
	if (progress && progress->report)
		progress->report(progress->context, done, total);
}

#endif /* RRCTL_UTIL_ERROR_H */
