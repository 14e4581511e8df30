// SPDX-License-Identifier: GPL-2.0
/*
 * relief.c - gives memory back before anything is killed for the lack of it.
 *
 * A page that only checkpoints still hold stays charged to the process's cgroup. Where that is
 * nearly full, such pages are moved to memory of our own. Before the OOM killer acts on it, all of
 * the checkpoints' pages are; and before it acts on the whole machine, they are given up.
 *
 * A worker does it, since the task that ran out of memory may hold any lock.
 */
#include "relief.h"

#include <linux/memcontrol.h>
#include <linux/module.h>
#include <linux/sched/mm.h>

#include "cgroup.h"
#include "checkpoint.h"
#include "hooks.h"
#include "rollback/context.h"
#include "roster.h"
#include "thread.h"
#include "tree.h"

#define PATIENCE (30 * HZ)
/* Looking for pages to move takes at most this part of one CPU. */
#define TENDING_DIVISOR 20
/* A cgroup is crowded once less than this part of its limit is left. */
#define CROWDED_DIVISOR 4

static DEFINE_SPINLOCK(list_lock);
static LIST_HEAD(checkpoints); /* newest first; it holds no references */

/* Held while anything here has a reference to a checkpoint. Outside the checkpoints' locks. */
static DEFINE_MUTEX(pass_lock);

/* The kernel's oom_lock admits one caller at a time. One that gave up leaves its plea pending. */
static struct {
	struct workqueue_struct *queue;
	struct work_struct work;
	struct completion done;
	struct mem_cgroup *cgroup; /* a reference, or NULL for the machine */
	bool relieved;
} plea;

void rrctl_relief_add(struct rrctl_checkpoint *checkpoint)
{
	spin_lock(&list_lock);
	list_add(&checkpoint->in_machine, &checkpoints);
	spin_unlock(&list_lock);
}

void rrctl_relief_remove(struct rrctl_checkpoint *checkpoint)
{
	spin_lock(&list_lock);
	list_del_init(&checkpoint->in_machine);
	spin_unlock(&list_lock);
}

/* Afterwards, the checkpoints that everybody else had put are gone. */
void rrctl_relief_sync(void)
{
	mutex_lock(&pass_lock);
	mutex_unlock(&pass_lock);
}

/* Trades the reference to @checkpoint, which may be NULL, for one to the next older. */
static struct rrctl_checkpoint *next_older(struct rrctl_checkpoint *checkpoint)
{
	struct rrctl_checkpoint *next = list_prepare_entry(checkpoint, &checkpoints, in_machine);
	struct rrctl_checkpoint *found = NULL;

	lockdep_assert_held(&pass_lock);
	spin_lock(&list_lock);
	list_for_each_entry_continue(next, &checkpoints, in_machine) {
		if (kref_get_unless_zero(&next->refs)) {
			found = next;
			break;
		}
	}
	spin_unlock(&list_lock);
	rrctl_checkpoint_put(checkpoint);
	return found;
}

/* Returns a reference to the next newer of the same address space, or NULL. */
static struct rrctl_checkpoint *get_successor(struct rrctl_checkpoint *checkpoint)
{
	struct rrctl_checkpoint *next = checkpoint, *found = NULL;

	spin_lock(&list_lock);
	list_for_each_entry_continue_reverse(next, &checkpoints, in_machine) {
		if (next->origin == checkpoint->origin && kref_get_unless_zero(&next->refs)) {
			found = next;
			break;
		}
	}
	spin_unlock(&list_lock);
	return found;
}

/* Returns whether it has let go of any page. What the process still maps can stay, unless @all. */
static bool evacuate(struct rrctl_checkpoint *checkpoint, bool all)
{
	struct mm_struct *live =
		!all && mmget_not_zero(checkpoint->origin) ? checkpoint->origin : NULL;
	struct rrctl_checkpoint *successor = get_successor(checkpoint);
	long moved = rrctl_checkpoint_evacuate(checkpoint, successor, live);

	rrctl_checkpoint_put(successor);
	if (live)
		mmput_async(live);
	if (moved < 0 && all)
		return rrctl_checkpoint_lose(checkpoint);
	return moved > 0;
}

/* The last resort. What a dead process has left stays: it may be of this very shortage. */
static bool give_up_swap(struct mem_cgroup *cgroup)
{
	struct rrctl_checkpoint *checkpoint = NULL;
	bool relieved = false;

	while ((checkpoint = next_older(checkpoint))) {
		if (!rrctl_cgroup_contains(cgroup, checkpoint->cgroup) ||
		    !get_mm_counter(checkpoint->mm, MM_SWAPENTS) ||
		    !mmget_not_zero(checkpoint->origin))
			continue;
		if (rrctl_checkpoint_hoards_swap(checkpoint, checkpoint->origin))
			relieved |= rrctl_checkpoint_lose(checkpoint);
		mmput_async(checkpoint->origin);
	}
	return relieved;
}

static void drop_lost(void)
{
	struct rrctl_tree *tree;
	unsigned long id;

	rrctl_for_each_tree(tree, id) {
		if (!tree->options.lossless)
			rrctl_ring_drop_lost(&tree->ring);
		rrctl_tree_put(tree);
	}
}

static void answer_plea(struct work_struct *work)
{
	struct rrctl_checkpoint *checkpoint = NULL;
	bool relieved = false;

	mutex_lock(&pass_lock);
	while ((checkpoint = next_older(checkpoint))) {
		if (plea.cgroup && !rrctl_cgroup_contains(plea.cgroup, checkpoint->cgroup))
			continue;
		relieved |= rrctl_context_relieve(checkpoint->context);
		relieved |= plea.cgroup ? evacuate(checkpoint, true) :
					  rrctl_checkpoint_lose(checkpoint);
	}
	if (!relieved && plea.cgroup)
		relieved = give_up_swap(plea.cgroup);
	mutex_unlock(&pass_lock);
	drop_lost();

	mem_cgroup_put(plea.cgroup);
	plea.relieved = relieved;
	complete_all(&plea.done);
}

static bool plead(struct mem_cgroup *cgroup)
{
	if (list_empty_careful(&checkpoints) || !completion_done(&plea.done) ||
	    current_work() == &plea.work)
		return false;
	reinit_completion(&plea.done);
	plea.cgroup = rrctl_cgroup_get(cgroup);
	queue_work(plea.queue, &plea.work);
	return wait_for_completion_timeout(&plea.done, PATIENCE) && plea.relieved;
}

/* A rollback or a replay in place that lacks memory has to fail, and not its process. */
static bool goes_without(void)
{
	struct rrctl_thread *thread = rrctl_thread_current();

	if (thread && thread->appetite)
		thread->appetite = RRCTL_STARVED;
	return thread && (thread->appetite || thread->abroad);
}

/* A task that asks to be killed first, as a replay beside its process does, is not worth all rings. */
static bool deserves_relief(const struct oom_control *control)
{
	bool volunteers = !control->memcg && !rrctl_thread_current() &&
			  current->signal->oom_score_adj == OOM_SCORE_ADJ_MAX;

	/* An order of -1 is the SysRq key. */
	return control->order != -1 && !volunteers;
}

/* Runs on any task, for which the module has been pinned. True makes it try to allocate again. */
bool rrctl_wrap_out_of_memory(struct oom_control *control)
{
	bool done = !goes_without() && ((deserves_relief(control) && plead(control->memcg)) ||
					rrctl_original(out_of_memory)(control));

	module_put(THIS_MODULE);
	return done;
}

/* Only the steward calls this. */
void rrctl_relief_tend(void)
{
	static u64 next_ns;
	struct rrctl_checkpoint *checkpoint = NULL;
	u64 start_ns = ktime_get_ns();

	if (start_ns < next_ns)
		return;
	mutex_lock(&pass_lock);
	while ((checkpoint = next_older(checkpoint))) {
		if (rrctl_cgroup_is_crowded(checkpoint->cgroup, CROWDED_DIVISOR) &&
		    completion_done(&plea.done))
			evacuate(checkpoint, false);
	}
	mutex_unlock(&pass_lock);
	next_ns = start_ns + TENDING_DIVISOR * (ktime_get_ns() - start_ns);
}

int __init rrctl_relief_init(void)
{
	INIT_WORK(&plea.work, answer_plea);
	init_completion(&plea.done);
	complete_all(&plea.done);
	plea.queue = alloc_workqueue("rrctl-relief", WQ_UNBOUND | WQ_MEM_RECLAIM, 1);
	return plea.queue ? 0 : -ENOMEM;
}

void rrctl_relief_deinit(void)
{
	destroy_workqueue(plea.queue);
}
