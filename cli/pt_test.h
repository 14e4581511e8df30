/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_PT_TEST_H
#define RRCTL_CLI_PT_TEST_H

#include "trace/check.h"

int pt_test(struct rrctl_check_result *result, struct rrctl_error *error);

#endif /* RRCTL_CLI_PT_TEST_H */
