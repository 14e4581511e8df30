/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ERRAND_H
#define RRCTL_ERRAND_H

#include <linux/types.h>

struct rrctl_process;
struct rrctl_thread;

/* Runs in the process's address space, with its tokens. Returns a negative errno or a result. */
typedef s64 rrctl_errand_t(struct rrctl_thread *visitor);

s64 rrctl_errand_run_here(struct rrctl_process *process, rrctl_errand_t *errand, void *context);
s64 rrctl_errand_run(struct rrctl_process *process, rrctl_errand_t *errand);

/* The errands that deal with epochs. */
rrctl_errand_t rrctl_errand_open, rrctl_errand_turn, rrctl_errand_catch_up;
/* A pause ends the epochs of all processes, and only then lets go of what they share. */
rrctl_errand_t rrctl_errand_pause, rrctl_errand_release;

#endif /* RRCTL_ERRAND_H */
