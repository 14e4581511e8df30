// SPDX-License-Identifier: GPL-2.0
/* conductor.c - pauses and resumes the recording of a tree, and freezes and thaws its processes. */
#include "conductor.h"

#include <linux/delay.h>

#include "errand.h"
#include "stray.h"
#include "thread.h"

#define PATIENCE (10 * HZ)

static void visit_all(struct rrctl_tree *tree, rrctl_errand_t *errand)
{
	struct rrctl_process *process;
	unsigned long number;

	rrctl_for_each_process(process, number, tree) {
		rrctl_errand_run_here(process, errand, NULL);
		rrctl_process_put(process);
	}
}

static void pause(struct rrctl_tree *tree)
{
	struct rrctl_process *process;
	unsigned long number;

	WRITE_ONCE(tree->phase, RRCTL_PAUSING);
	visit_all(tree, rrctl_errand_pause);
	visit_all(tree, rrctl_errand_release);
	WRITE_ONCE(tree->phase, RRCTL_PAUSED);
	rrctl_for_each_process(process, number, tree) {
		WRITE_ONCE(process->gathered, false);
		rrctl_process_kick(process);
		rrctl_process_put(process);
	}
}

/* A process that runs would begin its epoch by itself, but one that sleeps would not. */
static bool gather(struct rrctl_process *process)
{
	s64 result = -EAGAIN;

	if (READ_ONCE(process->gathered) || rrctl_process_is_stopped(process) ||
	    READ_ONCE(process->is_held))
		return true;
	rrctl_strays_call(process);
	if (!atomic_read(&process->nr_roaming))
		result = rrctl_errand_run_here(process, rrctl_errand_open, NULL);
	return result != -EAGAIN && result != -ETIMEDOUT;
}

static bool resume(struct rrctl_tree *tree)
{
	struct rrctl_process *process;
	unsigned long number;
	bool done = true;

	/* Ordered against a thread that departs, and then looks at the phase once more. */
	smp_store_mb(tree->phase, RRCTL_RECORDING);
	rrctl_for_each_process(process, number, tree) {
		done &= gather(process);
		rrctl_process_put(process);
	}
	return done;
}

/* Only this changes a tree's phase. */
void rrctl_conductor_work(struct work_struct *work)
{
	struct rrctl_tree *tree = container_of(work, struct rrctl_tree, conductor.work);
	int orders = atomic_read_acquire(&tree->orders);

	if (READ_ONCE(tree->pauses)) {
		if (tree->phase != RRCTL_PAUSED)
			pause(tree);
	} else if (!resume(tree)) {
		tree->gather_delay = min_t(unsigned long, 2 * tree->gather_delay + 1, HZ);
		rrctl_trees_queue_delayed(&tree->conductor, tree->gather_delay / 2 + 1);
		return;
	}
	tree->gather_delay = 0;
	WRITE_ONCE(tree->orders_done, orders);
	wake_up_all(&tree->ring.changed);
}

void rrctl_conductor_set_pause(struct rrctl_tree *tree, enum rrctl_pause reason, bool paused)
{
	assign_bit(reason, &tree->pauses, paused);
	atomic_inc_return(&tree->orders);
	rrctl_trees_queue_delayed(&tree->conductor, 0);
}

/* Until what has been asked for is done. After a timeout, the conductor goes on trying. */
int rrctl_conductor_wait(struct rrctl_tree *tree)
{
	int orders = atomic_read(&tree->orders);
	long left = wait_event_killable_timeout(
		tree->ring.changed, READ_ONCE(tree->orders_done) - orders >= 0, PATIENCE);

	return left > 0 ? 0 : left ? -EINTR : -ETIMEDOUT;
}

static s64 close_token(struct rrctl_thread *visitor)
{
	rrctl_token_set_closed(&visitor->process->token, true);
	return 0;
}

/* Threads that sleep are not woken: they come to wait for the token once their calls return. */
int rrctl_process_freeze(struct rrctl_process *process)
{
	unsigned long deadline = jiffies + PATIENCE;
	int err = rrctl_errand_run(process, close_token);

	while (!err) {
		rrctl_strays_call(process);
		if (!atomic_read(&process->nr_roaming))
			return 0;
		if (time_after(jiffies, deadline))
			err = -ETIMEDOUT;
		else if (schedule_timeout_killable(1) || fatal_signal_pending(current))
			err = -EINTR;
	}
	if (err == -ETIMEDOUT && !READ_ONCE(process->is_held))
		rrctl_process_thaw(process);
	return err;
}

void rrctl_process_thaw(struct rrctl_process *process)
{
	rrctl_token_set_closed(&process->token, false);
	if (!rrctl_process_wants_threads(process))
		rrctl_process_kick(process);
}
