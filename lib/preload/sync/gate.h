/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The library of --threads sync. What runs between gate_enter() and gate_leave() runs under the
 * process's token, so the log has its order. That is where the C library's own functions go.
 */
#ifndef RRCTL_PRELOAD_SYNC_GATE_H
#define RRCTL_PRELOAD_SYNC_GATE_H

#include <linux/rrctl.h>

#include "preload/preload.h"

#pragma GCC visibility push(hidden)

#define __per_thread __thread __attribute__((__tls_model__("initial-exec")))

struct next {
	const char *name;
	void *function;
};

extern __per_thread volatile struct rrctl_gate gate;

void gate_call(void);
void *find_next(const char *name);
void heap_flush(void);

static inline void gate_enter(void)
{
	if (!gate.depth++ && gate.must_call)
		gate_call();
	in_order();
}

static inline void gate_leave(void)
{
	in_order();
	if (!--gate.depth && gate.must_call)
		gate_call();
}

/* The function that ours stands in for. Only inside the gate. */
#define NEXT(name, type)                                                                         \
	({                                                                                       \
		static struct next next __attribute__((__section__("nexts"))) = { #name, NULL }; \
		if (unlikely(!next.function))                                                    \
			next.function = find_next(#name);                                        \
		(__typeof__(type))next.function;                                                 \
	})

#pragma GCC visibility pop

#endif /* RRCTL_PRELOAD_SYNC_GATE_H */
