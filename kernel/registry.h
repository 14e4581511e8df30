/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_REGISTRY_H
#define RRCTL_REGISTRY_H

#include <linux/types.h>

struct rrctl_process;
struct rrctl_thread;
struct task_struct;

int rrctl_registry_claim(struct rrctl_thread *thread, bool is_stray);
void rrctl_registry_add(struct rrctl_thread *thread);
void rrctl_registry_remove(struct rrctl_thread *thread);
struct rrctl_process *rrctl_registry_get_process(struct task_struct *task);
struct rrctl_process *rrctl_registry_get_lingering(struct task_struct *task);

#endif /* RRCTL_REGISTRY_H */
