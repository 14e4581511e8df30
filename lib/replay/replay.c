// SPDX-License-Identifier: GPL-2.0-or-later
/* replay.c - replays a recording, process by process and epoch by epoch. */
#include "replay/crew.h"
#include "replay/merge.h"
#include "replay/stints.h"

/* What lasts from one process to the next. */
struct run {
	struct rrctl_recording *recording;
	const struct rrctl_replay_options *options;
	struct rrctl_replay_result *result;
	struct rrctl_error *error;
	struct rrctl_buffer turns; /* a stint for each process, in order of start */
	struct rrctl_crew *crew;   /* or NULL, and then the player is used */
	struct rrctl_player player;
	struct rrctl_merge merge;
	uint64_t events_done; /* in earlier epochs */
	uint64_t events;
};

static void report_progress(void *context, uint64_t events)
{
	const struct run *run = context;

	rrctl_progress_report(&run->options->progress, run->events_done + events, run->events);
}

static int merge_output(void *context, uint64_t order_ns, enum rrctl_stream stream,
			const void *data, size_t size, struct rrctl_error *error)
{
	struct run *run = context;

	return rrctl_merge_put(&run->merge, order_ns, stream, data, size, error);
}

static int play(struct run *run, const struct rrctl_epoch_entry *epoch,
		struct rrctl_verdict *verdict)
{
	struct rrctl_replay_result *result = run->result;
	int failed;

	report_progress(run, 0);
	failed = run->crew ? rrctl_crew_play(run->crew, epoch, verdict) :
			     rrctl_player_play(&run->player, epoch, verdict);
	run->events_done += epoch->info.events;
	result->preemptions += verdict->preemptions;
	result->counted += verdict->counted;
	result->by_counter += verdict->by_counter;
	result->counter_setbacks += verdict->counter_setbacks;
	result->retries += verdict->retries;
	result->rescheduled += verdict->retries && !failed;
	result->instructions += verdict->instructions;
	result->prompted += verdict->prompted;
	result->same_cpu = verdict->same_cpu;
	if (failed)
		return -1;
	result->epochs++;
	result->events += epoch->info.events;
	result->unclosed_epochs += !epoch->end;
	return 0;
}

static bool has_given_up(const struct run *run)
{
	return run->result->divergences && !run->options->keep_going;
}

/* What was written before the failure is shown, although later processes' share is missing. */
static int meet_failure(struct run *run, const struct rrctl_stint *turn,
			struct rrctl_verdict *verdict)
{
	const struct rrctl_replay_options *options = run->options;
	struct rrctl_error secondary;

	if (run->error->status != RRCTL_DIVERGED) {
		rrctl_merge_end(&run->merge, verdict->order_ns, &secondary);
		return -1;
	}
	run->result->divergences++;
	if (has_given_up(run) && rrctl_merge_end(&run->merge, verdict->order_ns, run->error))
		return -1;
	verdict->divergence.process = turn->process;
	if (options->diverged)
		options->diverged(options->context, &verdict->divergence);
	return 0;
}

static int run_process(struct run *run, const struct rrctl_stint *turn)
{
	run->player.reached = 0;
	for (size_t i = turn->first_epoch; i < turn->end_epoch && !has_given_up(run); i++) {
		struct rrctl_epoch_entry epoch;
		struct rrctl_verdict verdict;

		if (rrctl_recording_entry(run->recording, i, &epoch, run->error) ||
		    (play(run, &epoch, &verdict) && meet_failure(run, turn, &verdict)))
			return -1;
	}
	return 0;
}

static int add_turn(struct run *run, struct rrctl_recording *recording,
		    const struct rrctl_process *process, size_t skipped, size_t omitted,
		    struct rrctl_error *error)
{
	struct rrctl_stint turn = { .process = process,
				    .first_epoch = process->first_epoch + skipped,
				    .end_epoch =
					    process->first_epoch + process->nr_epochs - omitted };
	struct rrctl_epoch_entry first, last;

	if (skipped + omitted >= process->nr_epochs)
		return 0;
	if (rrctl_recording_entry(recording, turn.first_epoch, &first, error) ||
	    rrctl_recording_entry(recording, turn.end_epoch - 1, &last, error))
		return -1;
	turn.start_ns = first.info.start_ns;
	turn.end_ns = last.info.end_ns;
	run->events += last.info.first_event + last.info.events - first.info.first_event;
	return rrctl_buffer_append(&run->turns, &turn, sizeof(turn), error);
}

static int by_start(const void *one, const void *other)
{
	const struct rrctl_stint *a = one, *b = other;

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
		qsort(run->turns.data, rrctl_buffer_count(&run->turns, struct rrctl_stint),
		      sizeof(struct rrctl_stint), by_start);
	return 0;
}

static int run_turns(struct run *run)
{
	size_t count = rrctl_buffer_count(&run->turns, struct rrctl_stint);
	const struct rrctl_stint *turns = run->turns.data;

	for (size_t i = 0; i < count && !has_given_up(run); i++) {
		uint64_t next_ns = i + 1 < count ? turns[i + 1].start_ns : UINT64_MAX;

		run->result->processes = i + 1;
		run->result->processes_left = count - i - 1;
		if (rrctl_merge_begin(&run->merge, turns[i].start_ns, next_ns, run->error) ||
		    run_process(run, &turns[i]))
			return -1;
	}
	return has_given_up(run) ? 0 : rrctl_merge_end(&run->merge, UINT64_MAX, run->error);
}

static void run_deinit(struct run *run)
{
	rrctl_crew_destroy(run->crew);
	rrctl_player_deinit(&run->player);
	rrctl_merge_deinit(&run->merge);
	rrctl_buffer_deinit(&run->turns);
}

int rrctl_replay(struct rrctl_recording *recording, const struct rrctl_replay_options *options,
		 struct rrctl_replay_result *result, struct rrctl_error *error)
{
	struct run run __cleanup(run_deinit) = { recording, options, result, .error = error };
	struct rrctl_audience audience = { options->output ? merge_output : NULL, report_progress,
					   &run };

	*result = (struct rrctl_replay_result){};
	rrctl_merge_init(&run.merge, options->output, options->context);
	if (plan(&run, recording, error))
		return -1;
	if (!run.turns.size)
		return 0;
	if (rrctl_crew_create(&run.crew, recording, options, &run.turns, audience, error) ||
	    (!run.crew && rrctl_player_init(&run.player, recording, options, audience, error)))
		return -1;
	return run_turns(&run);
}
