// SPDX-License-Identifier: GPL-2.0
/* registry.c - every recorded thread, by task, for those who come from outside. */
#include "registry.h"

#include <linux/hashtable.h>
#include <linux/sched/signal.h>

#include "thread.h"

static DEFINE_SPINLOCK(lock);
static DEFINE_HASHTABLE(threads, 10);

static struct rrctl_thread *find(const struct task_struct *task)
{
	struct rrctl_thread *thread;

	lockdep_assert_held(&lock);
	hash_for_each_possible(threads, thread, registered, (unsigned long)task) {
		if (thread->task == task)
			return thread;
	}
	return NULL;
}

/* Adds it, unless a thread of its task's group is being recorded. */
int rrctl_registry_claim(struct rrctl_thread *thread)
{
	struct task_struct *sibling;
	bool busy = false;

	spin_lock(&lock);
	rcu_read_lock();
	for_each_thread(thread->task, sibling)
		busy |= !!find(sibling);
	rcu_read_unlock();
	if (!busy)
		hash_add(threads, &thread->registered, (unsigned long)thread->task);
	spin_unlock(&lock);
	return busy ? -EBUSY : 0;
}

void rrctl_registry_add(struct rrctl_thread *thread)
{
	spin_lock(&lock);
	hash_add(threads, &thread->registered, (unsigned long)thread->task);
	spin_unlock(&lock);
}

void rrctl_registry_remove(struct rrctl_thread *thread)
{
	spin_lock(&lock);
	hash_del(&thread->registered);
	spin_unlock(&lock);
}

/* NULL if @task is not being recorded. */
struct rrctl_process *rrctl_registry_get_process(const struct task_struct *task)
{
	struct rrctl_process *process = NULL;
	struct rrctl_thread *thread;

	spin_lock(&lock);
	thread = find(task);
	if (thread) {
		process = thread->process;
		kref_get(&process->refs);
	}
	spin_unlock(&lock);
	return process;
}
