// SPDX-License-Identifier: GPL-2.0
/* registry.c - every recorded thread, by task, for those who come from outside. */
#include "registry.h"

#include <linux/hashtable.h>
#include <linux/sched/signal.h>

#include "thread.h"

static DEFINE_SPINLOCK(lock);
static DEFINE_HASHTABLE(threads, 10);

typedef bool test_t(const struct rrctl_process *process);

static bool is_live(const struct rrctl_process *process)
{
	return !rrctl_process_is_stopped(process);
}

/* A thread of a recording that has stopped stays until it wakes. */
static bool lingers(const struct rrctl_process *process)
{
	return rrctl_process_is_stopped(process) && !READ_ONCE(process->is_superseded);
}

/* Without a @test, any will do. */
static struct rrctl_thread *find(const struct task_struct *task, test_t *test)
{
	struct rrctl_thread *thread;

	lockdep_assert_held(&lock);
	hash_for_each_possible(threads, thread, registered, (unsigned long)task) {
		if (thread->task == task && (!test || test(thread->process)))
			return thread;
	}
	return NULL;
}

/* Adds it, unless its task is being recorded. Only a stray can wait for an earlier one to leave. */
int rrctl_registry_claim(struct rrctl_thread *thread, bool is_stray)
{
	bool busy;

	spin_lock(&lock);
	busy = find(thread->task, is_stray ? is_live : NULL);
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

static struct rrctl_process *get_process(struct task_struct *task, test_t *test)
{
	struct rrctl_process *process = NULL;
	struct rrctl_thread *thread = NULL;
	struct task_struct *sibling;

	spin_lock(&lock);
	rcu_read_lock();
	if (pid_alive(task)) {
		for_each_thread(task, sibling)
			thread = thread ?: find(sibling, test);
	}
	rcu_read_unlock();
	if (thread)
		process = rrctl_process_get(thread->process);
	spin_unlock(&lock);
	return process;
}

/* Returns a reference to the recording of any thread of @task's group, or NULL. */
struct rrctl_process *rrctl_registry_get_process(struct task_struct *task)
{
	return get_process(task, is_live);
}

/* Likewise, for one that has stopped and has not been superseded. */
struct rrctl_process *rrctl_registry_get_lingering(struct task_struct *task)
{
	return get_process(task, lingers);
}
