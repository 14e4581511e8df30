// SPDX-License-Identifier: GPL-2.0
/*
 * errand.c - acts on a process from outside, without waking any of its threads.
 * A worker takes the tokens as a visitor, ahead of the threads, and borrows the address space.
 */
#include "errand.h"

#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "epoch.h"
#include "point.h"
#include "program.h"
#include "rollback/ledger.h"
#include "thread.h"

#define STILL_ATTEMPTS 200
#define STILL_INTERVAL_US 1000

struct request {
	struct work_struct work;
	struct kref refs; /* the worker and the caller, which may be killed first */
	struct completion done;
	struct rrctl_process *process;
	rrctl_errand_t *errand;
	s64 result;
};

static s64 run_with_token(struct rrctl_thread *visitor, rrctl_errand_t *errand)
{
	struct rrctl_process *process = visitor->process;
	struct task_struct *task = rrctl_process_get_task(process);
	struct mm_struct *mm = task ? get_task_mm(task) : NULL;
	s64 result = -EOWNERDEAD;

	if (mm) {
		visitor->tid = task_pid_nr_ns(task, process->tree->pid_ns);
		kthread_use_mm(mm);
		if (rrctl_point_resume(visitor))
			result = errand(visitor);
		else if (!rrctl_process_is_stopped(process))
			result = -ETIMEDOUT;
		kthread_unuse_mm(mm);
	}
	rrctl_thread_release_tokens(visitor);
	if (mm)
		mmput_async(mm);
	if (task)
		put_task_struct(task);
	return result;
}

/* For a worker. The errand finds @context in its visitor. */
s64 rrctl_errand_run_here(struct rrctl_process *process, rrctl_errand_t *errand, void *context)
{
	struct rrctl_thread *visitor = rrctl_thread_create_visitor(process);
	s64 result;

	if (!visitor)
		return -ENOMEM;
	visitor->on_errand = true;
	visitor->errand_context = context;
	if (rrctl_token_wait(&process->token, visitor) && rrctl_lanes_await_all(visitor))
		result = run_with_token(visitor, errand);
	else
		result = rrctl_process_is_stopped(process) ? -EOWNERDEAD : -ETIMEDOUT;
	rrctl_thread_put(visitor);
	return result;
}

static void request_destroy(struct kref *refs)
{
	struct request *request = container_of(refs, struct request, refs);

	rrctl_process_put(request->process);
	kfree(request);
}

static void serve(struct work_struct *work)
{
	struct request *request = container_of(work, struct request, work);

	request->result = rrctl_errand_run_here(request->process, request->errand, NULL);
	up(&request->process->errand_turn);
	complete(&request->done);
	kref_put(&request->refs, request_destroy);
}

/* If the caller is killed, the errand is finished without it. */
s64 rrctl_errand_run(struct rrctl_process *process, rrctl_errand_t *errand)
{
	struct request *request = kmalloc(sizeof(*request), GFP_KERNEL_ACCOUNT);
	s64 result;

	if (!request)
		return -ENOMEM;
	if (down_killable(&process->errand_turn)) {
		kfree(request);
		return -EINTR;
	}
	INIT_WORK(&request->work, serve);
	kref_init(&request->refs);
	kref_get(&request->refs);
	init_completion(&request->done);
	request->process = rrctl_process_get(process);
	request->errand = errand;
	rrctl_trees_queue_errand(&request->work);

	result = wait_for_completion_killable(&request->done) ? -EINTR : request->result;
	kref_put(&request->refs, request_destroy);
	return result;
}

/* How a lone thread stands. Its calls write straight to its memory, also without the token. */
struct stillness {
	bool is_still;
	bool is_queued; /* for a token, so it stays still */
	unsigned long switches;
	struct rrctl_thread *thread; /* a reference, or NULL if no thread can do that */
};

static void observe(struct stillness *seen)
{
	const struct task_struct *task = seen->thread->task;

	/* Orders the caller's reading of memory before this. */
	smp_mb();
	seen->is_queued = !list_empty_careful(&seen->thread->waiting);
	seen->switches = READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
	seen->is_still = seen->is_queued || (!task_is_running(task) && !READ_ONCE(task->on_cpu));
	/* And after. */
	smp_mb();
}

/* Only a thread that has left can be gone, and it stops the process as it does. */
static struct stillness observe_lone_thread(struct rrctl_process *process)
{
	struct stillness seen = { .is_still = true };

	spin_lock(&process->threads_lock);
	if (process->nr_threads == 1) {
		seen.thread = list_first_entry(&process->threads, struct rrctl_thread, sibling);
		observe(&seen);
		refcount_inc(&seen.thread->refs);
	}
	spin_unlock(&process->threads_lock);
	return seen;
}

static bool has_stayed_still(struct rrctl_process *process, const struct stillness *before)
{
	struct stillness now = observe_lone_thread(process);

	rrctl_thread_put(now.thread);
	return !before->thread || before->is_queued ||
	       (now.thread && now.is_still && now.switches == before->switches);
}

/* Returns NULL without memory, or if the process would not keep still. */
static struct rrctl_checkpoint *take_still(struct rrctl_process *process)
{
	for (unsigned int i = 0; i < STILL_ATTEMPTS && !rrctl_process_is_stopped(process); i++) {
		struct stillness seen = observe_lone_thread(process);
		struct rrctl_checkpoint *checkpoint = NULL;
		bool stayed;

		if (seen.is_still && seen.thread && !READ_ONCE(seen.thread->stray) &&
		    !rrctl_call_log_unfinished(process->log, &seen.thread->call))
			rrctl_epoch_close(process, NULL, RRCTL_END_RETURN, seen.thread->call.nr);
		if (seen.is_still)
			checkpoint = rrctl_epoch_take_checkpoint(process);
		stayed = seen.is_still && has_stayed_still(process, &seen);
		rrctl_thread_put(seen.thread);
		if (stayed)
			return checkpoint;
		rrctl_checkpoint_put(checkpoint);
		fsleep(STILL_INTERVAL_US);
	}
	return NULL;
}

/* Begins an epoch if none is open, and returns the open one's number. */
s64 rrctl_errand_open(struct rrctl_thread *visitor)
{
	struct rrctl_process *process = visitor->process;

	rrctl_epoch_check_intrusions(process);
	if (!process->epoch) {
		if (!process->started || !rrctl_program_is_ready(visitor))
			return -EAGAIN;
		rrctl_epoch_open(visitor, take_still(process));
	}
	if (process->epoch)
		return process->epoch->info.number;
	return rrctl_process_is_disturbed(process) ? -EAGAIN : -ENOMEM;
}

static struct rrctl_checkpoint *close_epoch(struct rrctl_process *process, enum rrctl_end end)
{
	struct rrctl_checkpoint *closing;

	rrctl_epoch_check_intrusions(process);
	closing = rrctl_epoch_can_close(process) ? take_still(process) : NULL;
	if (!process->epoch) {
		rrctl_checkpoint_put(closing);
		return NULL;
	}
	rrctl_epoch_close(process, rrctl_checkpoint_get(closing), end, 0);
	return closing;
}

/* Returns the number of the new epoch. */
s64 rrctl_errand_turn(struct rrctl_thread *visitor)
{
	struct rrctl_checkpoint *between = close_epoch(visitor->process, RRCTL_END_REQUEST);

	if (between)
		rrctl_epoch_open(visitor, between);
	return rrctl_errand_open(visitor);
}

/* Brings the ring up to the present, unless it is already. */
s64 rrctl_errand_catch_up(struct rrctl_thread *visitor)
{
	struct rrctl_process *process = visitor->process;
	const struct rrctl_epoch *epoch = process->epoch;

	if (!epoch || (epoch->info.first_event > process->events && epoch->follows_on &&
		       READ_ONCE(process->history->count)))
		return 0;
	return rrctl_errand_turn(visitor);
}

s64 rrctl_errand_pause(struct rrctl_thread *visitor)
{
	rrctl_lanes_end(visitor->process);
	rrctl_checkpoint_put(close_epoch(visitor->process, RRCTL_END_PAUSE));
	rrctl_ledger_note_gap(visitor->process->ledger);
	return 0;
}

s64 rrctl_errand_release(struct rrctl_thread *visitor)
{
	/* The first visit may have timed out. */
	rrctl_errand_pause(visitor);
	rrctl_program_pause(visitor->process);
	return 0;
}
