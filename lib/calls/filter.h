/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CALLS_FILTER_H
#define RRCTL_CALLS_FILTER_H

#include "calls/signature.h"

/* A set of calls. The last stands for all higher numbers. */
struct rrctl_filter {
	bool has[RRCTL_CALLS_MAX + 1];
};

/* From strace's notation: names, %classes and /patterns with commas between, after any "!". */
int rrctl_filter_parse(struct rrctl_filter *filter, const char *text, struct rrctl_error *error);

static inline bool rrctl_filter_has(const struct rrctl_filter *filter, uint32_t nr)
{
	return filter->has[min_u64(nr, RRCTL_CALLS_MAX)];
}

#endif /* RRCTL_CALLS_FILTER_H */
