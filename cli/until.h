/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_UNTIL_H
#define RRCTL_CLI_UNTIL_H

#include "run.h"

int until_fail(const struct run_plan *plan, uint64_t runs, struct output *output,
	       struct run_result *result, bool *saved);

#endif /* RRCTL_CLI_UNTIL_H */
