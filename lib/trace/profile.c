// SPDX-License-Identifier: GPL-2.0-or-later
#include "trace/profile.h"

/* A stack. Their numbers count from 1; 0 is the empty one. */
struct node {
	const struct rrctl_function *function;
	uintptr_t parent;
	uint64_t instructions;
};

struct cursor {
	uintptr_t node;
	uint64_t instructions; /* the thread's, when it got there */
};

static struct node *node_at(const struct rrctl_buffer *nodes, uintptr_t number)
{
	return (struct node *)nodes->data + (number - 1);
}

/* Fills the end of @stack, and returns where that begins. */
static size_t list(const struct rrctl_buffer *nodes, uintptr_t number,
		   const struct rrctl_function *stack[RRCTL_PROFILE_DEPTH_MAX])
{
	size_t first = RRCTL_PROFILE_DEPTH_MAX;

	for (; number; number = node_at(nodes, number)->parent)
		stack[--first] = node_at(nodes, number)->function;
	return first;
}

static int descend(struct rrctl_profile *profile, struct cursor *cursor,
		   const struct rrctl_function *function)
{
	struct node child = { .function = function, .parent = cursor->node };
	uint64_t key = (uint64_t)cursor->node << 32 | function->number;

	cursor->node = (uintptr_t)rrctl_table_get(&profile->children, key);
	if (cursor->node)
		return 0;
	if (rrctl_buffer_append(&profile->nodes, &child, sizeof(child), profile->error))
		return -1;
	cursor->node = rrctl_buffer_count(&profile->nodes, child);
	return rrctl_table_add(&profile->children, key, (void *)cursor->node, profile->error);
}

/* Writes what has been counted, and keeps only the stacks that threads are in. */
int rrctl_profile_flush(struct rrctl_profile *profile)
{
	struct rrctl_buffer old __cleanup_buffer = profile->nodes;
	const struct rrctl_function *stack[RRCTL_PROFILE_DEPTH_MAX];
	struct cursor *cursor;

	profile->nodes = (struct rrctl_buffer){};
	rrctl_table_deinit(&profile->children, NULL);
	for (uintptr_t number = 1; number <= rrctl_buffer_count(&old, struct node); number++) {
		uint64_t instructions = node_at(&old, number)->instructions;
		size_t first = instructions ? list(&old, number, stack) : 0;

		if (instructions && profile->write(profile->context, stack + first,
						   ARRAY_SIZE(stack) - first, instructions))
			return -1;
	}
	rrctl_for_each_value(cursor, &profile->cursors) {
		size_t next = list(&old, cursor->node, stack);

		for (cursor->node = 0; next < ARRAY_SIZE(stack); next++) {
			if (descend(profile, cursor, stack[next]))
				return -1;
		}
	}
	profile->limit =
		max_u64(profile->limit, 2 * rrctl_buffer_count(&profile->nodes, struct node));
	return 0;
}

static void count(struct rrctl_profile *profile, const struct rrctl_track *track)
{
	struct cursor *cursor = track->own;

	if (cursor->node)
		node_at(&profile->nodes, cursor->node)->instructions +=
			track->instructions - cursor->instructions;
	cursor->instructions = track->instructions;
}

static int enter(void *context, struct rrctl_track *track, const struct rrctl_frame *frame)
{
	struct rrctl_profile *profile = context;

	if (track->depth >= RRCTL_PROFILE_DEPTH_MAX)
		return 0;
	if (!track->own) {
		track->own = calloc(1, sizeof(struct cursor));
		if (rrctl_table_add(&profile->cursors, track->tid, track->own, profile->error)) {
			free(TAKE(track->own));
			return -1;
		}
	}
	count(profile, track);
	if (rrctl_buffer_count(&profile->nodes, struct node) >= profile->limit &&
	    rrctl_profile_flush(profile))
		return -1;
	return descend(profile, track->own, frame->symbol.function);
}

static int leave(void *context, struct rrctl_track *track,
		 const struct rrctl_frame *frame __attribute__((__unused__)))
{
	struct rrctl_profile *profile = context;
	struct cursor *cursor = track->own;

	if (track->depth >= RRCTL_PROFILE_DEPTH_MAX)
		return 0;
	count(profile, track);
	cursor->node = node_at(&profile->nodes, cursor->node)->parent;
	if (!cursor->node) {
		rrctl_table_remove(&profile->cursors, track->tid);
		free(TAKE(track->own));
	}
	return 0;
}

struct rrctl_sink rrctl_profile_sink(struct rrctl_profile *profile)
{
	return (struct rrctl_sink){ enter, leave, .context = profile };
}

void rrctl_profile_deinit(struct rrctl_profile *profile)
{
	rrctl_buffer_deinit(&profile->nodes);
	rrctl_table_deinit(&profile->children, NULL);
	rrctl_table_deinit(&profile->cursors, free);
}
