// SPDX-License-Identifier: LGPL-2.1-or-later
#include "epoch/summary.h"

static int count_call(struct rrctl_buffer *calls, uint64_t number, struct rrctl_error *error)
{
	struct rrctl_call_count first = { number, 1 }, *counts = calls->data;
	size_t index = rrctl_buffer_search(calls, sizeof(first), number);

	if (index == rrctl_buffer_count(calls, first) || counts[index].number != number)
		return rrctl_buffer_insert(calls, index * sizeof(first), &first, sizeof(first),
					   error);
	counts[index].count++;
	return 0;
}

/* Replay would verify each of two unrelated epochs, and pass them off as one past. */
static bool follows(const struct rrctl_process *process, const struct rrctl_epoch_entry *entry,
		    const struct rrctl_epoch_entry *previous)
{
	bool continues = previous->end && previous->info.end <= RRCTL_END_REQUEST;
	bool may_have_gap = !process->farewell || process->shortages;

	return entry->info.number == previous->info.number + 1 &&
	       entry->info.first_event == previous->info.first_event + previous->info.events &&
	       (!continues || may_have_gap || entry->start == previous->end);
}

static void tally(struct rrctl_tally *tally, const struct rrctl_process *process, uint64_t count)
{
	if (!count)
		return;
	tally->count += count;
	tally->processes++;
	tally->first = tally->first ?: process;
}

static int add_epoch(struct rrctl_summary *summary, const struct rrctl_process *process,
		     const struct rrctl_epoch_entry *entry, struct rrctl_error *error)
{
	const struct rrctl_epoch_info *info = &entry->info;
	uint64_t end_ns = max_u64(summary->start_ns + summary->duration_ns, info->end_ns);

	if (!summary->epochs++ || info->start_ns < summary->start_ns) {
		summary->start_ns = info->start_ns;
		summary->start_utc_ns = info->start_utc_ns;
	}
	summary->duration_ns = end_ns - summary->start_ns;
	summary->events += info->events;
	summary->log_bytes += info->log_bytes;
	summary->unclosed_epochs += !entry->end;
	summary->guessed_epochs += !!(info->hazards & RRCTL_HAZARD_GUESSED);
	if (process == summary->process) {
		summary->first_epoch = summary->first_epoch ?: info->number;
		summary->last_epoch = info->number;
		summary->threads = max_u64(summary->threads, info->threads);
	}
	if (info->end == RRCTL_END_CALL)
		return count_call(&summary->irrevocable_calls, info->end_detail, error);
	return 0;
}

static int add_process(struct rrctl_summary *summary, struct rrctl_recording *recording,
		       const struct rrctl_process *process, struct rrctl_error *error)
{
	struct rrctl_epoch_entry entry, previous = {};
	const char *path = recording->source.path;
	uint64_t stalls = 0, overlaps = 0, pauses = 0;

	for (size_t i = 0; i < process->nr_epochs; i++, previous = entry) {
		if (rrctl_recording_entry(recording, process->first_epoch + i, &entry, error) ||
		    add_epoch(summary, process, &entry, error))
			return -1;
		if (i && !follows(process, &entry, &previous))
			return rrctl_fail(
				error,
				"%s is malformed: epoch %llu of process %u does not follow epoch %llu",
				path, entry.info.number, process->pid, previous.info.number);
		stalls += entry.info.end == RRCTL_END_STALL;
		pauses += entry.info.end == RRCTL_END_PAUSE;
		overlaps += !!(entry.info.hazards & RRCTL_HAZARD_CALL);
	}
	if (recording->sealed && !process->farewell)
		return rrctl_fail(error, "%s is malformed: it lacks the end of process %u", path,
				  process->pid);
	if (process->farewell && process->nr_epochs &&
	    previous.info.number != process->epochs_begun)
		return rrctl_fail(error, "%s is malformed: it lacks the last epochs of process %u",
				  path, process->pid);

	summary->processes++;
	summary->dropped_epochs +=
		max_u64(previous.info.number, process->epochs_begun) - process->nr_epochs;
	tally(&summary->stalls, process, stalls);
	tally(&summary->pauses, process, pauses);
	tally(&summary->overlaps, process, overlaps);
	tally(&summary->shortages, process, process->shortages);
	tally(&summary->stops[process->outcome.stop], process,
	      process->farewell && !process->outcome.timed_out);
	return 0;
}

/* Only the ending knows of the processes that were dropped whole. */
static int add_ending(struct rrctl_summary *summary, const struct rrctl_recording *recording,
		      struct rrctl_error *error)
{
	const struct rrctl_ending *ending = &recording->ending;

	if (ending->processes < summary->processes || ending->epochs_begun < summary->epochs)
		return rrctl_fail(error, "%s is malformed: it has more than its ending counts",
				  recording->source.path);
	summary->dropped_processes = ending->processes - summary->processes;
	summary->dropped_epochs = ending->epochs_begun - summary->epochs;
	return 0;
}

/* Of all processes if @only is NULL. Needs rrctl_summary_deinit() even if it fails. */
int rrctl_summary_init(struct rrctl_summary *summary, struct rrctl_recording *recording,
		       const struct rrctl_process *only, struct rrctl_error *error)
{
	*summary = (struct rrctl_summary){
		.only = only,
		.outcome = only ? only->outcome : rrctl_recording_outcome(recording),
		.process = only ?: rrctl_process_default(recording),
	};
	if (only)
		return add_process(summary, recording, only, error);
	for (size_t i = 0; i < rrctl_process_count(recording); i++) {
		if (add_process(summary, recording, rrctl_process_at(recording, i), error))
			return -1;
	}
	return recording->sealed ? add_ending(summary, recording, error) : 0;
}

void rrctl_summary_deinit(struct rrctl_summary *summary)
{
	rrctl_buffer_deinit(&summary->irrevocable_calls);
}
