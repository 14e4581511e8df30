/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_THREAD_H
#define RRCTL_THREAD_H

#include <linux/preempt.h>
#include <linux/refcount.h>
#include <linux/sched.h>
#include <linux/sched/task_stack.h>

#include "chaos.h"
#include "cpu.h"
#include "process.h"
#include "rollback/summons.h"
#include "stray.h"
#include "syscall/call.h"

/* Waiting for us is no load, and must not hold up a kill or a suspend. */
#define RRCTL_TASK_WAITING (TASK_KILLABLE | TASK_NOLOAD | TASK_FREEZABLE)

/* What a thread does when there is no memory left. */
enum rrctl_appetite {
	RRCTL_ORDINARY,
	RRCTL_MODEST,  /* it works for us, so it goes without rather than have anything killed */
	RRCTL_STARVED, /* and has had to */
};

/*
 * A recorded thread. It leaves by its own hand, at its exit or after the recording has stopped,
 * and until then keeps its process and the module alive. Fields are the thread's own unless noted.
 */
struct rrctl_thread {
	struct preempt_notifier notifier; /* also how the thread finds this structure */
	struct rrctl_process *process;	  /* changes at an exec that leaves others behind */
	struct task_struct *task;
	bool lodger;	 /* see struct rrctl_process; changes under its threads_lock */
	bool visitor;	 /* no thread at all, but a task that has come for the token */
	bool on_errand;	 /* a visitor that goes first, and does not wait for long */
	bool crashing;	 /* it goes first */
	bool is_patient; /* for a token: others may go first; under that one's lock */
	enum rrctl_stray stray;
	void *errand_context;

	enum rrctl_summoned summoned; /* changes under its threads_lock; also read racily */
	struct rrctl_order *order;    /* for it to obey; see summons.c */
	struct rrctl_loan *abroad;    /* whose user code it is running */
	pid_t revives;		      /* the id for the thread that it is creating, or 0 */
	enum rrctl_appetite appetite;
	struct completion *doomed; /* it is to exit once it is dismissed, and say so */

	unsigned int depth; /* how many of our wrappers are on its stack */
	bool may_pass;	    /* sleeping gives the token away */
	bool switching_out; /* it did; read by the next holder */
	bool work_postponed;
	bool signal_deferred;
	bool handler_chosen; /* by the last get_signal() */
	bool rseq_deferred;
	bool rseq_unlogged; /* its area has been updated since its last point */
	bool in_entry_checks;
	bool in_exit_stop;
	bool is_cloning;
	bool own_dispatch; /* the program uses syscall user dispatch itself */
	bool throttled;	   /* it sleeps on our account; read by the tokens' ticks */
	bool ran_unlogged; /* it was killed, and has changed memory since its last record */
	bool left;
	unsigned long active_at; /* jiffies: it got a token, or was seen running with one */
	u64 resumed_ns;		 /* it got its tokens; read by their ticks */
	u64 point_ns;

	/* Written and read under the token. */
	u32 tid;
	u64 regs[RRCTL_NR_REGS]; /* as last logged */

	struct rrctl_runner runner;
	struct rrctl_cpu cpu;
	struct rrctl_call call;
	struct rrctl_scratch scratch;
	struct rrctl_preemption preemption;
	struct rrctl_chaos chaos;
	struct rrctl_counter counter;
	u64 counter_retry; /* the number of epochs after which it may be opened again */
	struct rrctl_pt_stream *pt;
	struct rrctl_thread *unborn; /* for the task that its clone is about to create */
	unsigned long sp_before_handler;
	unsigned long handler_stack; /* the top of the one that its frame goes on */

	struct list_head sibling;     /* under process->threads_lock */
	struct hlist_node registered; /* under the registry's lock */
	struct list_head waiting;     /* under the lock of the token that it waits for */
	refcount_t refs;	      /* until it leaves, and while the work is queued */
	atomic_t work_queued;
	struct callback_head work;
};

extern struct preempt_ops rrctl_preempt_ops;

/* The list is empty for nearly all, and changes only while the task is off its CPU or by its hand. */
static __always_inline struct rrctl_thread *rrctl_thread_current(void)
{
	struct preempt_notifier *notifier;

	hlist_for_each_entry(notifier, &current->preempt_notifiers, link) {
		if (notifier->ops == &rrctl_preempt_ops)
			return container_of(notifier, struct rrctl_thread, notifier);
	}
	return NULL;
}

struct rrctl_thread *rrctl_thread_create(struct rrctl_process *process,
					 struct rrctl_thread *parent);
struct rrctl_thread *rrctl_thread_create_visitor(struct rrctl_process *process);
void rrctl_thread_put(struct rrctl_thread *thread);
int rrctl_thread_enlist(struct rrctl_process *process, struct task_struct *task,
			enum rrctl_stray stray);
void rrctl_thread_hook(struct rrctl_thread *thread);
void rrctl_thread_adopt(struct rrctl_thread *thread, struct task_struct *child);
void rrctl_thread_kick(struct rrctl_thread *thread);
void rrctl_thread_move(struct rrctl_thread *thread, struct rrctl_process *process);
struct rrctl_thread *rrctl_thread_successor(struct rrctl_thread *thread);
struct rrctl_thread *rrctl_thread_give_way(struct rrctl_thread *thread, const struct pt_regs *regs);
void rrctl_thread_leave(struct rrctl_thread *thread);
void rrctl_thread_release_hardware(struct rrctl_thread *thread);
void rrctl_thread_release_tokens(struct rrctl_thread *thread);

/* Whether its parent has yet to wake it, and may be changing its list of notifiers. */
static inline bool rrctl_task_is_unborn(const struct task_struct *task)
{
	return READ_ONCE(task->__state) == TASK_NEW;
}

/* Whether others wait for a token that @thread holds. */
static inline bool rrctl_thread_is_awaited(const struct rrctl_thread *thread)
{
	const struct rrctl_process *process = thread->process;

	return rrctl_token_is_wanted(&process->token) ||
	       (process->sharer.shares && rrctl_token_is_wanted(&process->tree->sharing.token));
}

/* Brackets a wrapper. The kernel may run task work inside one, where ours must not act. */
static inline void rrctl_thread_enter(struct rrctl_thread *thread)
{
	thread->depth++;
	if (unlikely(thread->runner.rights == RRCTL_LANE_RIGHTS))
		rrctl_lane_set_rights(thread, RRCTL_ALL_RIGHTS);
}

static inline void rrctl_thread_return(struct rrctl_thread *thread)
{
	if (unlikely(READ_ONCE(thread->process->lanes.is_parallel) | thread->runner.rights |
		     thread->runner.wants_all) &&
	    thread->depth == 1)
		rrctl_lane_depart(thread);
	if (!--thread->depth && unlikely(thread->work_postponed)) {
		thread->work_postponed = false;
		rrctl_thread_kick(thread);
	}
}

/* From here until rrctl_point_hold(), the thread must not change the process's memory. */
static inline void rrctl_thread_may_pass(struct rrctl_thread *thread)
{
	WRITE_ONCE(thread->may_pass, true);
}

#endif /* RRCTL_THREAD_H */
