/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_PROCESS_H
#define RRCTL_PROCESS_H

#include "clues.h"
#include "preempt.h"
#include "tree.h"
#include "vdso.h"

/*
 * The recording of one address space at a time: a process's, through its execs. It runs until it is
 * stopped: by the process's end, by request or by giving way. Then its threads leave one by one,
 * and the finishing work says farewell as soon as nobody holds the token.
 *
 * A thread of another process that shares the address space, as after vfork, is a lodger. It is
 * recorded like any other thread, but its exit, crash or exec is not the process's.
 */
struct rrctl_process {
	struct kref refs; /* each thread, and the tree until the farewell */
	struct work_struct finish;
	struct work_struct release;

	/* Constant, once it has begun. */
	struct rrctl_tree *tree;
	struct pid *pid;
	u32 number;

	spinlock_t threads_lock; /* guards the next group */
	struct list_head threads;
	unsigned int nr_threads; /* also read racily */
	unsigned int nr_lodgers; /* likewise */
	enum rrctl_stop stop;	 /* set once */
	u32 stop_detail;

	struct rrctl_token token;
	struct rrctl_vdso vdso;
	struct rrctl_sharer sharer;
	struct timer_list epoch_timer;
	const struct mm_struct *mm; /* compared, and never followed */

	/* Under the token; once that is retired, the finishing work's. */
	bool started;
	struct rrctl_epoch *epoch;    /* the open one, if any */
	struct rrctl_log *log;	      /* its log */
	struct rrctl_epoch *farewell; /* until it is said */
	struct rrctl_checkpoint *newest;
	u64 epochs;
	u64 shortages;
	u64 events;
	u64 retry_ns;			/* after a failed checkpoint, when to try again */
	unsigned int irrevocable_calls; /* in flight */
	u32 lasting_hazards;
	u32 __user *unlogged_futex; /* which the last holder changed on its way to sleep */
	struct rrctl_survey survey;
	struct rrctl_pace pace;
};

struct rrctl_process *rrctl_process_create(struct rrctl_tree *tree, struct rrctl_process *parent);
void rrctl_process_put(struct rrctl_process *process);
int rrctl_process_begin(struct rrctl_process *process, struct task_struct *task);
void rrctl_process_note_program(struct rrctl_process *process);
void rrctl_process_stop(struct rrctl_process *process, enum rrctl_stop reason, u32 detail);
void rrctl_process_signal(struct rrctl_process *process, int signal);
void rrctl_process_check_access(struct rrctl_process *process);

static inline bool rrctl_process_is_stopped(const struct rrctl_process *process)
{
	return READ_ONCE(process->token.abolished);
}

/* Whether others can see its memory while one of its threads is without the token. */
static inline bool rrctl_process_has_company(const struct rrctl_process *process)
{
	return READ_ONCE(process->nr_threads) > 1 || READ_ONCE(process->sharer.shares);
}

#endif /* RRCTL_PROCESS_H */
