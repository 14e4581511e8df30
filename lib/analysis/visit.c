// SPDX-License-Identifier: GPL-2.0-or-later
/* visit.c - replays no more epochs than it takes to come to one moment. */
#include "analysis/visit.h"

#include "epoch/log.h"

struct journey {
	const struct rrctl_visit *visit;
	struct rrctl_moment moment;
	struct rrctl_sight sight;
	struct rrctl_replayer *replayer; /* once the first record has come */
	size_t epochs_left;
	bool has_arrived;
	struct rrctl_error *error;
};

static bool is_to_crash(const struct journey *journey)
{
	return journey->visit->when.kind == RRCTL_WHEN_CRASH;
}

/* The epoch that has the moment. A signal after an epoch's last event may also be in the next. */
static int choose_epochs(struct journey *journey, struct rrctl_recording *recording,
			 struct rrctl_replay_options *options)
{
	const struct rrctl_process *process = journey->visit->process;
	struct rrctl_moment later = journey->moment;
	size_t first, last;

	later.value += is_to_crash(journey);
	if (rrctl_moment_epoch(recording, process, &journey->moment, &first, journey->error) ||
	    rrctl_moment_epoch(recording, process, &later, &last, journey->error))
		return -1;
	last = max_u64(first, last);
	options->skipped_epochs = first - process->first_epoch;
	options->omitted_epochs = process->first_epoch + process->nr_epochs - 1 - last;
	journey->epochs_left = last - first + 1;
	return 0;
}

static int look(struct journey *journey)
{
	const struct rrctl_visit *visit = journey->visit;

	if (journey->has_arrived || !journey->replayer)
		return 0;
	journey->has_arrived = true;
	return rrctl_scene_take(&journey->sight.scene, journey->replayer) ?:
		       visit->look(visit->context, &journey->sight, journey->error);
}

static int begin_epoch(void *context,
		       const struct rrctl_epoch_entry *epoch __attribute__((__unused__)),
		       const struct rrctl_files *files)
{
	rrctl_symbols_use_files(((struct journey *)context)->sight.symbols, files);
	return 0;
}

static int restore(void *context, const struct rrctl_checkpoint *checkpoint)
{
	return rrctl_symbols_restore(((struct journey *)context)->sight.symbols, checkpoint);
}

static bool comes_before(const struct journey *journey, const struct rrctl_record *record)
{
	if (is_to_crash(journey))
		return record->type == RRCTL_LOG_SIGNAL && is_crash_status(record->arg);
	if (!journey->moment.is_time)
		return !journey->moment.value;
	return (record->type == RRCTL_LOG_POINT || record->type == RRCTL_LOG_RESUME) &&
	       *(const uint64_t *)rrctl_record_body(record) > journey->moment.value;
}

static int meet_record(void *context, const struct rrctl_record *record,
		       const struct rrctl_position *at)
{
	struct journey *journey = context;

	journey->replayer = at->replayer;
	if (journey->has_arrived)
		return 0;
	if (!comes_before(journey, record))
		return rrctl_symbols_apply(journey->sight.symbols, record);
	if (is_to_crash(journey)) {
		journey->sight.signal = record->arg;
		memcpy(&journey->sight.about_signal, rrctl_record_body(record),
		       sizeof(journey->sight.about_signal));
	}
	return look(journey);
}

static int arrive(void *context, enum rrctl_point kind __attribute__((__unused__)),
		  const struct rrctl_position *at)
{
	struct journey *journey = context;

	if (is_to_crash(journey) || journey->moment.is_time || at->event != journey->moment.value)
		return 0;
	return look(journey);
}

static int end_epoch(void *context)
{
	struct journey *journey = context;

	return --journey->epochs_left ? 0 : look(journey);
}

static void tell_divergence(void *context, const struct rrctl_divergence *divergence)
{
	const struct rrctl_visit *visit = ((struct journey *)context)->visit;

	if (visit->diverged)
		visit->diverged(visit->context, divergence);
}

static void journey_deinit(struct journey *journey)
{
	rrctl_symbols_destroy(journey->sight.symbols);
}

int rrctl_visit(struct rrctl_recording *recording, const struct rrctl_visit *visit,
		struct rrctl_replay_result *result, struct rrctl_error *error)
{
	struct journey journey __cleanup(journey_deinit) = { .visit = visit, .error = error };
	const struct rrctl_observer observer = {
		.begin_epoch = begin_epoch,
		.restore = restore,
		.record = meet_record,
		.arrive = arrive,
		.end_epoch = end_epoch,
		.context = &journey,
		.allows_native = true,
	};
	struct rrctl_replay_options options = {
		.process = visit->process,
		.observer = &observer,
		.diverged = tell_divergence,
		.context = &journey,
		.progress = visit->progress,
	};

	journey.sight.symbols = rrctl_symbols_create(recording, error);
	if (!journey.sight.symbols ||
	    rrctl_moment_find(recording, visit->process, &visit->when, NULL, &journey.moment,
			      error) ||
	    choose_epochs(&journey, recording, &options) ||
	    rrctl_replay(recording, &options, result, error))
		return -1;
	if (journey.has_arrived || result->divergences)
		return 0;
	return rrctl_fail(error, "%s is malformed: an epoch without a log", recording->source.path);
}
