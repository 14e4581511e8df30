// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * reschedule.c - looks for an order of an epoch's segments that verifies, after a race.
 * It tries one change at a time, and keeps each that gets further.
 */
#include "replay/player.h"
#include "replay/schedule.h"

struct quest {
	struct rrctl_player *player;
	struct rrctl_schedule schedule;
	struct rrctl_buffer log;
	struct rrctl_buffer changes;
	uint64_t events; /* at the divergence of the last try */
	uint64_t *tries;
};

static void quest_deinit(struct quest *quest)
{
	rrctl_schedule_deinit(&quest->schedule);
	rrctl_buffer_deinit(&quest->log);
	rrctl_buffer_deinit(&quest->changes);
}

static uint64_t events_begun(const struct rrctl_replayer *replayer)
{
	return replayer->at_checkpoint ? UINT64_MAX :
					 replayer->event + 1 - replayer->epoch.info.first_event;
}

/* Returns 1 if the log is too large, 0 or -1. */
static int read_schedule(struct quest *quest, struct rrctl_error *error)
{
	struct rrctl_replayer *replayer = &quest->player->replayer;
	struct rrctl_log log __cleanup_log;
	const struct rrctl_record *record;
	int more;

	rrctl_log_init(&log, replayer->recording, &replayer->epoch);
	while ((more = rrctl_log_next(&log, &record, error)) > 0) {
		if (quest->schedule.records.size + quest->schedule.steps.size >
		    RRCTL_SCHEDULE_BYTES_MAX)
			return 1;
		if (rrctl_schedule_add(&quest->schedule, record, error))
			return -1;
	}
	return more;
}

/* Returns 1 for a divergence, 0 or -1. */
static int try_schedule(struct quest *quest, bool is_guess)
{
	struct rrctl_replayer *replayer = &quest->player->replayer;
	int failed;

	if (rrctl_schedule_write(&quest->schedule, &quest->log, replayer->error))
		return -1;
	replayer->is_trying = is_guess;
	failed = rrctl_player_run_again(quest->player, &quest->log);
	replayer->is_trying = false;
	if (!failed)
		return 0;
	quest->events = events_begun(replayer);
	return replayer->error->status == RRCTL_DIVERGED ? 1 : -1;
}

/* Returns as try_schedule() does. Unless it @has_advanced, the schedule is as it was. */
static int try_changes(struct quest *quest, bool *has_advanced)
{
	size_t reached = rrctl_schedule_progress(&quest->schedule, quest->events);
	struct rrctl_player *player = quest->player;
	const struct rrctl_change *changes;

	*has_advanced = false;
	if (rrctl_schedule_suggest(&quest->schedule, quest->events, player->options.tries,
				   &quest->changes, player->replayer.error))
		return -1;
	changes = quest->changes.data;
	for (size_t i = 0; i < rrctl_buffer_count(&quest->changes, *changes); i++) {
		int outcome;

		rrctl_schedule_change(&quest->schedule, changes[i]);
		++*quest->tries;
		outcome = try_schedule(quest, true);
		*has_advanced = outcome > 0 &&
				rrctl_schedule_progress(&quest->schedule, quest->events) > reached;
		if (outcome <= 0 || *has_advanced)
			return outcome;
		rrctl_schedule_undo(&quest->schedule, changes[i]);
	}
	return 1;
}

/* The epoch has just diverged in the log's order. Returns as rrctl_player_play() does. */
int rrctl_player_reschedule(struct rrctl_player *player, uint64_t *tries)
{
	struct rrctl_replayer *replayer = &player->replayer;
	const struct rrctl_replay_options *options = &player->options;
	struct quest quest __cleanup(quest_deinit) = { player, .events = events_begun(replayer),
						       .tries = tries };
	bool has_advanced = true;
	int outcome = 1;

	if (read_schedule(&quest, replayer->error))
		return -1;
	while (outcome > 0 && has_advanced)
		outcome = try_changes(&quest, &has_advanced);
	/* What is reported is the divergence of the best one. */
	if (outcome > 0 && quest.changes.size)
		outcome = try_schedule(&quest, false);
	if (outcome)
		return -1;
	return options->amendment ?
		       rrctl_amendment_add(options->amendment, &replayer->epoch, &quest.log) :
		       0;
}
