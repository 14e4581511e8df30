/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_THREAD_H
#define RRCTL_THREAD_H

#include <linux/preempt.h>
#include <linux/refcount.h>
#include <linux/sched.h>
#include <linux/sched/task_stack.h>

#include "cpu.h"
#include "process.h"
#include "syscall/call.h"

/* Waiting for us is no load, and must not hold up a kill or a suspend. */
#define RRCTL_TASK_WAITING (TASK_KILLABLE | TASK_NOLOAD | TASK_FREEZABLE)

/*
 * A recorded thread. It leaves by its own hand, at its exit or after the recording has stopped,
 * and until then keeps its process and the module alive. Fields are the thread's own unless noted.
 */
struct rrctl_thread {
	struct preempt_notifier notifier; /* also how the thread finds this structure */
	struct rrctl_process *process;
	struct task_struct *task;

	unsigned int depth; /* how many of our wrappers are on its stack */
	bool may_pass;	    /* sleeping gives the token away */
	bool switching_out; /* it did; read by the next holder */
	bool work_postponed;
	bool signal_deferred;
	bool handler_chosen; /* by the last get_signal() */
	bool rseq_deferred;
	bool in_entry_checks;
	bool own_dispatch; /* the program uses syscall user dispatch itself */
	bool throttled;	   /* waiting for the reader; read by waiters */
	bool left;
	unsigned long active_at; /* jiffies: its last point, or getting the token */
	u64 point_ns;

	/* Written and read under the token. */
	u32 tid;
	u64 regs[RRCTL_NR_REGS]; /* as last logged */

	struct rrctl_cpu cpu;
	struct rrctl_call call;
	struct rrctl_scratch scratch;
	struct rrctl_thread *unborn; /* for the thread that its clone is about to create */
	unsigned long sp_before_handler;
	unsigned long signal_deadline;
	struct timer_list signal_timer;

	struct list_head sibling;      /* under process->threads_lock */
	unsigned long seen_running_at; /* likewise */
	struct list_head waiting;      /* under the token's lock */
	refcount_t refs;	       /* until it leaves, and while the work is queued */
	atomic_t work_queued;
	struct callback_head work;
};

extern struct preempt_ops rrctl_preempt_ops;

/* Only a task itself changes its notifiers once it runs, and the list is empty for nearly all. */
static __always_inline struct rrctl_thread *rrctl_thread_current(void)
{
	struct preempt_notifier *notifier;

	hlist_for_each_entry(notifier, &current->preempt_notifiers, link) {
		if (notifier->ops == &rrctl_preempt_ops)
			return container_of(notifier, struct rrctl_thread, notifier);
	}
	return NULL;
}

struct rrctl_thread *rrctl_thread_create(struct rrctl_process *process);
void rrctl_thread_put(struct rrctl_thread *thread);
int rrctl_thread_enlist(struct rrctl_process *process, struct task_struct *task);
void rrctl_thread_adopt(struct rrctl_thread *thread, struct task_struct *child);
void rrctl_thread_kick(struct rrctl_thread *thread);
void rrctl_thread_leave(struct rrctl_thread *thread);

/* Brackets a wrapper. The kernel may run task work inside one, where ours must not act. */
static inline void rrctl_thread_enter(struct rrctl_thread *thread)
{
	thread->depth++;
}

static inline void rrctl_thread_return(struct rrctl_thread *thread)
{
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
