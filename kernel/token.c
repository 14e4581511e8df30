// SPDX-License-Identifier: GPL-2.0
/*
 * token.c - lets one thread of a process run at a time.
 * The token goes straight from its holder to the longest waiter, so no thread starves.
 */
#include "token.h"

#include <linux/sched/signal.h>

#include "process.h"
#include "stall.h"
#include "thread.h"

static void wake_owner(struct rrctl_token *token)
{
	struct task_struct *task = NULL;
	unsigned long flags;
	bool abolished;

	rcu_read_lock();
	raw_spin_lock_irqsave(&token->lock, flags);
	abolished = token->abolished;
	if (token->owner)
		task = token->owner->task;
	raw_spin_unlock_irqrestore(&token->lock, flags);
	if (task)
		wake_up_process(task);
	rcu_read_unlock();

	if (abolished)
		rrctl_process_schedule_upkeep(container_of(token, struct rrctl_process, token));
}

static void wake_owner_later(struct irq_work *work)
{
	wake_owner(container_of(work, struct rrctl_token, wake));
}

void rrctl_token_init(struct rrctl_token *token)
{
	raw_spin_lock_init(&token->lock);
	INIT_LIST_HEAD(&token->waiters);
	init_irq_work(&token->wake, wake_owner_later);
}

void rrctl_token_deinit(struct rrctl_token *token)
{
	irq_work_sync(&token->wake);
}

/* Returns false, without the token, if it is abolished or the thread is being killed. */
bool rrctl_token_wait(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_token *token = &process->token;
	bool owned;

	might_sleep();
	raw_spin_lock_irq(&token->lock);
	if (token->owner)
		list_add_tail(&thread->waiting, &token->waiters);
	else if (!token->abolished)
		WRITE_ONCE(token->owner, thread);

	while (token->owner != thread && !token->abolished && !fatal_signal_pending(current)) {
		bool is_first = list_is_first(&thread->waiting, &token->waiters);

		__set_current_state(RRCTL_TASK_WAITING);
		raw_spin_unlock_irq(&token->lock);
		if (!schedule_timeout(rrctl_stall_check_interval(process)) && is_first)
			rrctl_stall_check_holder(process);
		raw_spin_lock_irq(&token->lock);
	}
	list_del_init(&thread->waiting);
	owned = token->owner == thread;
	raw_spin_unlock_irq(&token->lock);

	if (owned) {
		token->taken_ns = ktime_get_mono_fast_ns();
		WRITE_ONCE(thread->active_at, jiffies);
	}
	return owned;
}

/* Returns whether wake_owner() has anything to do. */
static bool pass(struct rrctl_token *token, struct rrctl_thread *thread)
{
	struct rrctl_thread *next = NULL;
	unsigned long flags;
	bool abolished;

	if (READ_ONCE(token->owner) != thread)
		return false;

	raw_spin_lock_irqsave(&token->lock, flags);
	abolished = token->abolished;
	if (!abolished && !list_empty(&token->waiters)) {
		next = list_first_entry(&token->waiters, struct rrctl_thread, waiting);
		list_del_init(&next->waiting);
		WRITE_ONCE(next->active_at, jiffies);
	}
	WRITE_ONCE(token->owner, next);
	raw_spin_unlock_irqrestore(&token->lock, flags);
	return next || abolished;
}

void rrctl_token_release(struct rrctl_thread *thread)
{
	struct rrctl_token *token = &thread->process->token;

	if (pass(token, thread))
		wake_owner(token);
}

/* The caller holds a runqueue lock, under which a wake-up would deadlock. */
void rrctl_token_release_in_scheduler(struct rrctl_thread *thread)
{
	struct rrctl_token *token = &thread->process->token;

	if (pass(token, thread))
		irq_work_queue(&token->wake);
}

/* The caller wakes the waiters. */
void rrctl_token_abolish(struct rrctl_token *token)
{
	raw_spin_lock_irq(&token->lock);
	WRITE_ONCE(token->abolished, true);
	raw_spin_unlock_irq(&token->lock);
}

/* Once this is true, no thread touches what the token guards. */
bool rrctl_token_is_retired(struct rrctl_token *token)
{
	bool retired;

	raw_spin_lock_irq(&token->lock);
	retired = token->abolished && !token->owner;
	raw_spin_unlock_irq(&token->lock);
	return retired;
}
