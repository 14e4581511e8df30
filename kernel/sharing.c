// SPDX-License-Identifier: GPL-2.0
/*
 * sharing.c - makes memory that recorded processes share an input to each of them.
 *
 * A thread of a process that maps anything shared needs a second token, of which its tree has one.
 * When that comes from another process, the new holder publishes what the last one wrote, and logs
 * what has changed since its own process last ran. So each process still replays by itself.
 */
#include "sharing.h"

#include "bitset.h"
#include "log.h"
#include "thread.h"
#include "view.h"

void rrctl_sharing_init(struct rrctl_sharing *sharing)
{
	rrctl_token_init(&sharing->token, NULL);
	mutex_init(&sharing->lock);
	hash_init(sharing->objects);
}

void rrctl_sharing_deinit(struct rrctl_sharing *sharing)
{
	rrctl_token_deinit(&sharing->token);
	WARN_ON_ONCE(!hash_empty(sharing->objects));
}

void rrctl_sharer_init(struct rrctl_sharer *sharer)
{
	INIT_LIST_HEAD(&sharer->views);
}

void rrctl_sharer_inherit(struct rrctl_sharer *sharer, const struct rrctl_sharer *parent)
{
	sharer->shares = parent->shares;
	sharer->is_new = parent->shares;
}

static bool overlaps(const struct rrctl_view *view, unsigned long start, unsigned long end)
{
	return view->start < end && start < view->end;
}

static void publish(struct rrctl_process *process, unsigned long start, unsigned long end)
{
	struct rrctl_view *view;

	lockdep_assert_held(&process->tree->sharing.lock);
	list_for_each_entry(view, &process->sharer.views, in_process) {
		if (overlaps(view, start, end))
			rrctl_view_publish(view);
	}
}

static void succeed(struct rrctl_process *process)
{
	struct rrctl_sharing *sharing = &process->tree->sharing;

	if (sharing->last && sharing->last != process)
		publish(sharing->last, 0, TASK_SIZE_MAX);
	sharing->last = process;
}

static void log_news(struct rrctl_process *process)
{
	struct rrctl_view *view;

	if (!process->sharer.has_news)
		return;
	process->sharer.has_news = false;
	list_for_each_entry(view, &process->sharer.views, in_process)
		rrctl_view_log_news(view);
}

/* Without a view, others' writes would go unlogged. */
static bool create_views(struct rrctl_process *process, unsigned long start, unsigned long end)
{
	if (!rrctl_views_create(process, start, end))
		return true;
	if (!fatal_signal_pending(current))
		rrctl_process_stop(process, RRCTL_STOP_MEMORY, 0);
	return false;
}

static bool wait_for_token(struct rrctl_thread *thread)
{
	bool owned;

	/* Those who wait for its process's token are not to think it stuck. */
	WRITE_ONCE(thread->throttled, true);
	owned = rrctl_token_wait(&thread->process->tree->sharing.token, thread);
	WRITE_ONCE(thread->throttled, false);
	return owned;
}

/* The caller holds its process's token, and has selected itself in the log. */
bool rrctl_sharing_take(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_sharing *sharing = &process->tree->sharing;
	bool ready = true;

	if (!wait_for_token(thread))
		return false;
	mutex_lock(&sharing->lock);
	succeed(process);
	if (process->sharer.is_new)
		ready = create_views(process, 0, TASK_SIZE_MAX);
	process->sharer.is_new = false;
	log_news(process);
	mutex_unlock(&sharing->lock);
	return ready;
}

/* For a thread that logs nothing more, but may leave robust futexes to other processes. */
void rrctl_sharing_take_to_die(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_sharing *sharing = &process->tree->sharing;

	if (!READ_ONCE(process->sharer.shares) || READ_ONCE(sharing->token.owner) == thread ||
	    !wait_for_token(thread))
		return;
	mutex_lock(&sharing->lock);
	succeed(process);
	if (process->sharer.is_new)
		rrctl_views_create(process, 0, TASK_SIZE_MAX);
	process->sharer.is_new = false;
	mutex_unlock(&sharing->lock);
}

/* Its last thread is leaving, or an exec has replaced its memory. */
void rrctl_sharing_leave(struct rrctl_process *process)
{
	struct rrctl_sharing *sharing = &process->tree->sharing;
	struct rrctl_view *view, *next;

	mutex_lock(&sharing->lock);
	if (sharing->last == process) {
		publish(process, 0, TASK_SIZE_MAX);
		sharing->last = NULL;
	}
	list_for_each_entry_safe(view, next, &process->sharer.views, in_process)
		rrctl_view_destroy(view);
	WRITE_ONCE(process->sharer.shares, false);
	mutex_unlock(&sharing->lock);
}

/* To be called before anything that takes the process's page tables away in this range. */
void rrctl_sharing_publish(struct rrctl_process *process, unsigned long start, unsigned long end)
{
	struct rrctl_sharing *sharing = &process->tree->sharing;

	if (!READ_ONCE(process->sharer.shares))
		return;
	mutex_lock(&sharing->lock);
	if (sharing->last == process)
		publish(process, start, end);
	mutex_unlock(&sharing->lock);
}

static bool join(struct rrctl_thread *thread)
{
	struct rrctl_sharer *sharer = &thread->process->sharer;

	if (sharer->shares)
		return true;
	WRITE_ONCE(sharer->shares, true);
	if (rrctl_sharing_take(thread))
		return true;
	/* Nobody may hold the one token without the other. */
	rrctl_thread_release_tokens(thread);
	return false;
}

/*
 * The mappings in this range have changed. The caller holds its tokens, and reads their contents
 * only afterwards. Returns false as rrctl_point_hold() does.
 */
bool rrctl_sharing_update(struct rrctl_thread *thread, unsigned long start, unsigned long end)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_sharing *sharing = &process->tree->sharing;
	unsigned long from = start, to = end;
	struct rrctl_view *view, *next;
	bool ready, shares;

	if (!process->sharer.shares && !rrctl_views_are_needed(start, end))
		return true;
	if (!join(thread))
		return false;

	mutex_lock(&sharing->lock);
	publish(process, start, end);
	log_news(process);
	list_for_each_entry_safe(view, next, &process->sharer.views, in_process) {
		if (!overlaps(view, start, end))
			continue;
		from = min(from, view->start);
		to = max(to, view->end);
		rrctl_view_destroy(view);
	}
	ready = create_views(process, from, to);
	shares = !list_empty(&process->sharer.views);
	WRITE_ONCE(process->sharer.shares, shares);
	if (!shares)
		sharing->last = NULL;
	mutex_unlock(&sharing->lock);

	if (!shares)
		rrctl_token_release(&sharing->token, thread);
	return ready;
}

/* Somebody else has harvested the process's dirty bits: into the bitset @pages, or else in vain. */
void rrctl_sharing_note_written(struct rrctl_process *process, struct xarray *pages)
{
	struct rrctl_sharing *sharing = &process->tree->sharing;
	struct rrctl_view *view;
	unsigned long number;

	if (!process->sharer.shares)
		return;
	mutex_lock(&sharing->lock);
	list_for_each_entry(view, &process->sharer.views, in_process) {
		if (!pages) {
			rrctl_view_lose(view, view->start, view->end);
			continue;
		}
		rrctl_for_each_member(number, pages, PFN_DOWN(view->start), PFN_DOWN(view->end)) {
			if (rrctl_bitset_add_word(&view->written, number / RRCTL_BITSET_WORD,
						  BIT(number % RRCTL_BITSET_WORD)))
				rrctl_view_lose(view, PFN_PHYS(number), PFN_PHYS(number + 1));
		}
	}
	mutex_unlock(&sharing->lock);
}

/* The kernel has stored to these bytes past the page tables. The caller holds @process's tokens. */
void rrctl_sharing_note_stored(struct rrctl_process *process, unsigned long addr, size_t size)
{
	struct rrctl_sharing *sharing = &process->tree->sharing;
	struct rrctl_view *view;

	if (!READ_ONCE(process->sharer.shares) || !size)
		return;
	mutex_lock(&sharing->lock);
	list_for_each_entry(view, &process->sharer.views, in_process) {
		if (overlaps(view, addr, addr + size))
			rrctl_view_lose(view, addr, addr + size);
	}
	mutex_unlock(&sharing->lock);
}

/*
 * The caller holds its tokens, and is about to change a file by a call. If anybody maps that shared,
 * it takes the sharing token too. Returns false as rrctl_point_hold() does.
 */
bool rrctl_sharing_join_for(struct rrctl_thread *thread, const struct inode *inode)
{
	struct rrctl_sharing *sharing = &thread->process->tree->sharing;
	bool is_shared;

	mutex_lock(&sharing->lock);
	is_shared = rrctl_shared_find(sharing, inode);
	mutex_unlock(&sharing->lock);
	return !is_shared || join(thread);
}

/* The call has changed these pages. @process logs its own mappings itself. */
void rrctl_sharing_file_changed(struct rrctl_process *process, const struct inode *inode,
				pgoff_t first, pgoff_t end)
{
	struct rrctl_sharing *sharing = &process->tree->sharing;
	struct rrctl_shared *object;
	struct rrctl_view *view;

	mutex_lock(&sharing->lock);
	object = rrctl_shared_find(sharing, inode);
	if (!object)
		goto out;
	rrctl_shared_drop_shadows(sharing, object, first, end);
	list_for_each_entry(view, &object->views, in_object) {
		pgoff_t last = min(end, rrctl_view_end_index(view));

		if (view->process == process)
			continue;
		for (pgoff_t index = max(first, view->first); index < last && !view->missed_news;
		     index++) {
			rrctl_view_tell(view, index, U32_MAX);
			cond_resched();
		}
	}
out:
	mutex_unlock(&sharing->lock);
}
