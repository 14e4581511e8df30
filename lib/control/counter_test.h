/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_CONTROL_COUNTER_TEST_H
#define RRCTL_CONTROL_COUNTER_TEST_H

#include <linux/rrctl.h>

#include "control/pmus.h"

/* Returns the calling thread's count so far, or -1 with errno. Its own branches must not vary. */
typedef int64_t (*rrctl_counter_reader)(void *context, enum rrctl_count what);

int rrctl_counter_test(const struct rrctl_pmu *pmu, rrctl_counter_reader reader, void *context,
		       struct rrctl_error *error);
int rrctl_counter_test_module(struct rrctl_error *error);

#endif /* RRCTL_CONTROL_COUNTER_TEST_H */
