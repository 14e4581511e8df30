// SPDX-License-Identifier: GPL-2.0
/*
 * token.c - lets one thread run at a time.
 * The token goes straight from its holder to the longest waiter, so no thread starves.
 */
#include "token.h"

#include <linux/sched/signal.h>

#include "thread.h"

#define CHECK_INTERVAL HZ
/* A holder that sleeps for this long is taken to be waiting for one of those that it holds up. */
#define SLEEP_PATIENCE (10 * HZ)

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
		rrctl_trees_queue_work(token->retired);
}

static void wake_owner_later(struct irq_work *work)
{
	wake_owner(container_of(work, struct rrctl_token, wake));
}

static void tick(struct timer_list *timer)
{
	struct rrctl_token *token = container_of(timer, struct rrctl_token, tick);
	struct rrctl_thread *owner;
	unsigned long flags;
	bool wanted;

	raw_spin_lock_irqsave(&token->lock, flags);
	owner = token->owner;
	wanted = rrctl_token_is_wanted(token);
	if (wanted && owner && (task_is_running(owner->task) || READ_ONCE(owner->throttled))) {
		WRITE_ONCE(owner->active_at, jiffies);
		if (rrctl_preempt_slice_is_over(owner, ktime_get_mono_fast_ns()))
			rrctl_thread_kick(owner);
	}
	raw_spin_unlock_irqrestore(&token->lock, flags);
	if (wanted)
		mod_timer(timer, jiffies);
}

void rrctl_token_init(struct rrctl_token *token, struct work_struct *retired)
{
	raw_spin_lock_init(&token->lock);
	INIT_LIST_HEAD(&token->waiters);
	token->retired = retired;
	init_irq_work(&token->wake, wake_owner_later);
	timer_setup(&token->tick, tick, 0);
}

void rrctl_token_deinit(struct rrctl_token *token)
{
	timer_delete_sync(&token->tick);
	irq_work_sync(&token->wake);
}

static bool waits_in_vain(const struct rrctl_token *token, const struct rrctl_thread *thread)
{
	/* A dying thread may still have to write to shared memory. */
	if (current->flags & PF_EXITING)
		return token->abolished;
	return rrctl_process_is_stopped(thread->process) || fatal_signal_pending(current);
}

/* Returns false, without the token, if the recording stops or the thread is being killed. */
bool rrctl_token_wait(struct rrctl_token *token, struct rrctl_thread *thread)
{
	unsigned int state = current->flags & PF_EXITING ? TASK_IDLE : RRCTL_TASK_WAITING;
	unsigned long since = jiffies;
	bool owned, stuck = false;

	might_sleep();
	raw_spin_lock_irq(&token->lock);
	if (token->owner)
		list_add_tail(&thread->waiting, &token->waiters);
	else if (!token->abolished)
		WRITE_ONCE(token->owner, thread);

	while (token->owner != thread && !stuck) {
		/* Ordered against rrctl_process_stop(), which does not take every token's lock. */
		set_current_state(state);
		if (waits_in_vain(token, thread))
			break;
		raw_spin_unlock_irq(&token->lock);
		if (!timer_pending(&token->tick))
			mod_timer(&token->tick, jiffies);
		schedule_timeout(CHECK_INTERVAL);
		raw_spin_lock_irq(&token->lock);
		stuck = token->owner && time_after(jiffies, since + SLEEP_PATIENCE) &&
			time_after(jiffies, READ_ONCE(token->owner->active_at) + SLEEP_PATIENCE);
	}
	__set_current_state(TASK_RUNNING);
	list_del_init(&thread->waiting);
	owned = token->owner == thread;
	raw_spin_unlock_irq(&token->lock);

	if (owned)
		WRITE_ONCE(thread->active_at, jiffies);
	else if (stuck)
		rrctl_process_stop(thread->process, RRCTL_STOP_STUCK, 0);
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

/* Does nothing unless @thread holds it. */
void rrctl_token_release(struct rrctl_token *token, struct rrctl_thread *thread)
{
	if (pass(token, thread))
		wake_owner(token);
}

/* The caller holds a runqueue lock, under which a wake-up would deadlock. */
void rrctl_token_release_in_scheduler(struct rrctl_token *token, struct rrctl_thread *thread)
{
	if (pass(token, thread))
		irq_work_queue(&token->wake);
}

/* Returns whether it has one. */
bool rrctl_token_kick_owner(struct rrctl_token *token)
{
	unsigned long flags;
	bool owned;

	raw_spin_lock_irqsave(&token->lock, flags);
	owned = token->owner;
	if (owned)
		rrctl_thread_kick(token->owner);
	raw_spin_unlock_irqrestore(&token->lock, flags);
	return owned;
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
