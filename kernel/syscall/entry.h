/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SYSCALL_ENTRY_H
#define RRCTL_SYSCALL_ENTRY_H

struct rrctl_thread;

void rrctl_entry_arm(struct rrctl_thread *thread);
void rrctl_entry_disarm(struct rrctl_thread *thread);

#endif /* RRCTL_SYSCALL_ENTRY_H */
