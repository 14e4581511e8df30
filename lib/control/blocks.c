// SPDX-License-Identifier: LGPL-2.1-or-later
/* blocks.c - saves an epoch's log, with the bytes that its references stand for, and zeroes for blanks. */
#include "control/saver.h"

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#define WRITE_MAX (16U << 10)

struct packing {
	struct rrctl_saver *saver;
	struct rrctl_epoch_entry *entry;
	struct rrctl_buffer records; /* for the next block */
};

static void packing_deinit(struct packing *packing)
{
	rrctl_buffer_deinit(&packing->records);
}

static int put_block(struct packing *packing, const void *records, size_t size)
{
	return rrctl_writer_log(packing->saver->writer, packing->entry, records, size);
}

static int flush(struct packing *packing)
{
	size_t size = packing->records.size;

	packing->records.size = 0;
	return size ? put_block(packing, packing->records.data, size) : 0;
}

/* Returns room for a record's body, after its @head; or NULL. */
static void *add_record(struct packing *packing, struct rrctl_record head)
{
	size_t size = ALIGN_UP(head.size, RRCTL_RECORD_ALIGN);
	struct rrctl_buffer *records = &packing->records;
	struct rrctl_record *record;

	if ((records->size + size > RRCTL_LOG_BLOCK_MAX && flush(packing)) ||
	    rrctl_buffer_resize(records, records->size + size, packing->saver->error))
		return NULL;
	record = records->data + records->size - size;
	memset((void *)record + head.size, 0, size - head.size);
	*record = head;
	return record + 1;
}

/* Returns room for the bytes, or NULL. */
static void *add_write(struct packing *packing, uint64_t addr, size_t size)
{
	struct rrctl_record head = { RRCTL_LOG_WRITE, .size = sizeof(head) + sizeof(addr) + size };
	uint64_t *body = add_record(packing, head);

	if (!body)
		return NULL;
	*body = addr;
	return body + 1;
}

static int fill_blank(struct packing *packing, const struct rrctl_range *range)
{
	for (uint64_t addr = range->start, step; addr < range->end; addr += step) {
		void *bytes;

		step = min_u64(range->end - addr, WRITE_MAX);
		bytes = add_write(packing, addr, step);
		if (!bytes)
			return -1;
		memset(bytes, 0, step);
	}
	return 0;
}

static bool has_hash(const struct rrctl_record *record)
{
	return record->size >= sizeof(*record) + sizeof(struct rrctl_reference);
}

/* Reads what a reference stands for, and adds it to the block if @is_kept. */
static int follow(struct packing *packing, const struct rrctl_record *record, bool is_kept,
		  bool *is_intact)
{
	const struct rrctl_reference *reference = (const void *)(record + 1);
	unsigned char passing[WRITE_MAX];
	XXH64_state_t hash;

	XXH64_reset(&hash, 0);
	for (size_t done = 0, step; done < reference->size; done += step) {
		void *bytes;

		step = min_u64(reference->size - done, WRITE_MAX);
		bytes = is_kept ? add_write(packing, reference->addr + done, step) : passing;
		if (!bytes ||
		    rrctl_saver_read_referred(packing->saver, record->arg, reference->file,
					      reference->offset + done, bytes, step))
			return -1;
		XXH64_update(&hash, bytes, step);
	}
	*is_intact = !has_hash(record) || XXH64_digest(&hash) == reference->hash;
	return 0;
}

/* A block cannot be taken back, so the bytes are checked first; and again, as they are saved. */
static int resolve(struct packing *packing, const struct rrctl_record *record)
{
	const struct rrctl_reference *reference = (const void *)(record + 1);
	struct rrctl_range range = { reference->addr, reference->addr + reference->size };
	bool is_intact = true;

	if (has_hash(record) && follow(packing, record, false, &is_intact))
		return -1;
	if (is_intact ? follow(packing, record, true, &is_intact) : fill_blank(packing, &range))
		return -1;
	if (is_intact)
		return 0;
	return rrctl_saver_lose_referred(packing->saver, record->arg, reference->file);
}

static int pack(struct packing *packing, const struct rrctl_record *record)
{
	void *body;

	if (record->type == RRCTL_LOG_REFERENCE)
		return resolve(packing, record);
	if (record->type == RRCTL_LOG_BLANK)
		return fill_blank(packing, (const void *)(record + 1));
	body = add_record(packing, *record);
	if (!body)
		return -1;
	memcpy(body, record + 1, record->size - sizeof(*record));
	return 0;
}

static const struct rrctl_record *next_of(const struct rrctl_record *record)
{
	return (const void *)record + ALIGN_UP(record->size, RRCTL_RECORD_ALIGN);
}

static bool has_stand_ins(const struct rrctl_record *record, const void *end)
{
	while ((const void *)record < end && record->type < RRCTL_LOG_REFERENCE)
		record = next_of(record);
	return (const void *)record < end;
}

/* That in the scratch window. */
static int repack(struct packing *packing, size_t size)
{
	struct rrctl_buffer block __cleanup_buffer = {};
	const struct rrctl_record *record;

	if (rrctl_buffer_append(&block, packing->saver->scratch, size, packing->saver->error))
		return -1;
	for (record = block.data; (const void *)record < block.data + size;
	     record = next_of(record)) {
		if (pack(packing, record))
			return -1;
	}
	return flush(packing);
}

/* With the marks that were added. It fills in what @entry says of the log. */
int rrctl_saver_save_log(struct rrctl_saver *saver, struct rrctl_epoch_entry *entry)
{
	struct rrctl_read request = { .part = RRCTL_PART_LOG, .item = RRCTL_ITEM_BLOCK };
	struct packing packing __cleanup(packing_deinit) = { saver, .entry = entry };
	ssize_t size;

	entry->info.log_bytes = 0;
	for (; (size = rrctl_saver_read(saver, request)) > 0; request.index++) {
		bool is_plain = !(saver->has_referred || saver->has_blanks) ||
				!has_stand_ins(saver->scratch, saver->scratch + size);

		if (is_plain ? put_block(&packing, saver->scratch, size) : repack(&packing, size))
			return -1;
	}
	if (size < 0 ||
	    (saver->marks.size && put_block(&packing, saver->marks.data, saver->marks.size)))
		return -1;
	entry->info.marks += saver->nr_marks;
	saver->nr_marks = 0;
	saver->marks.size = 0;
	return 0;
}
