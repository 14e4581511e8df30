// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * merge.c - holds output back until no process that is yet to be replayed can come before it.
 *
 * Processes come in order of start, and time never goes back within one. So what a process has to
 * hold back is the whole rest of its output, which lies in the spool in one sorted stretch.
 */
#include "replay/merge.h"

#include "util/io.h"

/* In the spool, before its bytes. */
struct piece {
	uint64_t time_ns;
	uint32_t stream;
	uint32_t size;
};

void rrctl_merge_init(struct rrctl_merge *merge, rrctl_output_fn output, void *context)
{
	*merge = (struct rrctl_merge){ .output = output, .context = context, .fd = -1 };
}

void rrctl_merge_deinit(struct rrctl_merge *merge)
{
	cleanup_close(&merge->fd);
	rrctl_buffer_deinit(&merge->heap);
	rrctl_buffer_deinit(&merge->tail);
	rrctl_buffer_deinit(&merge->scratch);
}

static int spill(struct rrctl_merge *merge, struct rrctl_error *error)
{
	if (merge->fd < 0)
		merge->fd = rrctl_open_temporary(error);
	if (merge->fd < 0)
		return -1;
	if (lseek(merge->fd, merge->file_size, SEEK_SET) < 0 ||
	    rrctl_write_all(merge->fd, merge->tail.data, merge->tail.size)) {
		rrctl_error_set(error, RRCTL_FAILED, "cannot hold output in a temporary file: %m");
		rrctl_error_hint(error, "set TMPDIR to a folder that has room, or use --quiet");
		return -1;
	}
	merge->file_size += merge->tail.size;
	merge->tail.size = 0;
	return 0;
}

static int hold(struct rrctl_merge *merge, struct piece piece, const void *data,
		struct rrctl_error *error)
{
	struct rrctl_backlog *current = &merge->current;
	uint64_t start = merge->file_size + merge->tail.size;

	if (rrctl_buffer_append(&merge->tail, &piece, sizeof(piece), error) ||
	    rrctl_buffer_append(&merge->tail, data, piece.size, error))
		return -1;
	if (current->start == current->end)
		*current = (struct rrctl_backlog){ .time_ns = piece.time_ns, .start = start };
	current->end = merge->file_size + merge->tail.size;
	return merge->tail.size > RRCTL_MERGE_MEMORY_BYTES ? spill(merge, error) : 0;
}

/* No piece straddles the file's end. */
static int fetch(const struct rrctl_merge *merge, uint64_t position, void *data, size_t size,
		 struct rrctl_error *error)
{
	if (position >= merge->file_size)
		memcpy(data, merge->tail.data + (position - merge->file_size), size);
	else if (rrctl_read_at(merge->fd, data, size, position) != (ssize_t)size)
		return rrctl_fail(error, "cannot read output back from a temporary file: %m");
	return 0;
}

/* At equal times, the process that started first goes first. */
static bool precedes(const struct rrctl_backlog *a, const struct rrctl_backlog *b)
{
	return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->start < b->start;
}

static int push(struct rrctl_buffer *heap, struct rrctl_backlog backlog, struct rrctl_error *error)
{
	size_t index = rrctl_buffer_count(heap, backlog);
	struct rrctl_backlog *slots;

	if (backlog.start == backlog.end)
		return 0;
	if (rrctl_buffer_resize(heap, heap->size + sizeof(backlog), error))
		return -1;
	slots = heap->data;
	for (; index && precedes(&backlog, &slots[(index - 1) / 2]); index = (index - 1) / 2)
		slots[index] = slots[(index - 1) / 2];
	slots[index] = backlog;
	return 0;
}

static struct rrctl_backlog pop(struct rrctl_buffer *heap)
{
	struct rrctl_backlog *slots = heap->data, top = slots[0];
	size_t count = rrctl_buffer_count(heap, top) - 1, index = 0;

	for (size_t child = 1; child < count; index = child, child = 2 * child + 1) {
		child += child + 1 < count && precedes(&slots[child + 1], &slots[child]);
		if (!precedes(&slots[child], &slots[count]))
			break;
		slots[index] = slots[child];
	}
	slots[index] = slots[count];
	heap->size -= sizeof(top);
	return top;
}

static int release_piece(struct rrctl_merge *merge, struct rrctl_error *error)
{
	struct rrctl_backlog backlog = pop(&merge->heap);
	struct rrctl_buffer *bytes = &merge->scratch;
	struct piece piece, next = {};

	if (fetch(merge, backlog.start, &piece, sizeof(piece), error) ||
	    rrctl_buffer_resize(bytes, piece.size, error) ||
	    fetch(merge, backlog.start + sizeof(piece), bytes->data, piece.size, error) ||
	    merge->output(merge->context, piece.stream, bytes->data, piece.size, error))
		return -1;
	backlog.start += sizeof(piece) + piece.size;
	if (backlog.start < backlog.end && fetch(merge, backlog.start, &next, sizeof(next), error))
		return -1;
	backlog.time_ns = next.time_ns;
	return push(&merge->heap, backlog, error);
}

/* Only while the current process has no backlog. */
static int release(struct rrctl_merge *merge, uint64_t until_ns, struct rrctl_error *error)
{
	while (merge->heap.size) {
		const struct rrctl_backlog *top = merge->heap.data;

		if (top->time_ns > until_ns)
			return 0;
		if (release_piece(merge, error)) {
			/* Whatever came next would pass for what follows the last piece shown. */
			merge->heap.size = 0;
			return -1;
		}
	}
	merge->file_size = 0;
	merge->tail.size = 0;
	return 0;
}

/* Ends the current process, and shows all that is held of the time up to @until_ns. */
int rrctl_merge_end(struct rrctl_merge *merge, uint64_t until_ns, struct rrctl_error *error)
{
	struct rrctl_backlog backlog = merge->current;

	merge->current = (struct rrctl_backlog){};
	return push(&merge->heap, backlog, error) ?:
		       release(merge, max_u64(until_ns, merge->time_ns), error);
}

/* Turns to a process that starts at @start_ns. No later one starts before @next_ns. */
int rrctl_merge_begin(struct rrctl_merge *merge, uint64_t start_ns, uint64_t next_ns,
		      struct rrctl_error *error)
{
	merge->time_ns = start_ns;
	merge->next_ns = next_ns;
	return rrctl_merge_end(merge, start_ns, error);
}

/* @size is below 4 GiB. */
int rrctl_merge_put(struct rrctl_merge *merge, uint64_t time_ns, enum rrctl_stream stream,
		    const void *data, size_t size, struct rrctl_error *error)
{
	merge->time_ns = max_u64(merge->time_ns, time_ns);
	if (!size)
		return 0;
	if (merge->time_ns > merge->next_ns)
		return hold(merge, (struct piece){ merge->time_ns, stream, size }, data, error);
	return release(merge, merge->time_ns, error) ?:
		       merge->output(merge->context, stream, data, size, error);
}
