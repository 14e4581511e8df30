// SPDX-License-Identifier: GPL-2.0
/* process.c - the life of one process's recording, from its birth to its farewell. */
#include "process.h"

#include <linux/slab.h>

#include "access.h"
#include "epoch.h"
#include "gfp.h"
#include "thread.h"

static void finish(struct work_struct *work)
{
	struct rrctl_process *process = container_of(work, struct rrctl_process, finish);
	struct rrctl_epoch *farewell;

	if (!rrctl_token_is_retired(&process->token) || !process->farewell)
		return;
	rrctl_epoch_close_last(process);
	rrctl_survey_deinit(&process->survey);

	farewell = process->farewell;
	process->farewell = NULL;
	farewell->about.process = process->number;
	farewell->about.stop = process->stop;
	farewell->about.stop_detail = process->stop_detail;
	farewell->about.end_ns = ktime_get_mono_fast_ns();
	farewell->about.epochs = process->epochs;
	farewell->about.shortages = process->shortages;
	farewell->info.process = process->number;
	farewell->info.pid = farewell->about.pid;
	farewell->info.start_ns = farewell->about.end_ns;
	farewell->info.end_ns = farewell->about.end_ns;
	rrctl_ring_add(&process->tree->ring, farewell);
	rrctl_tree_remove(process->tree, process);
}

static void release(struct work_struct *work)
{
	struct rrctl_process *process = container_of(work, struct rrctl_process, release);

	timer_delete_sync(&process->epoch_timer);
	/* In this order, since the token's interrupt work queues the other. */
	rrctl_token_deinit(&process->token);
	cancel_work_sync(&process->finish);
	rrctl_checkpoint_put(process->newest);
	rrctl_epoch_put(process->farewell);
	put_pid(process->pid);
	rrctl_tree_put(process->tree);
	kfree(process);
}

static void release_later(struct kref *refs)
{
	rrctl_trees_queue_work(&container_of(refs, struct rrctl_process, refs)->release);
}

void rrctl_process_put(struct rrctl_process *process)
{
	if (process)
		kref_put(&process->refs, release_later);
}

static void epoch_is_overdue(struct timer_list *timer)
{
	rrctl_token_kick_owner(&container_of(timer, struct rrctl_process, epoch_timer)->token);
}

static void set_arguments(struct rrctl_epoch *farewell, char *arguments, size_t size)
{
	kfree(farewell->arguments);
	farewell->arguments = arguments;
	farewell->arguments_size = arguments ? size : 0;
}

static void inherit(struct rrctl_process *process, struct rrctl_process *parent)
{
	const struct rrctl_epoch *theirs = parent->farewell;

	process->started = true;
	process->farewell->about.parent = parent->number;
	memcpy(process->farewell->about.name, theirs->about.name, RRCTL_NAME_SIZE);
	set_arguments(process->farewell,
		      kmemdup(theirs->arguments, theirs->arguments_size, RRCTL_GFP),
		      theirs->arguments_size);
	/* Its first checkpoint can share the copies that are in this one. */
	process->newest = rrctl_checkpoint_get(parent->newest);
}

/* The caller holds the token of the @parent, if there is one. */
struct rrctl_process *rrctl_process_create(struct rrctl_tree *tree, struct rrctl_process *parent)
{
	struct rrctl_process *process = kzalloc(sizeof(*process), RRCTL_GFP);

	if (!process)
		return NULL;
	process->farewell = rrctl_epoch_create();
	if (!process->farewell) {
		kfree(process);
		return NULL;
	}
	kref_init(&process->refs);
	INIT_WORK(&process->finish, finish);
	INIT_WORK(&process->release, release);
	kref_get(&tree->refs);
	process->tree = tree;
	spin_lock_init(&process->threads_lock);
	INIT_LIST_HEAD(&process->threads);
	rrctl_token_init(&process->token, &process->finish);
	mutex_init(&process->vdso.lock);
	rrctl_sharer_init(&process->sharer);
	timer_setup(&process->epoch_timer, epoch_is_overdue, 0);
	rrctl_survey_init(&process->survey);
	if (parent)
		inherit(process, parent);
	return process;
}

/* Enters it in the tree, as the recording of @task, which the caller then makes its thread. */
int rrctl_process_begin(struct rrctl_process *process, struct task_struct *task)
{
	struct rrctl_process_info *about = &process->farewell->about;

	process->pid = get_task_pid(task, PIDTYPE_TGID);
	process->mm = READ_ONCE(task->mm);
	about->pid = pid_nr_ns(process->pid, process->tree->pid_ns);
	about->start_ns = ktime_get_mono_fast_ns();
	return rrctl_tree_add(process->tree, process);
}

/* After an exec. */
void rrctl_process_note_program(struct rrctl_process *process)
{
	const struct mm_struct *mm = current->mm;
	size_t size = min_t(size_t, mm->arg_end - mm->arg_start, RRCTL_ARGUMENTS_MAX);
	char *arguments = kmalloc(size, RRCTL_GFP);

	strscpy_pad(process->farewell->about.name, current->comm, RRCTL_NAME_SIZE);
	if (arguments)
		size -= copy_from_user(arguments, (const void __user *)mm->arg_start, size);
	if (arguments && size)
		arguments[size - 1] = '\0';
	set_arguments(process->farewell, arguments, size);
}

/* Ends the recording, from any task. The first reason given is the one that counts. */
void rrctl_process_stop(struct rrctl_process *process, enum rrctl_stop reason, u32 detail)
{
	struct rrctl_tree *tree = process->tree;
	struct rrctl_thread *thread;

	/* Its death is then the recorder's doing. Pairs with rrctl_tree_stop(). */
	if (smp_load_acquire(&tree->stopped) && tree->signal) {
		reason = RRCTL_STOP_REQUEST;
		detail = tree->signal;
	}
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

	wake_up_all(&tree->ring.changed);
	wake_up_all(&tree->sites.changed);
	rrctl_trees_queue_work(&process->finish);
}

/* With the caller's own right to do so. */
void rrctl_process_signal(struct rrctl_process *process, int signal)
{
	struct rrctl_thread *thread;

	kill_pid(process->pid, signal, 0);
	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling) {
		if (thread->lodger && thread_group_leader(thread->task))
			kill_pid(task_tgid(thread->task), signal, 0);
	}
	spin_unlock(&process->threads_lock);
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
