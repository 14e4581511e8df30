/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_PROGRAM_H
#define RRCTL_PROGRAM_H

#include <linux/types.h>

struct pt_regs;
struct rrctl_process;
struct rrctl_thread;
struct task_struct;

void rrctl_program_begin(struct rrctl_thread *thread);
bool rrctl_program_is_ready(struct rrctl_thread *thread);
void rrctl_program_returned_to(struct rrctl_thread *thread, const struct pt_regs *regs);
void rrctl_program_release(struct rrctl_process *process);
void rrctl_program_pause(struct rrctl_process *process);
void rrctl_program_release_child(struct rrctl_process *process, struct task_struct *child);
void rrctl_program_set_present(struct rrctl_process *process, bool present);

#endif /* RRCTL_PROGRAM_H */
