// SPDX-License-Identifier: GPL-2.0
/*
 * stall.c - keeps a process alive when its running thread reaches no point.
 *
 * Signals and other threads wait for the token holder's next call or trap. A loop that waits for
 * either would never get there, so after a while the recorder gives way: it interrupts a holder
 * that is running, at the price of a gap, and lets go of a process whose holder sleeps.
 */
#include "stall.h"

#include "process.h"
#include "thread.h"

#define SIGNAL_PATIENCE (2 * HZ)
#define TOKEN_PATIENCE (10 * HZ)
#define SLEEP_PATIENCE (10 * HZ)
#define MIN_PATIENCE (HZ / 50)

/* A process that has stalled once will do so again, and should not crawl. */
static unsigned long patience(const struct rrctl_process *process, unsigned long initial)
{
	unsigned int shift = 3 * min(READ_ONCE(process->stalls), 4U);

	return max_t(unsigned long, initial >> shift, MIN_PATIENCE);
}

unsigned long rrctl_stall_check_interval(const struct rrctl_process *process)
{
	return patience(process, TOKEN_PATIENCE / 4);
}

/* Called by the longest waiter. The holder itself decides whether it is overdue. */
void rrctl_stall_check_holder(struct rrctl_process *process)
{
	struct rrctl_thread *holder;
	bool stuck = false;

	spin_lock(&process->threads_lock);
	holder = READ_ONCE(process->token.owner);
	if (holder) {
		rrctl_thread_kick(holder);
		if (task_is_running(holder->task) || READ_ONCE(holder->throttled))
			holder->seen_running_at = jiffies;
		else
			stuck = time_after(jiffies, holder->seen_running_at + SLEEP_PATIENCE) &&
				time_after(jiffies, READ_ONCE(holder->active_at) + SLEEP_PATIENCE);
	}
	spin_unlock(&process->threads_lock);

	if (stuck)
		rrctl_process_stop(process, RRCTL_STOP_STUCK, 0);
}

void rrctl_stall_watch_signal(struct rrctl_thread *thread)
{
	thread->signal_deadline = jiffies + patience(thread->process, SIGNAL_PATIENCE);
	mod_timer(&thread->signal_timer, thread->signal_deadline);
}

void rrctl_stall_timer_expired(struct timer_list *timer)
{
	rrctl_thread_kick(container_of(timer, struct rrctl_thread, signal_timer));
}

/* Called by the holder, between two points. */
bool rrctl_stall_is_overdue(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;

	if (thread->signal_deferred && time_after_eq(jiffies, thread->signal_deadline))
		return true;
	return rrctl_token_is_wanted(&process->token) &&
	       time_after_eq(jiffies, thread->active_at + patience(process, TOKEN_PATIENCE));
}
