// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * amendment.c - saves the schedules that replay has found, as an ordinary recording.
 * Chunks refer to each other by offset, so the old ones stay. New logs and epochs follow them.
 */
#include "replay/amendment.h"

#include "epoch/log.h"

struct new_log {
	uint64_t old_offset; /* the key */
	uint64_t offset;
	uint64_t nr_blocks;
	uint64_t size;
};

/* Needs rrctl_amendment_deinit() even if it fails. */
int rrctl_amendment_init(struct rrctl_amendment *amendment, struct rrctl_recording *recording,
			 int fd, const char *name, struct rrctl_error *error)
{
	struct rrctl_source *source = &recording->source;

	*amendment = (struct rrctl_amendment){ recording, .error = error };
	if (!recording->sealed)
		return rrctl_source_incomplete(source, error);
	amendment->writer = rrctl_writer_create(fd, name, error);
	if (!amendment->writer)
		return -1;
	return rrctl_writer_copy(amendment->writer, source, source->size - RRCTL_TRAILER_SIZE,
				 recording->ending.last_process);
}

void rrctl_amendment_deinit(struct rrctl_amendment *amendment)
{
	rrctl_writer_destroy(amendment->writer);
	rrctl_buffer_deinit(&amendment->logs);
}

static size_t block_end(const struct rrctl_buffer *log, size_t start)
{
	size_t end = start;

	while (end < log->size) {
		const struct rrctl_record *record = log->data + end;
		size_t next = end + ALIGN_UP(record->size, RRCTL_RECORD_ALIGN);

		if (next - start > RRCTL_LOG_BLOCK_MAX)
			break;
		end = next;
	}
	return end;
}

static size_t index_of(const struct rrctl_amendment *amendment,
		       const struct rrctl_epoch_entry *epoch)
{
	return rrctl_buffer_search(&amendment->logs, sizeof(struct new_log), epoch->log);
}

int rrctl_amendment_add(struct rrctl_amendment *amendment, const struct rrctl_epoch_entry *epoch,
			const struct rrctl_buffer *log)
{
	struct new_log new = { epoch->log, rrctl_writer_size(amendment->writer),
			       .size = log->size };

	for (size_t start = 0, end; start < log->size; start = end, new.nr_blocks++) {
		end = block_end(log, start);
		if (rrctl_writer_chunk(amendment->writer, RRCTL_CHUNK_LOG, log->data + start,
				       end - start, NULL))
			return -1;
	}
	return rrctl_buffer_insert(&amendment->logs, index_of(amendment, epoch) * sizeof(new), &new,
				   sizeof(new), amendment->error);
}

int rrctl_amendment_seal(struct rrctl_amendment *amendment)
{
	struct rrctl_recording *recording = amendment->recording;
	const struct new_log *logs = amendment->logs.data;
	struct rrctl_ending ending = recording->ending;

	for (size_t i = 0; i < rrctl_recording_epoch_count(recording); i++) {
		struct rrctl_epoch_entry epoch;
		size_t index;

		if (rrctl_recording_entry(recording, i, &epoch, amendment->error))
			return -1;
		index = index_of(amendment, &epoch);
		if (index < rrctl_buffer_count(&amendment->logs, *logs) &&
		    logs[index].old_offset == epoch.log && epoch.nr_blocks) {
			epoch.log = logs[index].offset;
			epoch.nr_blocks = logs[index].nr_blocks;
			epoch.info.log_bytes = logs[index].size;
			epoch.info.hazards |= RRCTL_HAZARD_GUESSED;
		}
		if (rrctl_writer_epoch(amendment->writer, &epoch))
			return -1;
	}
	return rrctl_writer_seal(amendment->writer, &ending);
}
