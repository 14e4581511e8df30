/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_STATES_H
#define RRCTL_CLI_STATES_H

#include <linux/rrctl.h>

#include "util/buffer.h"

/* A buffer of struct rrctl_state, by recording and then by process. */
int states_list(struct rrctl_buffer *states, struct rrctl_error *error);
const struct rrctl_state *states_find(const struct rrctl_buffer *states, int pid);

#define for_each_state(state, states)  \
	for ((state) = (states)->data; \
	     (state) && (const void *)(state) < (states)->data + (states)->size; (state)++)

const char *state_word(const struct rrctl_state *state);
size_t state_limits(const struct rrctl_state *state, void (*say)(void *context, const char *limit),
		    void *context);

/* In metrics.c. */
void print_metrics(const struct rrctl_buffer *states);

#endif /* RRCTL_CLI_STATES_H */
