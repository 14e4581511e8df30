// SPDX-License-Identifier: LGPL-2.1-or-later
/* saver.c - turns the device's current epoch into chunks. */
#include "control/saver.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>

#include "epoch/checkpoint.h"

#define WINDOW_SIZE RRCTL_SAVER_SCRATCH_SIZE

/* Needs rrctl_saver_deinit() even if it fails. */
int rrctl_saver_init(struct rrctl_saver *saver, int device, int fd, const char *name,
		     struct rrctl_error *error)
{
	*saver = (struct rrctl_saver){ .device = device, .error = error };
	saver->scratch = aligned_alloc(RRCTL_PAGE_SIZE, RRCTL_SAVER_SCRATCH_SIZE);
	if (!saver->scratch)
		return rrctl_fail_memory(error);
	saver->writer = rrctl_writer_create(fd, name, error);
	return saver->writer ? 0 : -1;
}

void rrctl_saver_deinit(struct rrctl_saver *saver)
{
	rrctl_saver_forget_files(saver);
	rrctl_buffer_deinit(&saver->checkpoint_runs);
	rrctl_writer_destroy(saver->writer);
	free(saver->scratch);
}

static ssize_t ask(struct rrctl_saver *saver, unsigned long command, void *argument)
{
	int result;

	do {
		result = ioctl(saver->device, command, argument);
	} while (result < 0 && errno == EINTR);
	if (result < 0)
		return rrctl_fail(saver->error, "cannot read epoch %" PRIu64 " from the module: %m",
				  saver->epoch);
	return result;
}

/* Into the scratch window; a size of 0 stands for all of that. */
ssize_t rrctl_saver_read(struct rrctl_saver *saver, struct rrctl_read request)
{
	request.buffer = (uintptr_t)saver->scratch;
	request.size = request.size ?: RRCTL_SAVER_SCRATCH_SIZE;
	return ask(saver, RRCTL_IOC_READ, &request);
}

/* Appends the threads or the mappings of a part. */
int rrctl_saver_read_all(struct rrctl_saver *saver, enum rrctl_part part, enum rrctl_item item,
			 struct rrctl_buffer *buffer)
{
	struct rrctl_read request = { .part = part, .item = item };
	ssize_t size;

	while ((size = rrctl_saver_read(saver, request)) > 0) {
		if (rrctl_buffer_append(buffer, saver->scratch, size, saver->error))
			return -1;
		if (item == RRCTL_ITEM_MAPPINGS)
			request.index += size / sizeof(struct rrctl_mapping);
		else
			request.offset += size;
	}
	return size;
}

static bool has_bit(const __u64 *bitmap, size_t index)
{
	return bitmap[index / 64] & BIT(index % 64);
}

static int save_window(struct rrctl_saver *saver, const struct rrctl_pages *window,
		       struct rrctl_buffer *runs)
{
	const struct rrctl_run *old = NULL;
	const void *contents = saver->scratch;

	for (size_t i = 0; i < RRCTL_WINDOW_PAGES; i++) {
		uint64_t addr = window->addr + i * RRCTL_PAGE_SIZE, ref;

		if (!has_bit(window->present, i))
			continue;
		if (has_bit(window->same, i)) {
			if (!old || rrctl_run_end(old) <= addr)
				old = rrctl_runs_from(rrctl_runs_of(&saver->checkpoint_runs), addr);
			if (!old || old->start > addr)
				return rrctl_fail(saver->error,
						  "the module names a page that it never gave");
			ref = rrctl_run_ref(old, addr);
		} else {
			if (rrctl_writer_page(saver->writer, contents, &ref))
				return -1;
			contents += RRCTL_PAGE_SIZE;
		}
		if (rrctl_runs_add(runs, addr, ref, saver->error))
			return -1;
	}
	return 0;
}

static int save_pages(struct rrctl_saver *saver, enum rrctl_part part, struct rrctl_buffer *runs)
{
	struct rrctl_pages window = {
		.part = part,
		.base_id = saver->checkpoint_id,
		.buffer = (uintptr_t)saver->scratch,
	};
	ssize_t found;

	for (; (found = ask(saver, RRCTL_IOC_PAGES, &window)) > 0; window.addr += WINDOW_SIZE) {
		if (save_window(saver, &window, runs))
			return -1;
	}
	return found;
}

static int save_checkpoint(struct rrctl_saver *saver, enum rrctl_part part, uint64_t id,
			   uint64_t *offset)
{
	struct rrctl_buffer payload __cleanup_buffer = {}, runs __cleanup_buffer = {};
	struct rrctl_checkpoint_head head = {};
	size_t next;

	*offset = saver->checkpoint_offset;
	if (id == saver->checkpoint_id)
		return 0;

	if (save_pages(saver, part, &runs) ||
	    rrctl_buffer_append(&payload, &head, sizeof(head), saver->error) ||
	    rrctl_saver_read_all(saver, part, RRCTL_ITEM_MAPPINGS, &payload))
		return -1;
	head.nr_mappings = (payload.size - sizeof(head)) / sizeof(struct rrctl_mapping);
	head.nr_runs = rrctl_buffer_count(&runs, struct rrctl_run);
	next = payload.size + runs.size;
	if (rrctl_buffer_append(&payload, runs.data, runs.size, saver->error) ||
	    rrctl_saver_read_all(saver, part, RRCTL_ITEM_THREADS, &payload))
		return -1;
	for (; next < payload.size; head.nr_threads++)
		next = (const void *)rrctl_checkpoint_next_thread(payload.data + next) -
		       payload.data;
	memcpy(payload.data, &head, sizeof(head));
	if (rrctl_writer_chunk(saver->writer, RRCTL_CHUNK_CHECKPOINT, payload.data, payload.size,
			       offset))
		return -1;

	saver->checkpoint_id = id;
	saver->checkpoint_offset = *offset;
	rrctl_buffer_deinit(&saver->checkpoint_runs);
	saver->checkpoint_runs = runs;
	runs = (struct rrctl_buffer){};
	return 0;
}

static int save_log(struct rrctl_saver *saver, struct rrctl_epoch_entry *entry)
{
	struct rrctl_read request = { .part = RRCTL_PART_LOG, .item = RRCTL_ITEM_BLOCK };
	ssize_t size;

	for (; (size = rrctl_saver_read(saver, request)) > 0; request.index++) {
		if (rrctl_writer_chunk(saver->writer, RRCTL_CHUNK_LOG, saver->scratch, size,
				       request.index ? NULL : &entry->log))
			return -1;
	}
	entry->nr_blocks = request.index;
	return size;
}

int rrctl_saver_save(struct rrctl_saver *saver, const struct rrctl_epoch_info *info)
{
	struct rrctl_epoch_entry entry = { .info = *info };

	saver->epoch = info->number;
	/* Files first: they are the only part that can still change. */
	if (rrctl_saver_save_files(saver, info->end_id, &entry.files) ||
	    save_checkpoint(saver, RRCTL_PART_START, info->start_id, &entry.start) ||
	    save_log(saver, &entry) ||
	    (info->end_id && save_checkpoint(saver, RRCTL_PART_END, info->end_id, &entry.end)))
		return -1;
	return rrctl_writer_epoch(saver->writer, &entry);
}
