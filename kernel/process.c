// SPDX-License-Identifier: GPL-2.0
/* process.c - the life of a recording, from its start to the freeing of its ring. */
#include "process.h"

#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "access.h"
#include "epoch.h"
#include "thread.h"

static DEFINE_MUTEX(registry_lock);
static LIST_HEAD(registry);
/* Takes what is slow, above all freeing checkpoints, off the recorded threads. */
static struct workqueue_struct *workqueue;

int __init rrctl_processes_init(void)
{
	workqueue = alloc_workqueue("rrctl", WQ_UNBOUND, 0);
	return workqueue ? 0 : -ENOMEM;
}

void rrctl_processes_deinit(void)
{
	destroy_workqueue(workqueue);
}

static void upkeep(struct work_struct *work)
{
	struct rrctl_process *process = container_of(work, struct rrctl_process, upkeep);
	bool over = rrctl_token_is_retired(&process->token);

	if (over)
		rrctl_epoch_close_last(process);
	rrctl_ring_trim(&process->ring, &process->options);
	if (over)
		rrctl_ring_finish(&process->ring);
}

void rrctl_process_schedule_upkeep(struct rrctl_process *process)
{
	queue_work(workqueue, &process->upkeep);
}

static void release(struct work_struct *work)
{
	struct rrctl_process *process = container_of(work, struct rrctl_process, release);

	/* In this order, since the token's interrupt work schedules upkeep. */
	rrctl_token_deinit(&process->token);
	cancel_work_sync(&process->upkeep);
	rrctl_epoch_close_last(process);
	rrctl_ring_deinit(&process->ring);
	put_cred(process->starter);
	put_pid_ns(process->pid_ns);
	put_pid(process->pid);
	kfree(process);
}

static void release_later(struct kref *refs)
{
	queue_work(workqueue, &container_of(refs, struct rrctl_process, refs)->release);
}

void rrctl_process_put(struct rrctl_process *process)
{
	kref_put(&process->refs, release_later);
}

static bool is_registered(const struct pid *pid)
{
	struct rrctl_process *process;

	lockdep_assert_held(&registry_lock);
	list_for_each_entry(process, &registry, registered) {
		if (process->pid == pid)
			return true;
	}
	return false;
}

/* The caller has checked its access to @leader. */
struct rrctl_process *rrctl_process_create(struct task_struct *leader,
					   const struct rrctl_options *options)
{
	struct rrctl_process *process = kzalloc(sizeof(*process), GFP_KERNEL_ACCOUNT);
	int err;

	if (!process)
		return ERR_PTR(-ENOMEM);
	kref_init(&process->refs);
	INIT_WORK(&process->upkeep, upkeep);
	INIT_WORK(&process->release, release);
	process->pid = get_task_pid(leader, PIDTYPE_TGID);
	process->pid_ns = get_pid_ns(task_active_pid_ns(current));
	process->starter = get_current_cred();
	process->options = *options;
	spin_lock_init(&process->threads_lock);
	INIT_LIST_HEAD(&process->threads);
	rrctl_token_init(&process->token);
	rrctl_ring_init(&process->ring);
	rrctl_blocks_init(&process->blocks);
	rrctl_files_init(&process->files);
	mutex_init(&process->vdso.lock);

	mutex_lock(&registry_lock);
	err = is_registered(process->pid) ? -EBUSY : rrctl_thread_enlist(process, leader);
	if (!err)
		list_add(&process->registered, &registry);
	mutex_unlock(&registry_lock);
	if (err) {
		rrctl_process_put(process);
		return ERR_PTR(err);
	}
	return process;
}

/* Its last thread has left, so the process can be recorded anew. */
void rrctl_process_unregister(struct rrctl_process *process)
{
	mutex_lock(&registry_lock);
	list_del(&process->registered);
	mutex_unlock(&registry_lock);
}

/* Ends the recording, from any task. The first reason given is the one that counts. */
void rrctl_process_stop(struct rrctl_process *process, enum rrctl_stop reason, u32 detail)
{
	struct rrctl_thread *thread;

	spin_lock(&process->threads_lock);
	if (process->stop) {
		spin_unlock(&process->threads_lock);
		return;
	}
	process->stop = reason;
	process->stop_detail = detail;
	rrctl_token_abolish(&process->token);
	list_for_each_entry(thread, &process->threads, sibling) {
		rrctl_thread_kick(thread);
		if (!list_empty(&thread->waiting))
			wake_up_process(thread->task);
	}
	spin_unlock(&process->threads_lock);

	wake_up_all(&process->ring.changed);
	rrctl_process_schedule_upkeep(process);
}

/*
 * Called on behalf of the device's opener. If that has lost its access to the process, the recording
 * ends; each epoch is then judged by what the process was at its time.
 */
void rrctl_process_check_access(struct rrctl_process *process)
{
	struct task_struct *task;

	if (rrctl_process_is_stopped(process))
		return;
	task = get_pid_task(process->pid, PIDTYPE_TGID);
	if (!task)
		return;
	if (!rrctl_access_task(task))
		rrctl_process_stop(process, RRCTL_STOP_PRIVILEGE, 0);
	put_task_struct(task);
}
