/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_PARALLEL_GATE_H
#define RRCTL_PARALLEL_GATE_H

#include <linux/rrctl.h>

struct rrctl_thread;

/* The caller is the thread, at a point, and holds the token. */
long rrctl_gate_pass(struct rrctl_thread *thread, struct rrctl_gate __user *gate);
bool rrctl_gate_lets_out(struct rrctl_thread *thread);

#endif /* RRCTL_PARALLEL_GATE_H */
