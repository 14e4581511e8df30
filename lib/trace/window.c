// SPDX-License-Identifier: GPL-2.0-or-later
/* window.c - the wanted span of time. A segment's instructions are taken to be evenly spread. */
#include "trace/tracer.h"

/* Only epochs that overlap the window are replayed, but each of those whole, to verify it. */
int rrctl_window_choose_epochs(const struct rrctl_tracer *tracer,
			       struct rrctl_replay_options *replay)
{
	const struct rrctl_moment *since = &tracer->options->since,
				  *until = &tracer->options->until;
	const struct rrctl_process *process = tracer->options->process;

	for (size_t i = 0; i < process->nr_epochs; i++) {
		struct rrctl_epoch_entry entry;
		uint64_t before;

		if (rrctl_recording_entry(tracer->recording, process->first_epoch + i, &entry,
					  tracer->error))
			return -1;
		before = entry.info.first_event - 1;
		if ((until->is_time ? entry.info.start_ns : before) >= until->value) {
			replay->omitted_epochs = process->nr_epochs - i;
			break;
		}
		if (replay->skipped_epochs == i &&
		    (since->is_time ? entry.info.end_ns : before + entry.info.events) <
			    since->value)
			replay->skipped_epochs++;
	}
	return 0;
}

/* How many of the segment's instructions come before @moment; UINT64_MAX if its end does too. */
static uint64_t place_of(const struct rrctl_window *window, const struct rrctl_moment *moment,
			 uint64_t event)
{
	if (!moment->is_time)
		return event > moment->value ? 0 : UINT64_MAX;
	if (moment->value <= window->start_ns)
		return 0;
	if (moment->value > window->end_ns)
		return UINT64_MAX;
	return (__uint128_t)window->length * (moment->value - window->start_ns) /
	       (window->end_ns - window->start_ns);
}

/* For the segment that leads to @event, whose times and length have been set. */
void rrctl_window_begin(struct rrctl_window *window, const struct rrctl_trace_options *options,
			uint64_t event)
{
	window->done = 0;
	window->ends[RRCTL_INSIDE] = place_of(window, &options->until, event);
	window->ends[RRCTL_BEFORE] =
		min_u64(place_of(window, &options->since, event), window->ends[RRCTL_INSIDE]);
	window->ends[RRCTL_AFTER] = UINT64_MAX;
}

uint64_t rrctl_window_now_ns(const struct rrctl_window *window)
{
	uint64_t span_ns = window->end_ns - window->start_ns;

	if (!window->length || !window->done)
		return window->start_ns;
	if (window->done >= window->length)
		return window->end_ns;
	return window->start_ns + (uint64_t)((double)window->done / window->length * span_ns);
}
