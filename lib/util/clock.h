/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_UTIL_CLOCK_H
#define RRCTL_UTIL_CLOCK_H

#include <time.h>

#include "util/base.h"

static inline uint64_t rrctl_wall_time_ns(void)
{
	struct timespec now = {};

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

#endif /* RRCTL_UTIL_CLOCK_H */
