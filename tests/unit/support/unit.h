/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TESTS_UNIT_H
#define RRCTL_TESTS_UNIT_H

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "util/error.h"

/* Defines a test that needs no fixture. */
#define TEST(name) static void name(void **state __attribute__((__unused__)))

#define assert_contains(text, part)                                     \
	do {                                                            \
		if (!strstr(text, part))                                \
			fail_msg("'%s' does not say '%s'", text, part); \
	} while (0)

#endif /* RRCTL_TESTS_UNIT_H */
