// SPDX-License-Identifier: GPL-2.0
/*
 * defer.c - keeps what cannot be opened again, such as a connection, until the epoch ends.
 * Only what was open as that began is of use to a rollback; all else closes at once.
 */
#include "rollback/defer.h"

#include <linux/close_range.h>

#include "compat/symbols.h"
#include "descriptors.h"
#include "epoch.h"
#include "errand.h"
#include "point.h"
#include "rollback/context.h"
#include "rollback/file_set.h"

#define FROZEN_INTERVAL HZ

static void await_expiry(struct rrctl_process *process)
{
	u64 due_ns = process->epoch->due_ns, now_ns = ktime_get_mono_fast_ns();

	rrctl_trees_queue_delayed(&process->deferred.expiry,
				  due_ns > now_ns ? nsecs_to_jiffies(due_ns - now_ns) + 1 :
						    FROZEN_INTERVAL);
}

/* An idle process would not end its epoch by itself, and its peers would wait for ever. */
static s64 end_epoch_if_due(struct rrctl_thread *visitor)
{
	struct rrctl_process *process = visitor->process;

	if (!process->epoch || xa_empty(&process->deferred.files))
		return 0;
	if (ktime_get_mono_fast_ns() >= process->epoch->due_ns && !process->token.closed)
		return rrctl_errand_turn(visitor);
	await_expiry(process);
	return 0;
}

static void expire(struct work_struct *work)
{
	struct rrctl_process *process =
		container_of(work, struct rrctl_process, deferred.expiry.work);

	if (rrctl_errand_run_here(process, end_epoch_if_due, NULL) == -ETIMEDOUT)
		rrctl_trees_queue_delayed(&process->deferred.expiry, FROZEN_INTERVAL);
}

void rrctl_deferred_init(struct rrctl_deferred *deferred)
{
	xa_init(&deferred->files);
	INIT_DELAYED_WORK(&deferred->expiry, expire);
}

void rrctl_deferred_deinit(struct rrctl_deferred *deferred)
{
	cancel_delayed_work_sync(&deferred->expiry);
	rrctl_deferred_release(deferred);
}

void rrctl_deferred_release(struct rrctl_deferred *deferred)
{
	rrctl_file_set_clear(&deferred->files);
}

/* The last close would do this, and programs count on it. */
static void leave_epolls(int fd, struct file *file)
{
	rrctl_for_each_descriptor(maybe_epoll, current) {
		if (!READ_ONCE(file->f_ep))
			break;
		rrctl_import(do_epoll_ctl)(maybe_epoll, EPOLL_CTL_DEL, fd, &(struct epoll_event){},
					   false);
		cond_resched();
	}
}

static void keep(struct rrctl_process *process, const struct rrctl_opening *opening)
{
	struct file *file = fget(opening->fd);

	if (!file)
		return;
	if (rrctl_opening_is(opening, file) &&
	    !rrctl_file_set_add(&process->deferred.files, file, get_file(file))) {
		/* The descriptor's, the set's and ours. */
		if (file_count(file) == 3)
			leave_epolls(opening->fd, file);
		await_expiry(process);
	}
	fput(file);
}

static bool is_open(unsigned int fd)
{
	struct file *file = fget_raw(fd);

	if (file)
		fput(file);
	return file;
}

/* Returns whether the call is going to close any. */
static bool find_range(const struct rrctl_call *call, unsigned int *first, unsigned int *last)
{
	*first = call->args[0];
	*last = call->args[1];
	switch (call->nr) {
	case __NR_close:
		*last = *first;
		return true;
	case __NR_close_range:
		return !((unsigned int)call->args[2] & ~CLOSE_RANGE_UNSHARE);
	case __NR_dup2:
	case __NR_dup3:
		if (*first == *last || !is_open(*first))
			return false;
		*first = *last;
		return true;
	default:
		return false;
	}
}

/* Before a call that may close descriptors. */
void rrctl_defer_close(struct rrctl_call *call)
{
	struct rrctl_process *process = call->thread->process;
	const struct rrctl_openings *descriptors;
	const struct rrctl_opening *opening;
	unsigned int first, last;

	if (!rrctl_point_hold(call->thread) || !process->epoch || !process->epoch->start->context ||
	    !find_range(call, &first, &last))
		return;
	descriptors = &process->epoch->start->context->descriptors;
	for (opening = rrctl_openings_from(descriptors, first);
	     opening < descriptors->items + descriptors->count && opening->fd <= last; opening++) {
		if (opening->kind != RRCTL_OPENING_FILE && opening->kind != RRCTL_OPENING_EPOLL)
			keep(process, opening);
	}
}
