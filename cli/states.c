// SPDX-License-Identifier: GPL-2.0-or-later
/* states.c - what the module says of the processes that it records, in words. */
#include "states.h"

#include <stdio.h>

#include "epoch/names.h"
#include "units.h"

static int append(void *states, const struct rrctl_state *state, struct rrctl_error *error)
{
	struct rrctl_state copy = *state;

	copy.name[sizeof(copy.name) - 1] = '\0';
	copy.reason[sizeof(copy.reason) - 1] = '\0';
	/* A newer module may have more reasons. */
	if (copy.stop >= RRCTL_NR_STOPS)
		copy.stop = RRCTL_STOP_NONE;
	return rrctl_buffer_append(states, &copy, sizeof(copy), error);
}

int states_list(struct rrctl_buffer *states, struct rrctl_error *error)
{
	states->size = 0;
	return rrctl_process_list(append, states, error);
}

/* The last process to have had @pid, or NULL. */
const struct rrctl_state *states_find(const struct rrctl_buffer *states, int pid)
{
	const struct rrctl_state *state, *found = NULL;

	for_each_state(state, states) {
		if (state->pid == (uint32_t)pid && (!found || state->since_ns >= found->since_ns))
			found = state;
	}
	return found;
}

const char *state_word(const struct rrctl_state *state)
{
	static const struct {
		uint32_t flag;
		const char *word;
	} words[] = {
		{ RRCTL_STATE_HELD, "held" },	       { RRCTL_STATE_FROZEN, "frozen" },
		{ RRCTL_STATE_PAUSED, "paused" },      { RRCTL_STATE_BRAKED, "braked" },
		{ RRCTL_STATE_GATHERING, "starting" },
	};

	if (state->flags & RRCTL_STATE_OVER)
		return state->stop == RRCTL_STOP_EXIT ? "dead" : "stopped";
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (state->flags & words[i].flag)
			return words[i].word;
	}
	return "recording";
}

/* Epochs go whole, so the span that is held reaches past the one that was asked for. */
static bool holds_too_little(const struct rrctl_state *state)
{
	if (state->first_epoch <= 1)
		return false;
	if (state->keep_epochs)
		return state->last_epoch - state->first_epoch + 1 < state->keep_epochs;
	return state->newest_ns - state->oldest_ns < state->keep_ns;
}

/* Calls @say, unless that is NULL, for each thing that limits replay. Returns how many there are. */
size_t state_limits(const struct rrctl_state *state, void (*say)(void *context, const char *limit),
		    void *context)
{
	struct rrctl_name stop = rrctl_outcome_name((struct rrctl_outcome){ .stop = state->stop });
	char gaps[128], span[128], stopped[128];
	const char *limits[16];
	size_t count = 0;

	snprintf(stopped, sizeof(stopped), "the recording %.100s", stop.text);
	snprintf(gaps, sizeof(gaps), "%s in the span that is held, of %s in all",
		 format_count(state->gaps, "gap").text,
		 format_duration(state->newest_ns - state->oldest_ns - state->covered_ns).text);
	snprintf(span, sizeof(span), "only %s is held, for lack of memory; see --max-memory",
		 format_duration(state->covered_ns).text);

	if (state->stop > RRCTL_STOP_EXIT)
		limits[count++] = stopped;
	if (state->flags & RRCTL_STATE_PAUSED)
		limits[count++] = "the recording is paused; see 'rrctl resume'";
	if (state->flags & RRCTL_STATE_BRAKED)
		limits[count++] = "the recording is paused for a while, by --max-overhead";
	if (state->flags & RRCTL_STATE_GATHERING)
		limits[count++] = "a thread has yet to come under the recording";
	else if (!state->first_epoch)
		limits[count++] = state->shortages ? "no epoch is held, for lack of memory" :
						     "no epoch is held";
	if (state->gaps)
		limits[count++] = gaps;
	if (holds_too_little(state))
		limits[count++] = span;
	/* Shared memory is too common to count, and is mostly shared with recorded processes. */
	for (uint32_t hazard = 1; hazard < RRCTL_HAZARD_SHARED; hazard <<= 1) {
		if (state->hazards & hazard)
			limits[count++] = rrctl_hazard_name(hazard);
	}
	for (size_t i = 0; say && i < count; i++)
		say(context, limits[i]);
	return count;
}
