// SPDX-License-Identifier: LGPL-2.1-or-later
/* index.c - finds a recording's epochs and farewells, and groups them by process. */
#include "epoch/process.h"

struct place {
	uint64_t process;
	uint64_t offset;
};

static int read_entry(struct rrctl_source *source, uint64_t offset, struct rrctl_epoch_entry *entry,
		      struct rrctl_error *error)
{
	const struct rrctl_epoch_info *info = &entry->info;

	if (rrctl_source_fixed(source, offset, RRCTL_CHUNK_EPOCH, entry, error))
		return -1;
	if (entry->previous >= offset || entry->start >= offset || entry->end >= offset ||
	    entry->files >= offset || entry->log >= offset ||
	    entry->nr_blocks > (offset - entry->log) / sizeof(struct rrctl_chunk_head) ||
	    !info->process || !info->number || info->end >= RRCTL_NR_ENDS ||
	    info->end_ns < info->start_ns)
		return rrctl_source_malformed(source, offset, "epoch", error);
	return 0;
}

static int add_epoch(struct rrctl_recording *recording, uint64_t offset, uint64_t *previous,
		     struct rrctl_error *error)
{
	struct rrctl_epoch_entry entry;
	struct place place;

	if (read_entry(&recording->source, offset, &entry, error))
		return -1;
	*previous = entry.previous;
	place = (struct place){ entry.info.process, offset };
	return rrctl_buffer_append(&recording->epochs, &place, sizeof(place), error);
}

static int add_farewell(struct rrctl_recording *recording, uint64_t offset, uint64_t *previous,
			struct rrctl_error *error)
{
	struct rrctl_process process;

	return rrctl_process_read(&process, recording, offset, previous, error) ?:
		       rrctl_buffer_append(&recording->processes, &process, sizeof(process), error);
}

/* In a sealed file both are chained from the end, so nothing else has to be read. */
static int follow_chains(struct rrctl_recording *recording, struct rrctl_error *error)
{
	const struct rrctl_ending *ending = &recording->ending;
	struct rrctl_source *source = &recording->source;
	uint64_t offset = source->size - RRCTL_TRAILER_SIZE;

	if (rrctl_source_fixed(source, offset, RRCTL_CHUNK_END, &recording->ending, error) ||
	    rrctl_source_fixed(source, source->size - RRCTL_SEAL_SIZE, RRCTL_CHUNK_SEAL,
			       recording->sha256, error))
		return -1;
	if (ending->last_epoch >= offset || ending->last_process >= offset ||
	    ending->stop >= RRCTL_NR_STOPS)
		return rrctl_source_malformed(source, offset, "ending", error);
	recording->sealed = true;

	for (offset = ending->last_epoch; offset;) {
		if (add_epoch(recording, offset, &offset, error))
			return -1;
	}
	for (offset = ending->last_process; offset;) {
		if (add_farewell(recording, offset, &offset, error))
			return -1;
	}
	return 0;
}

static int scan_unsealed(struct rrctl_recording *recording, uint64_t offset,
			 struct rrctl_error *error)
{
	struct rrctl_source *source = &recording->source;
	struct rrctl_chunk_head head;
	uint64_t previous;

	for (;; offset = rrctl_chunk_end(offset, &head)) {
		int state = rrctl_source_probe(source, offset, &head, error);

		if (state == RRCTL_HEAD_DAMAGED)
			return rrctl_source_damaged(source, offset, error);
		if (state != RRCTL_HEAD_VALID)
			return state == RRCTL_HEAD_CUT ? 0 : -1;
		if (head.type == RRCTL_CHUNK_SEAL)
			return rrctl_fail(error, "%s is damaged: other data follows its seal",
					  source->path);
		if (head.type == RRCTL_CHUNK_EPOCH &&
		    add_epoch(recording, offset, &previous, error))
			return -1;
		if (head.type == RRCTL_CHUNK_PROCESS &&
		    add_farewell(recording, offset, &previous, error))
			return -1;
	}
}

static int find_chunks(struct rrctl_recording *recording, uint64_t offset,
		       struct rrctl_error *error)
{
	struct rrctl_source *source = &recording->source;
	struct rrctl_chunk_head head;

	if (source->size - offset >= RRCTL_TRAILER_SIZE) {
		int state =
			rrctl_source_probe(source, source->size - RRCTL_SEAL_SIZE, &head, error);

		if (state < 0)
			return -1;
		if (state == RRCTL_HEAD_VALID && head.type == RRCTL_CHUNK_SEAL)
			return follow_chains(recording, error);
	}
	return scan_unsealed(recording, offset, error);
}

static int by_place(const void *one, const void *other)
{
	const struct place *a = one, *b = other;

	return compare_u64(a->process, b->process) ?: compare_u64(a->offset, b->offset);
}

static int by_number(const void *one, const void *other)
{
	const struct rrctl_process *a = one, *b = other;

	return compare_u64(a->number, b->number);
}

static void sort(struct rrctl_buffer *buffer, size_t element_size,
		 int (*compare)(const void *, const void *))
{
	if (buffer->size)
		qsort(buffer->data, buffer->size / element_size, element_size, compare);
}

/* Its epochs tell a little about a process that has no farewell. */
static int add_stranger(struct rrctl_recording *recording, struct rrctl_buffer *strangers,
			size_t first_epoch, size_t nr_epochs, struct rrctl_error *error)
{
	struct rrctl_process process = { .first_epoch = first_epoch, .nr_epochs = nr_epochs };
	struct rrctl_epoch_entry first, last;

	if (rrctl_recording_entry(recording, first_epoch, &first, error) ||
	    rrctl_recording_entry(recording, first_epoch + nr_epochs - 1, &last, error))
		return -1;
	process.number = first.info.process;
	process.pid = first.info.pid;
	process.start_ns = first.info.start_ns;
	process.end_ns = max_u64(last.info.end_ns, process.start_ns);
	process.crashed = last.info.end == RRCTL_END_CRASH;
	return rrctl_buffer_append(strangers, &process, sizeof(process), error);
}

/* A process that was held at its crash had yet to die of it. */
static int note_held_crash(struct rrctl_recording *recording, struct rrctl_process *process,
			   struct rrctl_error *error)
{
	struct rrctl_epoch_entry last;

	if (!process->outcome.is_running)
		return 0;
	if (rrctl_recording_entry(recording, process->first_epoch + process->nr_epochs - 1, &last,
				  error))
		return -1;
	process->crashed = last.info.end == RRCTL_END_CRASH;
	return 0;
}

static int group(struct rrctl_recording *recording, struct rrctl_error *error)
{
	struct rrctl_buffer strangers __cleanup_buffer = {};
	const struct place *places = recording->epochs.data;

	for (size_t first = 0, end; first < rrctl_recording_epoch_count(recording); first = end) {
		uint64_t number = places[first].process;
		struct rrctl_process *process = (void *)rrctl_process_find(recording, number);

		end = rrctl_buffer_search(&recording->epochs, sizeof(*places), number + 1);
		if (process) {
			process->first_epoch = first;
			process->nr_epochs = end - first;
			if (note_held_crash(recording, process, error))
				return -1;
		} else if (add_stranger(recording, &strangers, first, end - first, error)) {
			return -1;
		}
	}
	return rrctl_buffer_append(&recording->processes, strangers.data, strangers.size, error);
}

/* @offset is that of the first chunk after the description. */
int rrctl_recording_index(struct rrctl_recording *recording, uint64_t offset,
			  struct rrctl_error *error)
{
	if (find_chunks(recording, offset, error))
		return -1;
	sort(&recording->epochs, sizeof(struct place), by_place);
	sort(&recording->processes, sizeof(struct rrctl_process), by_number);
	for (size_t i = 1; i < rrctl_process_count(recording); i++) {
		const struct rrctl_process *process = rrctl_process_at(recording, i);

		if (process->number == process[-1].number)
			return rrctl_source_malformed(&recording->source, process->farewell,
						      "number of a process", error);
	}
	if (group(recording, error))
		return -1;
	sort(&recording->processes, sizeof(struct rrctl_process), by_number);
	return 0;
}

size_t rrctl_recording_epoch_count(const struct rrctl_recording *recording)
{
	return rrctl_buffer_count(&recording->epochs, struct place);
}

int rrctl_recording_entry(struct rrctl_recording *recording, size_t index,
			  struct rrctl_epoch_entry *entry, struct rrctl_error *error)
{
	const struct place *places = recording->epochs.data;

	return read_entry(&recording->source, places[index].offset, entry, error);
}
