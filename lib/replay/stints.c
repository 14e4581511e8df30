// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stints.c - divides a replay into parts that can run at the same time.
 *
 * Any epoch can begin one, but has to be restored from its checkpoint then, and its code translated
 * anew. So there are only enough to keep all jobs busy until near the end.
 */
#include "replay/stints.h"

#include "epoch/checkpoint.h"

#define STINTS_PER_JOB 4

static uint64_t length_ns(uint64_t start_ns, uint64_t end_ns)
{
	return end_ns - min_u64(start_ns, end_ns);
}

static int cut_turn(struct rrctl_buffer *stints, const struct rrctl_stint *turn,
		    struct rrctl_recording *recording, uint64_t wanted_ns,
		    struct rrctl_error *error)
{
	struct rrctl_stint stint = *turn;

	for (size_t i = turn->first_epoch; i < turn->end_epoch; i++) {
		struct rrctl_epoch_entry epoch;

		if (rrctl_recording_entry(recording, i, &epoch, error))
			return -1;
		stint.end_epoch = i + 1;
		stint.end_ns = epoch.info.end_ns;
		if (i + 1 < turn->end_epoch && length_ns(stint.start_ns, stint.end_ns) < wanted_ns)
			continue;
		if (rrctl_buffer_append(stints, &stint, sizeof(stint), error))
			return -1;
		stint.first_epoch = stint.end_epoch;
		stint.start_ns = stint.end_ns;
	}
	return 0;
}

/* Keeps the order of @turns, which are stints too. None is cut before it has lasted @least_ns. */
int rrctl_stints_cut(struct rrctl_buffer *stints, const struct rrctl_buffer *turns,
		     struct rrctl_recording *recording, unsigned int jobs, uint64_t least_ns,
		     struct rrctl_error *error)
{
	const struct rrctl_stint *first = turns->data, *end = turns->data + turns->size;
	uint64_t total_ns = 0, wanted_ns;

	for (const struct rrctl_stint *turn = first; turn < end; turn++)
		total_ns += length_ns(turn->start_ns, turn->end_ns);
	wanted_ns = max_u64(total_ns / jobs / STINTS_PER_JOB, least_ns);
	for (const struct rrctl_stint *turn = first; turn < end; turn++) {
		if (cut_turn(stints, turn, recording, wanted_ns, error))
			return -1;
	}
	return 0;
}

/* Replay copies mapped files, too. A damaged checkpoint is for the replay itself to report. */
static uint64_t checkpoint_bytes(struct rrctl_recording *recording, uint64_t offset)
{
	struct rrctl_checkpoint checkpoint __cleanup_checkpoint = {};
	struct rrctl_error ignored;
	uint64_t bytes = 0;

	if (!offset || rrctl_checkpoint_read(&checkpoint, recording, offset, &ignored))
		return 0;
	for (size_t i = 0; i < checkpoint.pages.count; i++) {
		const struct rrctl_run *run = &checkpoint.pages.runs[i];

		bytes += run->ref ? run->pages * RRCTL_PAGE_SIZE : 0;
	}
	for (size_t i = 0; i < checkpoint.nr_mappings; i++) {
		const struct rrctl_mapping *mapping = &checkpoint.mappings[i];

		bytes += mapping->file ? mapping->end - mapping->start : 0;
	}
	return bytes;
}

/* The most that any of its checkpoints holds. */
uint64_t rrctl_stint_memory_bytes(const struct rrctl_stint *stint,
				  struct rrctl_recording *recording)
{
	uint64_t most = 0, reached = 0;

	for (size_t i = stint->first_epoch; i < stint->end_epoch; i++) {
		struct rrctl_epoch_entry epoch;
		struct rrctl_error ignored;

		if (rrctl_recording_entry(recording, i, &epoch, &ignored))
			break;
		if (epoch.start != reached)
			most = max_u64(most, checkpoint_bytes(recording, epoch.start));
		most = max_u64(most, checkpoint_bytes(recording, epoch.end));
		reached = epoch.end;
	}
	return most;
}
