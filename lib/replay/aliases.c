// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * aliases.c - keeps two mappings of the same shared pages the same, as ring buffers and JITs need.
 *
 * A shared mapping is private in the tracee until another overlaps it in their object. The newer,
 * whose contents the recording is about to give, is then made shared and mapped over the older.
 */
#include <sys/mman.h>
#include <sys/syscall.h>

#include "replay/space.h"

/* Cuts @view down to the pages that @span shows too. Returns whether any are left. */
static bool cut_to_common(struct rrctl_span *view, const struct rrctl_span *span)
{
	uint64_t first = max_u64(view->start + view->bias, span->start + span->bias);
	uint64_t end = min_u64(view->end + view->bias, span->end + span->bias);

	view->start = first - view->bias;
	view->end = end - view->bias;
	return view->object == span->object && first < end;
}

/* Finds the next alias of @span from @from on, outside @span itself. */
static bool find_alias(struct rrctl_space *space, const struct rrctl_span *span, uint64_t from,
		       struct rrctl_span *alias)
{
	const struct rrctl_span *view = rrctl_ranges_from(&space->views, from);
	const struct rrctl_span *end = space->views.spans.data + space->views.spans.size;

	for (; span->object && view && view < end; view++) {
		*alias = *view;
		alias->start = max_u64(alias->start, from);
		if (cut_to_common(alias, span))
			return true;
	}
	return false;
}

/* @span is about to be mapped, and its range has no views. */
bool rrctl_aliases_exist(struct rrctl_space *space, struct rrctl_span span)
{
	struct rrctl_span alias;

	return find_alias(space, &span, 0, &alias);
}

/* @span has just been mapped: shared, if it has aliases. */
int rrctl_aliases_join(struct rrctl_space *space, struct rrctl_span span)
{
	struct rrctl_span alias = {};

	span.prot = 0;
	span.flags = 0;
	while (find_alias(space, &span, alias.end, &alias)) {
		/* With an old size of 0, it maps the same pages once more. */
		uint64_t args[6] = { alias.start + alias.bias - span.bias, 0,
				     alias.end - alias.start, MREMAP_MAYMOVE | MREMAP_FIXED,
				     alias.start };

		alias.flags = span.flags = RRCTL_VIEW_ALIASED;
		if (rrctl_space_forget_code(space, alias.start, alias.end) ||
		    rrctl_space_call(space, SYS_mremap, "share", args) ||
		    rrctl_ranges_set(&space->views, alias, space->error) ||
		    rrctl_space_enforce(space, alias.start, alias.end))
			return -1;
	}
	if (span.object && rrctl_ranges_set(&space->views, span, space->error))
		return -1;
	return span.flags ? rrctl_space_enforce(space, span.start, span.end) : 0;
}

int rrctl_aliases_move(struct rrctl_space *space, uint64_t start, uint64_t end, uint64_t shift)
{
	struct rrctl_span view;

	rrctl_for_each_span(view, &space->views, start, end) {
		struct rrctl_span moved = view;

		moved.start += shift;
		moved.end += shift;
		moved.bias -= shift;
		if (rrctl_ranges_set(&space->views, moved, space->error))
			return -1;
	}
	return rrctl_ranges_clear(&space->views, start, end, space->error);
}

/* Returns the first address in [@start, @end) that has or had an alias, or else @end. */
uint64_t rrctl_aliases_next(const struct rrctl_space *space, uint64_t start, uint64_t end)
{
	struct rrctl_span view;

	rrctl_for_each_span(view, &space->views, start, end) {
		if (view.flags & RRCTL_VIEW_ALIASED)
			return view.start;
	}
	return end;
}
