/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SYSCALL_CLOCK_H
#define RRCTL_SYSCALL_CLOCK_H

#include <linux/types.h>

struct pt_regs;
struct rrctl_thread;

bool rrctl_clock_answer(struct rrctl_thread *thread, struct pt_regs *regs);

#endif /* RRCTL_SYSCALL_CLOCK_H */
