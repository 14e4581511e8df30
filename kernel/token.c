// SPDX-License-Identifier: GPL-2.0
/*
 * token.c - lets one thread run at a time.
 * The token goes straight from its holder to the longest waiter, so no thread starves. While threads
 * run in parallel, others may take it in that one's place until it has woken once.
 */
#include "token.h"

#include <linux/sched/signal.h>

#include "thread.h"

#define CHECK_INTERVAL HZ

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

static struct rrctl_thread *first_waiter(struct rrctl_token *token)
{
	return list_first_entry_or_null(&token->waiters, struct rrctl_thread, waiting);
}

static void tick(struct timer_list *timer)
{
	struct rrctl_token *token = container_of(timer, struct rrctl_token, tick);
	struct rrctl_thread *owner;
	unsigned long flags;
	bool wanted;

	raw_spin_lock_irqsave(&token->lock, flags);
	owner = token->owner;
	wanted = rrctl_token_is_wanted(token) && owner;
	if (wanted && !token->closed)
		atomic_long_inc(&first_waiter(token)->process->token.wanted_ticks);
	if (wanted && (task_is_running(owner->task) || READ_ONCE(owner->throttled))) {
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

static bool admits(const struct rrctl_token *token, const struct rrctl_thread *thread)
{
	return !token->closed || thread->visitor || READ_ONCE(thread->summoned) == RRCTL_CALLED;
}

static void enqueue(struct rrctl_token *token, struct rrctl_thread *thread)
{
	if (thread->on_errand || thread->crashing)
		list_add(&thread->waiting, &token->waiters);
	else
		list_add_tail(&thread->waiting, &token->waiters);
	if (thread->on_errand)
		rrctl_thread_kick(token->owner);
}

static bool is_stuck(const struct rrctl_token *token, const struct rrctl_thread *thread,
		     unsigned long since)
{
	unsigned long patience = thread->on_errand ? RRCTL_ERRAND_PATIENCE : RRCTL_SLEEP_PATIENCE;

	if (!token->owner || !time_after(jiffies, since + patience))
		return false;
	if (thread->on_errand)
		return READ_ONCE(token->owner->throttled) ||
		       time_after(jiffies, READ_ONCE(token->owner->active_at) + patience);
	return time_after(jiffies, READ_ONCE(token->owner->active_at) + patience);
}

static void take_offer(struct rrctl_token *token, struct rrctl_thread *thread)
{
	list_add(&token->owner->waiting, &token->waiters);
	list_del_init(&thread->waiting);
	WRITE_ONCE(token->owner, thread);
}

/* In parallel, a holder lets go again in less time than it takes to fall asleep, or to wake up. */
static void spin(struct rrctl_token *token, struct rrctl_thread *thread) __must_hold(&token->lock)
{
	u64 spin_ns = rrctl_lanes_spin_ns(&thread->process->lanes), end_ns;

	thread->is_patient = spin_ns && !thread->visitor && !thread->crashing;
	if (!thread->is_patient || token->owner == thread || !token->owner)
		return;
	raw_spin_unlock_irq(&token->lock);
	end_ns = ktime_get_ns() + spin_ns;
	while (READ_ONCE(token->owner) != thread && !READ_ONCE(token->is_offered) &&
	       !need_resched() && ktime_get_ns() < end_ns)
		cpu_relax();
	raw_spin_lock_irq(&token->lock);
	if (token->is_offered && token->owner != thread && !token->abolished && !token->errands &&
	    admits(token, thread))
		take_offer(token, thread);
}

/*
 * Returns false, without the token, if the recording stops, the thread is being killed, or an errand
 * has waited for too long.
 */
bool rrctl_token_wait(struct rrctl_token *token, struct rrctl_thread *thread)
{
	unsigned int state = current->flags & PF_EXITING ? TASK_IDLE : RRCTL_TASK_WAITING;
	unsigned long since = jiffies;
	bool owned, stuck = false;

	might_sleep();
	raw_spin_lock_irq(&token->lock);
	WRITE_ONCE(token->errands, token->errands + thread->on_errand);
	if (token->owner || !admits(token, thread))
		enqueue(token, thread);
	else if (!token->abolished)
		WRITE_ONCE(token->owner, thread);
	spin(token, thread);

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
		thread->is_patient = false;
		stuck = is_stuck(token, thread, since);
	}
	__set_current_state(TASK_RUNNING);
	list_del_init(&thread->waiting);
	WRITE_ONCE(token->errands, token->errands - thread->on_errand);
	owned = token->owner == thread;
	if (owned)
		WRITE_ONCE(token->is_offered, false);
	raw_spin_unlock_irq(&token->lock);

	if (owned)
		WRITE_ONCE(thread->active_at, jiffies);
	else if (stuck && !thread->on_errand)
		rrctl_process_stop(thread->process, RRCTL_STOP_STUCK, 0);
	return owned;
}

static struct rrctl_thread *hand_on(struct rrctl_token *token)
{
	struct rrctl_thread *waiter, *next = NULL;

	lockdep_assert_held(&token->lock);
	list_for_each_entry(waiter, &token->waiters, waiting) {
		if (!token->abolished && admits(token, waiter)) {
			next = waiter;
			list_del_init(&next->waiting);
			WRITE_ONCE(next->active_at, jiffies);
			break;
		}
	}
	WRITE_ONCE(token->is_offered, next && next->is_patient);
	WRITE_ONCE(token->owner, next);
	return next;
}

/* Returns whether wake_owner() has anything to do. */
static bool pass(struct rrctl_token *token, struct rrctl_thread *thread)
{
	struct rrctl_thread *next;
	unsigned long flags;
	bool abolished;

	if (READ_ONCE(token->owner) != thread)
		return false;

	raw_spin_lock_irqsave(&token->lock, flags);
	abolished = token->abolished;
	next = hand_on(token);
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

/* Only its holder closes it. */
void rrctl_token_set_closed(struct rrctl_token *token, bool closed)
{
	bool handed;

	raw_spin_lock_irq(&token->lock);
	WRITE_ONCE(token->closed, closed);
	handed = !token->owner && hand_on(token);
	raw_spin_unlock_irq(&token->lock);
	if (handed) {
		wake_owner(token);
		mod_timer(&token->tick, jiffies);
	}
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
