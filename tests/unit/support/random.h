/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TESTS_RANDOM_H
#define RRCTL_TESTS_RANDOM_H

#include "util/base.h"

/* Each test has a seed of its own, so that a failure repeats whichever tests ran before it. */
uint64_t random_next(uint64_t *seed);
uint64_t random_below(uint64_t *seed, uint64_t limit);
void random_fill(uint64_t *seed, void *data, size_t size);

#endif /* RRCTL_TESTS_RANDOM_H */
