/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_STALL_H
#define RRCTL_STALL_H

#include <linux/timer.h>

struct rrctl_process;
struct rrctl_thread;

unsigned long rrctl_stall_check_interval(const struct rrctl_process *process);
void rrctl_stall_check_holder(struct rrctl_process *process);
void rrctl_stall_watch_signal(struct rrctl_thread *thread);
void rrctl_stall_timer_expired(struct timer_list *timer);
bool rrctl_stall_is_overdue(struct rrctl_thread *thread);

#endif /* RRCTL_STALL_H */
