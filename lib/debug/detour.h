/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_DEBUG_DETOUR_H
#define RRCTL_DEBUG_DETOUR_H

/*
 * Leaves the recorded past, so that a debugger can call a function. Until the cursor is next moved
 * or sought, which forgets all of it, its view shows the changes.
 */

#include "debug/cursor.h"

struct rrctl_excursion {
	uint32_t tid;
	bool steps;
	const uint64_t *breakpoints; /* in order */
	size_t nr_breakpoints;

	/* Filled in. The kind is a step, a breakpoint, a signal or an interrupt. */
	enum rrctl_halt_kind halt;
	int signal;
	const char *refusal; /* what the thread has asked for that cannot be had; or NULL */
};

bool rrctl_detour_is_taken(const struct rrctl_cursor *cursor);

/* For changing. There is such a thread. */
struct rrctl_thread *rrctl_detour_thread(struct rrctl_cursor *cursor, uint32_t tid);
size_t rrctl_detour_write(struct rrctl_cursor *cursor, uint64_t addr, const void *data,
			  size_t size);

/* Runs that one thread. It can print and allocate; other system calls fail with ENOSYS. */
int rrctl_detour_run(struct rrctl_cursor *cursor, struct rrctl_excursion *excursion);

#endif /* RRCTL_DEBUG_DETOUR_H */
