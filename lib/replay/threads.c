// SPDX-License-Identifier: GPL-2.0-or-later
/* threads.c - the recorded threads, which take turns in the one tracee. */
#include "replay/replayer.h"

static size_t index_of(const struct rrctl_replayer *replayer, uint32_t tid)
{
	return rrctl_buffer_search(&replayer->threads, sizeof(struct rrctl_thread), tid);
}

void rrctl_threads_clear(struct rrctl_replayer *replayer)
{
	struct rrctl_thread *threads = replayer->threads.data;

	for (size_t i = 0; i < rrctl_buffer_count(&replayer->threads, *threads); i++)
		free(threads[i].xsave);
	rrctl_buffer_deinit(&replayer->threads);
	replayer->selected = 0;
	replayer->loaded = 0;
	rrctl_buffer_deinit(&replayer->moves);
	replayer->nr_past = 0;
	rrctl_clues_clear(&replayer->search.clues);
}

/* The result is valid until a thread is added or removed. */
struct rrctl_thread *rrctl_threads_find(struct rrctl_replayer *replayer, uint32_t tid)
{
	struct rrctl_thread *threads = replayer->threads.data;
	size_t index = index_of(replayer, tid);

	if (index == rrctl_buffer_count(&replayer->threads, *threads) || threads[index].tid != tid)
		return NULL;
	return &threads[index];
}

struct rrctl_thread *rrctl_threads_add(struct rrctl_replayer *replayer, uint32_t tid)
{
	struct rrctl_thread thread = { .tid = tid };

	if (!tid || rrctl_threads_find(replayer, tid) ||
	    rrctl_buffer_count(&replayer->threads, thread) == RRCTL_THREADS_MAX) {
		rrctl_replayer_malformed(replayer, "a thread twice, or too many");
		return NULL;
	}
	thread.xsave = malloc(replayer->recorded_layout.size);
	if (!thread.xsave ||
	    rrctl_buffer_insert(&replayer->threads, index_of(replayer, tid) * sizeof(thread),
				&thread, sizeof(thread), replayer->error)) {
		free(thread.xsave);
		rrctl_error_set(replayer->error, RRCTL_FAILED, "out of memory");
		return NULL;
	}
	rrctl_xsave_reset(&replayer->recorded_layout, thread.xsave);
	return rrctl_threads_find(replayer, tid);
}

void rrctl_threads_remove(struct rrctl_replayer *replayer, struct rrctl_thread *thread)
{
	if (replayer->loaded == thread->tid)
		replayer->loaded = 0;
	free(thread->xsave);
	rrctl_buffer_remove(&replayer->threads, (void *)thread - replayer->threads.data,
			    sizeof(*thread));
}

/* Brings the segment bases and vector registers of @thread, which stays loaded, up to date. */
int rrctl_threads_fetch(struct rrctl_replayer *replayer, struct rrctl_thread *thread)
{
	uint64_t image[RRCTL_XSAVE_MAX / sizeof(uint64_t)];
	size_t size = sizeof(image);

	if (rrctl_tracee_get_xsave(&replayer->tracee, image, &size))
		return -1;
	rrctl_xsave_convert(&replayer->recorded_layout, thread->xsave, &replayer->host_layout,
			    image);
	thread->fs_base = replayer->tracee.regs.fs_base;
	thread->gs_base = replayer->tracee.regs.gs_base;
	return 0;
}

int rrctl_threads_unload(struct rrctl_replayer *replayer)
{
	struct rrctl_thread *thread = rrctl_threads_find(replayer, replayer->loaded);

	replayer->loaded = 0;
	return thread ? rrctl_threads_fetch(replayer, thread) : 0;
}

/* Gives the tracee those of @thread. Its general registers are the caller's to set. */
int rrctl_threads_load(struct rrctl_replayer *replayer, struct rrctl_thread *thread)
{
	uint64_t image[RRCTL_XSAVE_MAX / sizeof(uint64_t)];

	if (replayer->loaded == thread->tid)
		return 0;
	if (rrctl_threads_unload(replayer))
		return -1;
	memset(image, 0, replayer->host_xsave_size);
	rrctl_xsave_reset(&replayer->host_layout, image);
	rrctl_xsave_convert(&replayer->host_layout, image, &replayer->recorded_layout,
			    thread->xsave);
	if (rrctl_tracee_set_xsave(&replayer->tracee, image, replayer->host_xsave_size))
		return -1;
	replayer->tracee.regs.fs_base = thread->fs_base;
	replayer->tracee.regs.gs_base = thread->gs_base;
	replayer->loaded = thread->tid;
	return 0;
}

int rrctl_scene_take(struct rrctl_scene *scene, struct rrctl_replayer *replayer)
{
	*scene = (struct rrctl_scene){
		.space = &replayer->space,
		.threads = replayer->threads.data,
		.nr_threads = rrctl_buffer_count(&replayer->threads, struct rrctl_thread),
		.layout = &replayer->recorded_layout,
		.tid = replayer->selected,
		.event = replayer->event,
	};
	return rrctl_threads_unload(replayer);
}
