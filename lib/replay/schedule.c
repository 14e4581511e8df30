// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * schedule.c - the orders in which segments may have run, where nothing but the log's order is known.
 *
 * A segment that ran in parallel is logged as it ends. It began after its thread's previous record, so
 * it may go anywhere in between. The kernel's effects stay where they are.
 */
#include "replay/schedule.h"

#include "util/table.h"

/* Records of one thread, up to a POINT or to another thread's. */
struct step {
	uint32_t offset;
	uint32_t size;
	uint32_t thread;
	uint32_t number; /* its place in the log */
	bool runs;	 /* it ends in a POINT */
	bool is_fixed;	 /* the thread had the token */
	bool has_clues;	 /* to its point, which may tell of other threads' writes */
	bool drops_clues;
	uint32_t moves;
	/* One more than these places, or 0; up to date only within rrctl_schedule_suggest(). */
	uint32_t after_own; /* of its thread's step before it */
	uint32_t after_run; /* of the last one before it that runs */
};

struct suggestions {
	struct rrctl_buffer *changes; /* the cheapest first */
	size_t most;
	struct rrctl_error *error;
};

void rrctl_schedule_deinit(struct rrctl_schedule *schedule)
{
	rrctl_buffer_deinit(&schedule->records);
	rrctl_buffer_deinit(&schedule->steps);
}

static size_t count_steps(const struct rrctl_schedule *schedule)
{
	return rrctl_buffer_count(&schedule->steps, struct step);
}

static size_t padded_size(const struct rrctl_record *record)
{
	return ALIGN_UP(record->size, RRCTL_RECORD_ALIGN);
}

static bool is_clue(const struct rrctl_record *record, enum rrctl_clue kind)
{
	return record->type == RRCTL_LOG_CLUE && record->detail == kind;
}

/* Hashes hold only after all the segments that were logged before them. */
static bool is_dropped(const struct step *step, const struct rrctl_record *record)
{
	if (is_clue(record, RRCTL_CLUE_HASHES))
		return step->drops_clues || step->moves;
	return step->drops_clues && is_clue(record, RRCTL_CLUE_BYTES);
}

/* A WRITE there is to the rseq area. Any other effect follows a POINT or a RESUME. */
static bool may_lead_to_point(const struct rrctl_record *record)
{
	return record->type == RRCTL_LOG_POINT || record->type == RRCTL_LOG_CLUE ||
	       record->type == RRCTL_LOG_CPU || record->type == RRCTL_LOG_WRITE;
}

static int append_record(struct rrctl_buffer *records, const struct rrctl_record *record,
			 struct rrctl_error *error)
{
	return rrctl_buffer_append(records, record, record->size, error) ?:
		       rrctl_buffer_append(records, &(uint64_t){ 0 },
					   padded_size(record) - record->size, error);
}

/* The log's next record. The caller keeps within RRCTL_SCHEDULE_BYTES_MAX. */
int rrctl_schedule_add(struct rrctl_schedule *schedule, const struct rrctl_record *record,
		       struct rrctl_error *error)
{
	struct step *step;

	if (record->type == RRCTL_LOG_THREAD || record->type == RRCTL_LOG_SPAWN) {
		schedule->selected = record->arg;
		schedule->is_in_step = false;
	}
	if (record->type == RRCTL_LOG_THREAD)
		return 0;
	if (!schedule->is_in_step) {
		struct step next = { .offset = schedule->records.size,
				     .thread = schedule->selected,
				     .number = count_steps(schedule) };

		if (rrctl_buffer_append(&schedule->steps, &next, sizeof(next), error))
			return -1;
	}
	step = (struct step *)schedule->steps.data + count_steps(schedule) - 1;
	step->size += padded_size(record);
	step->runs = record->type == RRCTL_LOG_POINT;
	step->is_fixed |= !may_lead_to_point(record);
	step->has_clues |= is_clue(record, RRCTL_CLUE_BYTES) || is_clue(record, RRCTL_CLUE_HASHES);
	schedule->is_in_step = !step->runs;
	return append_record(&schedule->records, record, error);
}

static int write_step(const struct rrctl_schedule *schedule, const struct step *step,
		      struct rrctl_buffer *log, struct rrctl_error *error)
{
	const struct rrctl_record *record;

	for (size_t done = 0; done < step->size; done += padded_size(record)) {
		record = schedule->records.data + step->offset + done;
		if (!is_dropped(step, record) && append_record(log, record, error))
			return -1;
	}
	return 0;
}

/* Replaces what @log holds. */
int rrctl_schedule_write(const struct rrctl_schedule *schedule, struct rrctl_buffer *log,
			 struct rrctl_error *error)
{
	const struct step *steps = schedule->steps.data;

	log->size = 0;
	for (size_t i = 0; i < count_steps(schedule); i++) {
		const struct rrctl_record *first = schedule->records.data + steps[i].offset;
		struct rrctl_record selection = { RRCTL_LOG_THREAD, 0, sizeof(selection),
						  steps[i].thread };

		if ((!i || steps[i].thread != steps[i - 1].thread) &&
		    first->type != RRCTL_LOG_SPAWN && append_record(log, &selection, error))
			return -1;
		if (write_step(schedule, &steps[i], log, error))
			return -1;
	}
	return 0;
}

/* That of the segment which had begun last; past the end for the checkpoint. */
static size_t place_of(const struct rrctl_schedule *schedule, uint64_t events)
{
	const struct step *steps = schedule->steps.data;
	size_t place = 0;

	while (place < count_steps(schedule) && events && (events -= steps[place].runs))
		place++;
	return place;
}

/* How much of the log, in its own order, had been passed. */
size_t rrctl_schedule_progress(const struct rrctl_schedule *schedule, uint64_t events)
{
	const struct step *steps = schedule->steps.data;
	size_t progress = count_steps(schedule);

	for (size_t i = place_of(schedule, events); i < count_steps(schedule); i++) {
		if (steps[i].runs)
			progress = min_u64(progress, steps[i].number);
	}
	return progress;
}

static int link_steps(struct rrctl_schedule *schedule, struct rrctl_error *error)
{
	struct step *steps = schedule->steps.data;
	struct rrctl_table latest = {};
	uint32_t after_run = 0;
	int failed = 0;

	for (size_t i = 0; i < count_steps(schedule) && !failed; i++) {
		const struct step *own = rrctl_table_get(&latest, steps[i].thread);

		steps[i].after_own = own ? own - steps + 1 : 0;
		steps[i].after_run = after_run;
		after_run = steps[i].runs ? i + 1 : after_run;
		if (own)
			rrctl_table_remove(&latest, steps[i].thread);
		failed = rrctl_table_add(&latest, steps[i].thread, &steps[i], error);
	}
	rrctl_table_deinit(&latest, NULL);
	return failed;
}

/* Returns 1 if it is among the cheapest so far, 0 or -1. */
static int offer(struct suggestions *suggestions, struct rrctl_change change)
{
	struct rrctl_buffer *changes = suggestions->changes;
	const struct rrctl_change *known = changes->data;
	size_t index = rrctl_buffer_count(changes, change);

	while (index && known[index - 1].cost > change.cost)
		index--;
	if (index == suggestions->most)
		return 0;
	if (rrctl_buffer_insert(changes, index * sizeof(change), &change, sizeof(change),
				suggestions->error))
		return -1;
	changes->size = min_u64(changes->size, suggestions->most * sizeof(change));
	return 1;
}

/*
 * A race is likeliest just before the divergence at @wrong. But a long segment may also have come
 * before all that it overlapped.
 */
static int offer_places(struct suggestions *suggestions, const struct step *steps, uint32_t from,
			uint32_t wrong)
{
	uint32_t earliest = steps[from].after_own, nearest;
	int kept = 1;

	nearest = from > wrong && steps[wrong].runs ? wrong + 1 :
						      steps[min_u64(from, wrong)].after_run;
	for (uint32_t after = nearest; after > earliest && kept > 0;
	     after = steps[after - 1].after_run) {
		uint64_t cost = 2 * (uint64_t)(wrong + 1 - after) + 1;
		bool is_last = steps[after - 1].after_run <= earliest;

		if (is_last && after != nearest)
			break;
		kept = offer(suggestions, (struct rrctl_change){ from, after - 1, cost });
		if (kept > 0 && after == nearest && !is_last)
			kept = offer(suggestions,
				     (struct rrctl_change){ from, earliest, cost + 1 });
	}
	return kept < 0 ? -1 : 0;
}

/* Replaces @changes by the @most that are likeliest to get past that divergence. */
int rrctl_schedule_suggest(struct rrctl_schedule *schedule, uint64_t events, size_t most,
			   struct rrctl_buffer *changes, struct rrctl_error *error)
{
	struct suggestions suggestions = { changes, most, error };
	const struct step *steps = schedule->steps.data;
	size_t count = count_steps(schedule),
	       wrong = min_u64(place_of(schedule, events), count - 1);

	changes->size = 0;
	if (!count || link_steps(schedule, error))
		return count ? -1 : 0;
	if (steps[wrong].has_clues && !steps[wrong].drops_clues &&
	    offer(&suggestions, (struct rrctl_change){ wrong, wrong, 0 }) < 0)
		return -1;
	for (size_t from = count; from--;) {
		if (steps[from].runs && !steps[from].is_fixed &&
		    offer_places(&suggestions, steps, from, wrong))
			return -1;
	}
	return 0;
}

void rrctl_schedule_change(struct rrctl_schedule *schedule, struct rrctl_change change)
{
	struct step *steps = schedule->steps.data, moved = steps[change.from];

	moved.drops_clues |= change.from == change.to;
	moved.moves++;
	memmove(steps + change.to + 1, steps + change.to,
		(change.from - change.to) * sizeof(moved));
	steps[change.to] = moved;
}

void rrctl_schedule_undo(struct rrctl_schedule *schedule, struct rrctl_change change)
{
	struct step *steps = schedule->steps.data, moved = steps[change.to];

	moved.drops_clues &= change.from != change.to;
	moved.moves--;
	memmove(steps + change.to, steps + change.to + 1,
		(change.from - change.to) * sizeof(moved));
	steps[change.from] = moved;
}
