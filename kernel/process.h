/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_PROCESS_H
#define RRCTL_PROCESS_H

#include "clues.h"
#include "history.h"
#include "parallel/lanes.h"
#include "preempt.h"
#include "rollback/defer.h"
#include "steward.h"
#include "syscall/portrait.h"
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
	struct rrctl_history *history;
	u32 number;

	spinlock_t threads_lock; /* guards the next group */
	struct list_head threads;
	unsigned int nr_threads; /* also read racily */
	unsigned int nr_lodgers; /* likewise */
	enum rrctl_stop stop;	 /* set once */
	u32 stop_detail;

	struct rrctl_token token;
	struct rrctl_lanes lanes;
	struct rrctl_vdso vdso;
	struct rrctl_sharer sharer;
	struct timer_list epoch_timer;
	const struct mm_struct *mm; /* compared, and never followed */
	struct mm_struct *armed_mm; /* grabbed: the one whose sites trap; under the sites' lock */
	bool is_superseded; /* a later recording has undone its changes to code; also read racily */
	struct rrctl_meter meter;
	struct semaphore errand_turn;	/* one worker for each process; outside the tokens */
	atomic_t nr_roaming;		/* strays */
	atomic_t intrusions;		/* how often one has begun to */
	struct rrctl_checkpoint *draft; /* set at the attach, and taken under the token */
	bool gathered; /* it has come to a checkpoint since it began, or was last paused */

	/* Under the token; once that is retired, the finishing work's. */
	bool started;
	bool present; /* its memory is fit to be recorded, but perhaps for the vDSO */
	u64 exec_id;  /* the self_exec_id of the program that it may record */
	enum rrctl_vdso_state vdso_state;
	bool is_held;		      /* at a crash; also read racily */
	int intrusions_seen;	      /* when the open epoch, or those that it follows on, began */
	u64 closing_id;		      /* of the last epoch's closing checkpoint, or 0 */
	u64 cost_ns;		      /* also read racily */
	struct rrctl_epoch *epoch;    /* the open one, if any */
	struct rrctl_log *log;	      /* its log */
	struct rrctl_epoch *farewell; /* until it is said */
	struct rrctl_checkpoint *newest;
	u64 epochs;
	u64 events;
	u64 retry_ns; /* after a failed checkpoint, when to try again */
	/* In flight. A killed thread takes its own off without the token. */
	atomic_t irrevocable_calls;
	u32 lasting_hazards;
	u32 __user *unlogged_futex; /* which the last holder changed on its way to sleep */
	struct rrctl_survey survey;
	struct rrctl_pace pace;
	struct rrctl_ledger *ledger; /* of the newest epoch, if there has been one */
	struct rrctl_deferred deferred;
	struct list_head pt_streams; /* oldest first */
	struct rrctl_portraits portraits;

	struct list_head contexts; /* of its checkpoints; see context.c */
};

struct rrctl_process *rrctl_process_create(struct rrctl_tree *tree, struct rrctl_history *parent);
void rrctl_process_put(struct rrctl_process *process);
int rrctl_process_begin(struct rrctl_process *process, struct task_struct *task);
int rrctl_process_begin_as_stray(struct rrctl_process *process, struct task_struct *leader);
struct task_struct *rrctl_process_get_task(struct rrctl_process *process);
void rrctl_process_identify(struct rrctl_process *process, struct rrctl_identity *identity);
bool rrctl_process_may_go_on(struct rrctl_process *process);
void rrctl_process_kick(struct rrctl_process *process);
void rrctl_process_stop(struct rrctl_process *process, enum rrctl_stop reason, u32 detail);
void rrctl_process_die(struct rrctl_process *process);
void rrctl_process_signal(struct rrctl_process *process, int signal);
void rrctl_process_check_access(struct rrctl_process *process);

static inline struct rrctl_process *rrctl_process_get(struct rrctl_process *process)
{
	kref_get(&process->refs);
	return process;
}

static inline void rrctl_process_add_cost(struct rrctl_process *process, u64 cost_ns)
{
	WRITE_ONCE(process->cost_ns, process->cost_ns + cost_ns);
}

/* Whether no stray is changing its memory. If so, intrusions count from here. */
static inline bool rrctl_process_is_calm(struct rrctl_process *process)
{
	int intrusions = atomic_read_acquire(&process->intrusions);

	if (atomic_read_acquire(&process->nr_roaming))
		return false;
	process->intrusions_seen = intrusions;
	return true;
}

/* Whether a stray may have changed any memory that the caller has read. */
static inline bool rrctl_process_is_disturbed(const struct rrctl_process *process)
{
	smp_rmb(); /* pairs with rrctl_stray_set() */
	return atomic_read(&process->intrusions) != process->intrusions_seen;
}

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
