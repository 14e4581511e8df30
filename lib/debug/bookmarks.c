// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * bookmarks.c - keeps snapshots to go back to: close together near the present, and ever sparser
 * away from it. None is needed, since each epoch has its checkpoint.
 */
#include <math.h>

#include "debug/tape.h"

#define BOOKMARKS_MAX 32
#define ROUTINE_NS (NS_PER_SECOND / 4)
#define WANTED_NS (NS_PER_SECOND / 2000)
/* The copy-on-write faults that follow a fork cost several times as much again. */
#define ROUTINE_PER_COST 40
#define EPOCH_TICKS 1e12

struct bookmark {
	struct rrctl_head head;
	struct rrctl_snapshot *snapshot;
	struct rrctl_buffer mappings; /* of the symbols */
};

static size_t count_of(const struct rrctl_cursor *cursor)
{
	return rrctl_buffer_count(&cursor->bookmarks, struct bookmark);
}

static struct bookmark *bookmark_at(const struct rrctl_cursor *cursor, size_t index)
{
	return (struct bookmark *)cursor->bookmarks.data + index;
}

static void bookmark_deinit(struct bookmark *bookmark)
{
	rrctl_snapshot_destroy(bookmark->snapshot);
	rrctl_buffer_deinit(&bookmark->mappings);
}

void rrctl_bookmarks_deinit(struct rrctl_cursor *cursor)
{
	for (size_t i = 0; i < count_of(cursor); i++)
		bookmark_deinit(bookmark_at(cursor, i));
	rrctl_buffer_deinit(&cursor->bookmarks);
}

static size_t count_up_to(const struct rrctl_cursor *cursor, struct rrctl_instant instant)
{
	size_t count = count_of(cursor);

	while (count &&
	       rrctl_instant_compare(bookmark_at(cursor, count - 1)->head.now, instant) > 0)
		count--;
	return count;
}

/* The latest of its epoch that is not after @instant, or NULL. */
static const struct bookmark *find(const struct rrctl_cursor *cursor, struct rrctl_instant instant)
{
	size_t count = count_up_to(cursor, instant);
	const struct bookmark *found = count ? bookmark_at(cursor, count - 1) : NULL;

	return found && found->head.now.epoch == instant.epoch ? found : NULL;
}

static double distance(struct rrctl_instant a, struct rrctl_instant b)
{
	return fabs(((double)a.epoch - b.epoch) * EPOCH_TICKS + ((double)a.tick - b.tick));
}

/* The one that saves least, for how far off it is. */
static void drop_one(struct rrctl_cursor *cursor)
{
	double least = INFINITY;
	size_t chosen = 0;

	for (size_t i = 0; i < count_of(cursor); i++) {
		struct rrctl_instant at = bookmark_at(cursor, i)->head.now;
		double saved = i ? distance(at, bookmark_at(cursor, i - 1)->head.now) : EPOCH_TICKS;
		double worth = fmin(saved, EPOCH_TICKS) / (1 + distance(at, cursor->head.now));

		if (worth < least) {
			least = worth;
			chosen = i;
		}
	}
	bookmark_deinit(bookmark_at(cursor, chosen));
	rrctl_buffer_remove(&cursor->bookmarks, chosen * sizeof(struct bookmark),
			    sizeof(struct bookmark));
}

static void add(struct rrctl_cursor *cursor)
{
	uint64_t bytes = rrctl_tracee_resident_bytes(&cursor->replayer.tracee);
	size_t room = min_u64(cursor->spare_bytes / (bytes + 1), BOOKMARKS_MAX);
	struct bookmark bookmark = { .head = cursor->head };

	while (count_of(cursor) && count_of(cursor) >= room)
		drop_one(cursor);
	if (room)
		bookmark.snapshot = rrctl_snapshot_create(&cursor->replayer);
	if (!bookmark.snapshot || rrctl_symbols_save(cursor->symbols, &bookmark.mappings) ||
	    rrctl_buffer_insert(&cursor->bookmarks,
				count_up_to(cursor, cursor->head.now) * sizeof(bookmark), &bookmark,
				sizeof(bookmark), cursor->error))
		bookmark_deinit(&bookmark);
}

/* Makes one if that would save enough. If the present @is_wanted again soon, that takes little. */
void rrctl_bookmarks_offer(struct rrctl_cursor *cursor, bool is_wanted)
{
	uint64_t start_ns,
		enough_ns = is_wanted ? max_u64(WANTED_NS, cursor->bookmark_ns) :
					max_u64(ROUTINE_NS, ROUTINE_PER_COST * cursor->bookmark_ns);
	const struct bookmark *last;

	if (cursor->work_ns < enough_ns || cursor->head.is_native)
		return;
	cursor->work_ns = 0;
	last = find(cursor, cursor->head.now);
	if (last && last->head.now.tick == cursor->head.now.tick)
		return;
	start_ns = rrctl_wall_time_ns();
	add(cursor);
	cursor->bookmark_ns = rrctl_wall_time_ns() - start_ns;
}

/* The latest instant before that one, in its epoch, that is quick to get to. Its tick is not 0. */
struct rrctl_instant rrctl_bookmarks_before(const struct rrctl_cursor *cursor,
					    struct rrctl_instant instant)
{
	const struct bookmark *found;

	instant.tick--;
	found = find(cursor, instant);
	instant.tick = found ? found->head.now.tick : 0;
	return instant;
}

/* Goes to the nearest place from which @instant is ahead, in its epoch. */
int rrctl_bookmarks_approach(struct rrctl_cursor *cursor, struct rrctl_instant instant)
{
	const struct bookmark *found = find(cursor, instant);
	struct rrctl_instant now = cursor->head.now;

	if (!cursor->is_lost && now.epoch == instant.epoch && now.tick <= instant.tick &&
	    (!found || found->head.now.tick <= now.tick))
		return 0;
	if (found)
		return rrctl_snapshot_restore(found->snapshot, &cursor->replayer)    ?:
			       rrctl_symbols_load(cursor->symbols, &found->mappings) ?:
			       rrctl_tape_resume(cursor, &found->head);
	if (rrctl_tape_load(cursor, instant.epoch))
		return -1;
	rrctl_bookmarks_offer(cursor, true);
	return 0;
}
