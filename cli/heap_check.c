// SPDX-License-Identifier: GPL-2.0-or-later
/* heap_check.c - record's side of --heap-check: has epochs end, and tells what is found. */
#include "heap_check.h"

#include "control/control.h"
#include "report.h"
#include "states.h"
#include "text.h"
#include "units.h"

#define UNCHECKED_MAX 5
#define ROUND_MIN_NS (NS_PER_SECOND / 10)
#define ROUND_MAX_NS NS_PER_SECOND

/* What the rounds have seen of a process. */
struct sleeper {
	uint64_t process;
	uint64_t epoch;
	uint64_t since_ns;	 /* when that was first seen open */
	uint64_t checked_events; /* how many it had when we last ended one */
};

static void advise(const char *path)
{
	fputs("hint: to find the cause, once the file is saved: rrctl diagnose ", stderr);
	print_shell_word(stderr, path);
	fputc('\n', stderr);
}

static void tell_finding(void *context, uint32_t pid, const struct rrctl_damage *damage)
{
	struct heap_check *check = context;
	char label[RRCTL_DAMAGE_LABEL_SIZE];

	rrctl_damage_label(damage, label);
	report("%s, in process %u", label, pid);
	if (!check->findings++ && check->keeps_end)
		report("the recording ends here, so that --keep does not drop this; the program runs on");
	if (check->findings == 1)
		advise(check->path);
	if (check->findings == RRCTL_DAMAGES_MAX)
		report("further findings will not be reported");
}

static void tell_unchecked(void *context, uint32_t pid, const char *why)
{
	struct heap_check *check = context;

	if (check->unchecked < UNCHECKED_MAX)
		report("--heap-check does not apply to process %u: %s", pid, why);
	else if (check->unchecked == UNCHECKED_MAX)
		report("--heap-check does not apply to further processes, which will not be named");
	check->unchecked += check->unchecked <= UNCHECKED_MAX;
}

void heap_check_init(struct heap_check *check, struct rrctl_recorder *recorder,
		     const struct rrctl_record_options *options, const char *path)
{
	rrctl_sentry_init(&check->sentry);
	check->sentry.found = tell_finding;
	check->sentry.unchecked = tell_unchecked;
	check->sentry.context = check;
	check->path = path;
	check->keeps_end = options->keep_ns || options->keep_epochs;
	rrctl_recorder_set_inspector(recorder, &check->sentry.inspector);
}

void heap_check_deinit(struct heap_check *check)
{
	rrctl_sentry_deinit(&check->sentry);
	rrctl_buffer_deinit(&check->sleepers);
}

/* @pid is the command's. */
void heap_check_begin(struct heap_check *check, int pid)
{
	struct rrctl_buffer states __cleanup_buffer = {};
	const struct rrctl_state *state;
	struct rrctl_error ignored;

	states_list(&states, &ignored);
	state = states_find(&states, pid);
	if (!state)
		return;
	check->recording = state->recording;
	check->due_ns = 0;
}

static struct sleeper recall(const struct heap_check *check, const struct rrctl_state *state)
{
	size_t index =
		rrctl_buffer_search(&check->sleepers, sizeof(struct sleeper), state->process);
	const struct sleeper *known = check->sleepers.data;
	struct sleeper sleeper = { .process = state->process };

	if (index < rrctl_buffer_count(&check->sleepers, sleeper) &&
	    known[index].process == state->process)
		sleeper = known[index];
	if (sleeper.epoch != state->last_epoch) {
		sleeper.epoch = state->last_epoch;
		sleeper.since_ns = rrctl_wall_time_ns();
	}
	return sleeper;
}

/*
 * A process that sleeps ends no epoch, and one that is then killed leaves no checkpoint. So this ends
 * the epochs that are overdue, or all of them. It wakes nobody, and what fails is tried next time.
 */
void heap_check_tend(struct heap_check *check, bool is_last)
{
	struct rrctl_buffer states __cleanup_buffer = {}, sleepers = {};
	uint64_t round_ns = ROUND_MAX_NS;
	const struct rrctl_state *state;
	struct rrctl_error ignored;

	if (!check->recording)
		return;
	states_list(&states, &ignored);
	for_each_state(state, &states) {
		struct rrctl_subject subject = { state->pid, state->process, state->recording };
		struct sleeper sleeper = recall(check, state);

		if (state->recording != check->recording || (state->flags & RRCTL_STATE_OVER))
			continue;
		round_ns = min_u64(round_ns, max_u64(state->epoch_ns, ROUND_MIN_NS));
		if (state->events != sleeper.checked_events &&
		    (is_last || rrctl_wall_time_ns() - sleeper.since_ns >
					max_u64(state->epoch_ns, round_ns)) &&
		    !rrctl_control(RRCTL_CMD_CHECKPOINT, &subject, NULL, &ignored))
			sleeper.checked_events = state->events;
		rrctl_buffer_append(&sleepers, &sleeper, sizeof(sleeper), &ignored);
	}
	rrctl_buffer_deinit(&check->sleepers);
	check->sleepers = sleepers;
	check->due_ns = rrctl_wall_time_ns() + round_ns;
}
