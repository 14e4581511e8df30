// SPDX-License-Identifier: GPL-2.0
/* tree.c - the life of a recording, from its start to the freeing of its ring. */
#include "tree.h"

#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "gfp.h"
#include "thread.h"

#define CLOSING_PATIENCE HZ

/* Takes what is slow, above all freeing checkpoints, off the recorded threads. */
static struct workqueue_struct *workqueue;

int __init rrctl_trees_init(void)
{
	workqueue = alloc_workqueue("rrctl", WQ_UNBOUND, 0);
	return workqueue ? 0 : -ENOMEM;
}

void rrctl_trees_deinit(void)
{
	destroy_workqueue(workqueue);
}

void rrctl_trees_queue_work(struct work_struct *work)
{
	queue_work(workqueue, work);
}

static void upkeep(struct work_struct *work)
{
	struct rrctl_tree *tree = container_of(work, struct rrctl_tree, upkeep);
	bool over;

	mutex_lock(&tree->lock);
	over = !tree->running;
	mutex_unlock(&tree->lock);

	rrctl_ring_trim(&tree->ring, &tree->options);
	if (!over)
		return;
	rrctl_blocks_set_limit(&tree->blocks, 0);
	rrctl_sites_finish(&tree->sites);
	rrctl_ring_finish(&tree->ring);
}

static void release(struct work_struct *work)
{
	struct rrctl_tree *tree = container_of(work, struct rrctl_tree, release);

	cancel_work_sync(&tree->upkeep);
	rrctl_blocks_set_limit(&tree->blocks, 0);
	rrctl_ring_deinit(&tree->ring);
	rrctl_sites_deinit(&tree->sites);
	rrctl_sharing_deinit(&tree->sharing);
	xa_destroy(&tree->processes);
	put_cred(tree->starter);
	put_pid_ns(tree->pid_ns);
	kfree(tree);
}

static void release_later(struct kref *refs)
{
	rrctl_trees_queue_work(&container_of(refs, struct rrctl_tree, refs)->release);
}

void rrctl_tree_put(struct rrctl_tree *tree)
{
	kref_put(&tree->refs, release_later);
}

static int add_first(struct rrctl_tree *tree, struct task_struct *leader)
{
	struct rrctl_process *process = rrctl_process_create(tree, NULL);
	int err;

	if (!process)
		return -ENOMEM;
	err = rrctl_process_begin(process, leader);
	if (!err) {
		err = rrctl_thread_enlist(process, leader);
		if (err)
			rrctl_process_stop(process, RRCTL_STOP_REQUEST, 0);
	}
	rrctl_process_put(process);
	return err;
}

/* The caller has checked its access to @leader. */
struct rrctl_tree *rrctl_tree_create(struct task_struct *leader,
				     const struct rrctl_options *options)
{
	struct rrctl_tree *tree = kzalloc(sizeof(*tree), GFP_KERNEL_ACCOUNT);
	int err;

	if (!tree)
		return ERR_PTR(-ENOMEM);
	kref_init(&tree->refs);
	INIT_WORK(&tree->upkeep, upkeep);
	INIT_WORK(&tree->release, release);
	tree->pid_ns = get_pid_ns(task_active_pid_ns(current));
	tree->starter = get_current_cred();
	tree->options = *options;
	mutex_init(&tree->lock);
	xa_init(&tree->processes);
	rrctl_ring_init(&tree->ring);
	rrctl_blocks_init(&tree->blocks);
	rrctl_files_init(&tree->files);
	rrctl_sharing_init(&tree->sharing);
	rrctl_sites_init(&tree->sites);
	rrctl_streams_init(&tree->streams);

	err = add_first(tree, leader);
	if (err) {
		rrctl_tree_put(tree);
		return ERR_PTR(err);
	}
	return tree;
}

/* Gives @process its number. From here on it has to be stopped, in order to go away. */
int rrctl_tree_add(struct rrctl_tree *tree, struct rrctl_process *process)
{
	int err = -ESRCH;

	mutex_lock(&tree->lock);
	process->number = tree->last_number + 1;
	if (!tree->stopped && (tree->running || !tree->last_number) && process->number)
		err = xa_insert(&tree->processes, process->number, process, RRCTL_GFP);
	if (!err) {
		kref_get(&process->refs);
		WRITE_ONCE(tree->last_number, process->number);
		WRITE_ONCE(tree->running, tree->running + 1);
	}
	mutex_unlock(&tree->lock);
	return err;
}

/* Its farewell is in the ring. */
void rrctl_tree_remove(struct rrctl_tree *tree, struct rrctl_process *process)
{
	mutex_lock(&tree->lock);
	xa_erase(&tree->processes, process->number);
	WRITE_ONCE(tree->running, tree->running - 1);
	if (process->number == 1) {
		tree->stop = process->stop;
		tree->stop_detail = process->stop_detail;
	}
	mutex_unlock(&tree->lock);
	rrctl_trees_queue_work(&tree->upkeep);
	rrctl_process_put(process);
}

static bool kick_running(struct rrctl_tree *tree)
{
	struct rrctl_process *process;
	unsigned long number;
	bool any = false;

	mutex_lock(&tree->lock);
	xa_for_each(&tree->processes, number, process)
		any |= rrctl_token_kick_owner(&process->token);
	mutex_unlock(&tree->lock);
	return any;
}

/* Brings running threads to a point, and closes their epochs. rrctl_tree_stop() has to follow. */
void rrctl_tree_close(struct rrctl_tree *tree)
{
	unsigned long deadline = jiffies + CLOSING_PATIENCE;

	WRITE_ONCE(tree->closing, true);
	while (kick_running(tree) && time_before(jiffies, deadline) &&
	       !fatal_signal_pending(current))
		schedule_timeout_killable(1);
}

/* A @signal, unless 0, reaches every process before any runs on. */
void rrctl_tree_stop(struct rrctl_tree *tree, u32 signal)
{
	struct rrctl_process *process;
	unsigned long number;

	mutex_lock(&tree->lock);
	if (!tree->stopped) {
		tree->signal = signal;
		smp_store_release(&tree->stopped, true); /* for rrctl_process_stop() */
		xa_for_each(&tree->processes, number, process) {
			if (signal)
				rrctl_process_signal(process, signal);
		}
		xa_for_each(&tree->processes, number, process)
			rrctl_process_stop(process, RRCTL_STOP_REQUEST, signal);
	}
	mutex_unlock(&tree->lock);
}

/*
 * Called on behalf of the device's opener. Descendants are judged by their credentials alone: Yama
 * would refuse a daemon that has been orphaned, although it lets a tracer keep one.
 */
void rrctl_tree_check_access(struct rrctl_tree *tree)
{
	struct rrctl_process *process;

	mutex_lock(&tree->lock);
	process = xa_load(&tree->processes, 1);
	if (process)
		rrctl_process_check_access(process);
	mutex_unlock(&tree->lock);
}
