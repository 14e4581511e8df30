// SPDX-License-Identifier: GPL-2.0-or-later
/* snapshot.c - keeps a fork of the tracee, with what the replayer knew about it then. */
#include "replay/snapshot.h"

/* A fork shares the pages that have an alias, so those are copied. */
#define ALIASED_BYTES_MAX (256 << 20)

struct rrctl_snapshot {
	pid_t copy;
	struct rrctl_replayer
		state; /* owns its buffers and its threads' images, and nothing else */
	uint64_t countdown;
	struct rrctl_buffer aliased;
};

#define BUFFER(member) offsetof(struct rrctl_replayer, member)

static const size_t buffers[] = {
	BUFFER(space.mapped.spans),	  BUFFER(space.views.spans),  BUFFER(space.unscanned.spans),
	BUFFER(space.untranslated.spans), BUFFER(space.sites),	      BUFFER(moves),
	BUFFER(search.clues.extended),	  BUFFER(search.clues.pages), BUFFER(search.clues.words),
	BUFFER(search.clues.bytes),
};

static struct rrctl_buffer *buffer_of(const struct rrctl_replayer *replayer, size_t index)
{
	return (void *)replayer + buffers[index];
}

static void release(struct rrctl_replayer *replayer)
{
	rrctl_threads_clear(replayer);
	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		rrctl_buffer_deinit(buffer_of(replayer, i));
}

static int copy_threads(struct rrctl_replayer *to, const struct rrctl_replayer *from)
{
	const struct rrctl_thread *threads = from->threads.data;

	for (size_t i = 0; i < rrctl_buffer_count(&from->threads, *threads); i++) {
		struct rrctl_thread *thread = rrctl_threads_add(to, threads[i].tid);
		void *image;

		if (!thread)
			return -1;
		image = memcpy(thread->xsave, threads[i].xsave, from->recorded_layout.size);
		*thread = threads[i];
		thread->xsave = image;
	}
	to->segment.thread = rrctl_threads_find(to, to->selected);
	return 0;
}

/* @to owns nothing. It needs release() even if this fails. */
static int copy_state(struct rrctl_replayer *to, const struct rrctl_replayer *from)
{
	*to = *from;
	to->threads = (struct rrctl_buffer){};
	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		*buffer_of(to, i) = (struct rrctl_buffer){};
	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++) {
		const struct rrctl_buffer *buffer = buffer_of(from, i);

		if (buffer->size &&
		    rrctl_buffer_append(buffer_of(to, i), buffer->data, buffer->size, to->error))
			return -1;
	}
	if (to->route.left)
		to->route.next =
			(struct rrctl_move *)(to->moves.data + to->moves.size) - to->route.left;
	return copy_threads(to, from);
}

static int save_aliased(struct rrctl_buffer *bytes, struct rrctl_space *space)
{
	struct rrctl_span view;

	rrctl_for_each_span(view, &space->views, 0, RRCTL_ADDRESS_END) {
		size_t used = bytes->size, size = view.end - view.start;

		if (!(view.flags & RRCTL_VIEW_ALIASED))
			continue;
		if (size > ALIASED_BYTES_MAX - used)
			return rrctl_fail(space->error, "too much memory is mapped twice");
		if (rrctl_buffer_resize(bytes, used + size, space->error))
			return -1;
		if (rrctl_space_read(space, view.start, bytes->data + used, size) != size)
			return rrctl_fail(space->error, "cannot read the replay's memory: %m");
	}
	return 0;
}

static int restore_aliased(const void *bytes, struct rrctl_space *space)
{
	struct rrctl_span view;

	rrctl_for_each_span(view, &space->views, 0, RRCTL_ADDRESS_END) {
		size_t size = view.end - view.start;

		if (!(view.flags & RRCTL_VIEW_ALIASED))
			continue;
		if (rrctl_space_write(space, view.start, bytes, size) != size)
			return rrctl_fail(space->error, "cannot write the replay's memory: %m");
		bytes += size;
	}
	return 0;
}

struct rrctl_snapshot *rrctl_snapshot_create(struct rrctl_replayer *replayer)
{
	struct rrctl_snapshot *snapshot = calloc(1, sizeof(*snapshot));

	if (!snapshot) {
		rrctl_error_set(replayer->error, RRCTL_FAILED, "out of memory");
		return NULL;
	}
	snapshot->countdown = rrctl_translator_countdown(replayer->translator);
	if (!save_aliased(&snapshot->aliased, &replayer->space) &&
	    !copy_state(&snapshot->state, replayer))
		snapshot->copy = rrctl_tracee_copy(&replayer->tracee);
	if (snapshot->copy > 0)
		return snapshot;
	rrctl_snapshot_destroy(snapshot);
	return NULL;
}

void rrctl_snapshot_destroy(struct rrctl_snapshot *snapshot)
{
	if (!snapshot)
		return;
	rrctl_tracee_discard(snapshot->copy);
	release(&snapshot->state);
	rrctl_buffer_deinit(&snapshot->aliased);
	free(snapshot);
}

static void refresh_traps(struct rrctl_replayer *replayer)
{
	if (replayer->search.active)
		rrctl_translator_refresh(replayer->translator, replayer->search.regs[RRCTL_RIP]);
	if (replayer->route.trap_set)
		rrctl_translator_refresh(replayer->translator,
					 replayer->route.next->regs[RRCTL_RIP]);
}

static int restore_state(const struct rrctl_replayer *state, struct rrctl_replayer *replayer)
{
	struct rrctl_tracee tracee = replayer->tracee;
	struct rrctl_files files = replayer->files;
	uint64_t files_offset = replayer->epoch.files;
	int failed;

	release(replayer);
	failed = copy_state(replayer, state);
	tracee.regs = state->tracee.regs;
	tracee.annex = state->tracee.annex;
	replayer->tracee = tracee;
	replayer->files = files;
	if (failed || files_offset == replayer->epoch.files)
		return failed;
	return rrctl_files_read(&replayer->files, replayer->recording, replayer->epoch.files,
				replayer->error);
}

int rrctl_snapshot_restore(const struct rrctl_snapshot *snapshot, struct rrctl_replayer *replayer)
{
	const struct rrctl_replayer *state = &snapshot->state;

	rrctl_translator_relocate(replayer->translator,
				  replayer->space.code_version == state->space.code_version);
	refresh_traps(replayer);
	if (rrctl_tracee_become(&replayer->tracee, snapshot->copy, state->tracee.stub) ||
	    restore_state(state, replayer))
		return -1;
	refresh_traps(replayer);
	rrctl_tracee_allow(&replayer->tracee, replayer->segment.allowed_ns);
	if (replayer->search.active && replayer->search.clues.is_counted)
		rrctl_translator_set_countdown(replayer->translator, snapshot->countdown);
	return restore_aliased(snapshot->aliased.data, &replayer->space);
}
