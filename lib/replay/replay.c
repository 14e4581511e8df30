// SPDX-License-Identifier: GPL-2.0-or-later
/* replay.c - replays a recording, process by process and epoch by epoch. */
#include "epoch/log.h"
#include "replay/merge.h"
#include "replay/replayer.h"

#define EVENTS_PER_REPORT 1024

/* A process's part in the replay. */
struct turn {
	const struct rrctl_process *process;
	size_t first_epoch; /* its index in the recording */
	size_t end_epoch;
	uint64_t start_ns;
};

/* What lasts from one process to the next. */
struct run {
	const struct rrctl_replay_options *options;
	struct rrctl_replay_result *result;
	struct rrctl_buffer turns; /* in order of start */
	struct rrctl_merge merge;
	const struct rrctl_replayer *replayer;
	uint64_t events_done; /* in earlier epochs */
	uint64_t events;
};

static void report_progress(const struct rrctl_replayer *replayer, const struct run *run)
{
	uint64_t done = replayer->event + 1 - replayer->epoch.info.first_event;

	rrctl_progress_report(&run->options->progress, run->events_done + done, run->events);
}

static int merge_output(void *context, enum rrctl_stream stream, const void *data, size_t size,
			struct rrctl_error *error)
{
	struct run *run = context;

	return rrctl_merge_put(&run->merge, run->replayer->order_ns, stream, data, size, error);
}

static int run_log(struct rrctl_replayer *replayer, struct run *run)
{
	const struct rrctl_epoch_info *info = &replayer->epoch.info;
	struct rrctl_log log __cleanup_log;
	const struct rrctl_record *record;
	uint64_t reported_ns = info->start_ns;
	int more;

	rrctl_log_init(&log, replayer->recording, &replayer->epoch);
	replayer->script.log = replayer->options->observer || replayer->options->host ? NULL : &log;
	while ((more = rrctl_log_next(&log, &record, replayer->error)) > 0) {
		rrctl_replayer_note_order(replayer, record);
		if (record->type != RRCTL_LOG_ORDER && rrctl_observer_apply(replayer, record))
			return -1;
		if (record->type == RRCTL_LOG_POINT &&
		    (!(replayer->event % EVENTS_PER_REPORT) ||
		     replayer->event_ns - reported_ns > RRCTL_TICK_NS)) {
			reported_ns = replayer->event_ns;
			report_progress(replayer, run);
		}
	}
	return more;
}

static int run_epoch(struct rrctl_replayer *replayer, uint64_t reached, struct run *run)
{
	replayer->order_ns = replayer->epoch.info.start_ns;
	rrctl_progress_report(&run->options->progress, run->events_done, run->events);
	return rrctl_replayer_begin_epoch(replayer, reached) ?:
		       run_log(replayer, run)		     ?:
							       rrctl_replayer_end_epoch(replayer);
}

/* A counter's interrupt can come too late, and there is no way back but from the epoch's start. */
static int play_epoch(struct rrctl_replayer *replayer, uint64_t reached, struct run *run)
{
	uint64_t found = replayer->search.found, found_by_count = replayer->search.found_by_count;
	struct rrctl_counter *counter = &replayer->counter;
	uint64_t uses = counter->uses;
	int failed = run_epoch(replayer, reached, run);

	if (!failed || replayer->error->status != RRCTL_DIVERGED || counter->uses == uses)
		return failed;
	run->result->counter_setbacks++;
	rrctl_counter_widen_margin(counter);
	counter->uses = uses;
	replayer->search.found = found;
	replayer->search.found_by_count = found_by_count;

	counter->is_barred = true;
	replayer->outputs_shown = replayer->outputs;
	failed = run_epoch(replayer, 0, run);
	replayer->outputs_shown = 0;
	counter->is_barred = false;
	return failed;
}

static bool has_given_up(const struct run *run)
{
	return run->result->divergences && !run->options->keep_going;
}

/* What was written before the failure is shown, although later processes' share is missing. */
static int meet_failure(struct rrctl_replayer *replayer, struct run *run, const struct turn *turn)
{
	const struct rrctl_replay_options *options = run->options;
	struct rrctl_error secondary;

	if (replayer->error->status != RRCTL_DIVERGED) {
		rrctl_merge_end(&run->merge, replayer->order_ns, &secondary);
		return -1;
	}
	run->result->divergences++;
	if (has_given_up(run) && rrctl_merge_end(&run->merge, replayer->order_ns, replayer->error))
		return -1;
	replayer->divergence.process = turn->process;
	if (options->diverged)
		options->diverged(options->context, &replayer->divergence);
	return 0;
}

static int run_process(struct rrctl_replayer *replayer, struct run *run, const struct turn *turn)
{
	struct rrctl_replay_result *result = run->result;
	uint64_t reached = 0;

	for (size_t i = turn->first_epoch; i < turn->end_epoch && !has_given_up(run); i++) {
		if (rrctl_recording_entry(replayer->recording, i, &replayer->epoch,
					  replayer->error))
			return -1;
		if (play_epoch(replayer, reached, run)) {
			reached = 0;
			if (meet_failure(replayer, run, turn))
				return -1;
		} else {
			reached = replayer->epoch.end;
			result->epochs++;
			result->events += replayer->epoch.info.events;
			result->unclosed_epochs += !reached;
		}
		run->events_done += replayer->epoch.info.events;
	}
	return 0;
}

static int add_turn(struct run *run, struct rrctl_recording *recording,
		    const struct rrctl_process *process, size_t skipped, size_t omitted,
		    struct rrctl_error *error)
{
	struct turn turn = { .process = process,
			     .first_epoch = process->first_epoch + skipped,
			     .end_epoch = process->first_epoch + process->nr_epochs - omitted };
	struct rrctl_epoch_entry first, last;

	if (skipped + omitted >= process->nr_epochs)
		return 0;
	if (rrctl_recording_entry(recording, turn.first_epoch, &first, error) ||
	    rrctl_recording_entry(recording, turn.end_epoch - 1, &last, error))
		return -1;
	turn.start_ns = first.info.start_ns;
	run->events += last.info.first_event + last.info.events - first.info.first_event;
	return rrctl_buffer_append(&run->turns, &turn, sizeof(turn), error);
}

static int by_start(const void *one, const void *other)
{
	const struct turn *a = one, *b = other;

	return compare_u64(a->start_ns, b->start_ns) ?: compare_u64(a->first_epoch, b->first_epoch);
}

static int plan(struct run *run, struct rrctl_recording *recording, struct rrctl_error *error)
{
	const struct rrctl_replay_options *options = run->options;

	if (options->process)
		return add_turn(run, recording, options->process, options->skipped_epochs,
				options->omitted_epochs, error);
	for (size_t i = 0; i < rrctl_process_count(recording); i++) {
		if (add_turn(run, recording, rrctl_process_at(recording, i), 0, 0, error))
			return -1;
	}
	if (run->turns.size)
		qsort(run->turns.data, rrctl_buffer_count(&run->turns, struct turn),
		      sizeof(struct turn), by_start);
	return 0;
}

static int run_turns(struct rrctl_replayer *replayer, struct run *run)
{
	size_t count = rrctl_buffer_count(&run->turns, struct turn);
	const struct turn *turns = run->turns.data;

	for (size_t i = 0; i < count && !has_given_up(run); i++) {
		uint64_t next_ns = i + 1 < count ? turns[i + 1].start_ns : UINT64_MAX;

		run->result->processes = i + 1;
		run->result->processes_left = count - i - 1;
		if (rrctl_merge_begin(&run->merge, turns[i].start_ns, next_ns, replayer->error) ||
		    run_process(replayer, run, &turns[i]))
			return -1;
	}
	return has_given_up(run) ? 0 : rrctl_merge_end(&run->merge, UINT64_MAX, replayer->error);
}

static void run_deinit(struct run *run)
{
	rrctl_merge_deinit(&run->merge);
	rrctl_buffer_deinit(&run->turns);
}

int rrctl_replay(struct rrctl_recording *recording, const struct rrctl_replay_options *options,
		 struct rrctl_replay_result *result, struct rrctl_error *error)
{
	struct run run __cleanup(run_deinit) = { .options = options, .result = result };
	struct rrctl_replay_options merged = *options;
	struct rrctl_replayer replayer __cleanup(rrctl_replayer_deinit) = {
		.recording = recording,
		.options = &merged,
		.error = error,
		/* An observer could not follow an epoch that is run again. */
		.counter.is_tried = options->no_counter || options->observer,
	};

	*result = (struct rrctl_replay_result){};
	run.replayer = &replayer;
	rrctl_merge_init(&run.merge, options->output, options->context);
	merged.output = options->output ? merge_output : NULL;
	merged.context = &run;
	merged.translate |= options->observer && !options->observer->allows_native;
	if (plan(&run, recording, error))
		return -1;
	if (!run.turns.size)
		return 0;
	if (rrctl_replayer_init(&replayer))
		return -1;
	result->same_cpu = replayer.same_cpu;
	if (run_turns(&replayer, &run))
		return -1;
	result->preemptions = replayer.search.found;
	result->counted = replayer.search.found_by_count;
	result->by_counter = replayer.counter.uses;
	if (merged.translate)
		result->instructions = rrctl_translator_count(replayer.translator);
	return 0;
}
