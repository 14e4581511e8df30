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
static bool follows(const struct rrctl_recording *recording, const struct rrctl_epoch_entry *entry,
		    const struct rrctl_epoch_entry *previous)
{
	bool continues = previous->end && previous->info.end <= RRCTL_END_SIZE;
	bool may_have_gap = !recording->sealed || recording->ending.shortages;

	return entry->info.number == previous->info.number + 1 &&
	       entry->info.first_event == previous->info.first_event + previous->info.events &&
	       (!continues || may_have_gap || entry->start == previous->end);
}

/* Needs rrctl_summary_deinit() even if it fails. */
int rrctl_summary_init(struct rrctl_summary *summary, struct rrctl_recording *recording,
		       struct rrctl_error *error)
{
	struct rrctl_epoch_entry entry, previous;
	const struct rrctl_epoch_info *info = &entry.info;
	uint64_t start_ns = 0;

	*summary = (struct rrctl_summary){ .epochs = rrctl_recording_epoch_count(recording) };
	for (size_t i = 0; i < summary->epochs; i++) {
		if (rrctl_recording_entry(recording, i, &entry, error))
			return -1;
		if (i && !follows(recording, &entry, &previous))
			return rrctl_fail(
				error, "%s is malformed: epoch %llu does not follow epoch %llu",
				recording->source.path, info->number, previous.info.number);
		previous = entry;
		if (!i) {
			summary->first_epoch = info->number;
			summary->start_utc_ns = info->start_utc_ns;
			summary->pid = info->pid;
			start_ns = info->start_ns;
		}
		summary->last_epoch = info->number;
		summary->duration_ns = max_u64(info->end_ns, start_ns) - start_ns;
		summary->events += info->events;
		summary->log_bytes += info->log_bytes;
		summary->stalls += info->end == RRCTL_END_STALL;
		summary->unclosed_epochs += !entry.end;
		summary->threads = max_u64(summary->threads, info->threads);
		summary->hazards |= info->hazards;
		if (info->end == RRCTL_END_CALL &&
		    count_call(&summary->irrevocable_calls, info->end_detail, error))
			return -1;
	}
	if (recording->sealed && summary->last_epoch != recording->ending.epochs_begun)
		return rrctl_fail(error, "%s is malformed: it lacks its last epochs",
				  recording->source.path);
	return 0;
}

void rrctl_summary_deinit(struct rrctl_summary *summary)
{
	rrctl_buffer_deinit(&summary->irrevocable_calls);
}
