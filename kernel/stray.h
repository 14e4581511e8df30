/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_STRAY_H
#define RRCTL_STRAY_H

#include <linux/types.h>

struct pt_regs;
struct rrctl_process;
struct rrctl_thread;
struct task_struct;

/* Changed by the thread itself with preemption disabled, or while it is off its CPU. */
enum rrctl_stray {
	RRCTL_ARRIVED,
	RRCTL_ROAMING, /* it may be changing memory; counted in its process's nr_roaming */
	RRCTL_PARKED,  /* asleep; it roams again as it wakes */
	RRCTL_QUIET,   /* it changes nothing before it has arrived */
};

int rrctl_strays_enlist(struct rrctl_process *process, struct task_struct *leader);
void rrctl_strays_call(struct rrctl_process *process);
void rrctl_strays_capture(struct rrctl_process *process);

void rrctl_stray_sched_in(struct rrctl_thread *thread);
void rrctl_stray_sched_out(struct rrctl_thread *thread);
void rrctl_stray_attend(struct rrctl_thread *thread, struct pt_regs *regs);
bool rrctl_stray_arrive(struct rrctl_thread *thread, struct pt_regs *regs);
void rrctl_stray_depart(struct rrctl_thread *thread);
void rrctl_stray_follow(struct rrctl_thread *parent, struct task_struct *child);
void rrctl_stray_set(struct rrctl_thread *thread, enum rrctl_stray state);
bool rrctl_process_wants_threads(const struct rrctl_process *process);

#endif /* RRCTL_STRAY_H */
