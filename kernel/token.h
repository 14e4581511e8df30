/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_TOKEN_H
#define RRCTL_TOKEN_H

#include <linux/irq_work.h>
#include <linux/list.h>
#include <linux/spinlock.h>
#include <linux/timer.h>

/* A holder that sleeps for this long is taken to be waiting for one of those that it holds up. */
#define RRCTL_SLEEP_PATIENCE (10 * HZ)
#define RRCTL_ERRAND_PATIENCE (5 * HZ)

struct rrctl_thread;
struct work_struct;

/**
 * struct rrctl_token - the right to run a process's user code and to write its log; or the right to
 *	touch the memory that processes share
 * @lock: guards the next six; taken inside the runqueue lock, so nobody is woken under it
 * @owner: the holder, which stays alive under @lock. A thread may read it without the lock to learn
 *	whether it is itself.
 * @is_offered: @owner has yet to notice, and another thread that is running may take it instead
 * @waiters: threads in the order in which they asked
 * @abolished: the recording has stopped; nobody gets the token again
 * @closed: the process is frozen; only visitors and summoned threads get the token
 * @errands: how many of @waiters are on one
 * @wanted_ticks: for how long its process's threads have had to wait, for either token
 * @retired: queued when an abolished token is given up
 * @wake: wakes a new holder on behalf of the scheduler
 * @tick: runs while there are waiters, and kicks a holder whose slice is over
 */
struct rrctl_token {
	raw_spinlock_t lock;
	struct rrctl_thread *owner;
	struct list_head waiters;
	bool is_offered;
	bool abolished;
	bool closed;
	unsigned int errands;
	atomic_long_t wanted_ticks;
	struct work_struct *retired;
	struct irq_work wake;
	struct timer_list tick;
};

void rrctl_token_init(struct rrctl_token *token, struct work_struct *retired);
void rrctl_token_deinit(struct rrctl_token *token);

bool rrctl_token_wait(struct rrctl_token *token, struct rrctl_thread *thread);
void rrctl_token_release(struct rrctl_token *token, struct rrctl_thread *thread);
void rrctl_token_release_in_scheduler(struct rrctl_token *token, struct rrctl_thread *thread);
bool rrctl_token_kick_owner(struct rrctl_token *token);
void rrctl_token_set_closed(struct rrctl_token *token, bool closed);
void rrctl_token_abolish(struct rrctl_token *token);
bool rrctl_token_is_retired(struct rrctl_token *token);

static inline bool rrctl_token_is_wanted(const struct rrctl_token *token)
{
	return !list_empty(&token->waiters);
}

#endif /* RRCTL_TOKEN_H */
