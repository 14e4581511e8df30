// SPDX-License-Identifier: GPL-2.0
/* log.c - the memory behind a log, and the records that copy the process's memory into it. */
#include "log.h"

#include <linux/highmem.h>
#include <linux/pagemap.h>
#include <linux/sizes.h>

#include "account.h"
#include "gfp.h"
#include "pages.h"
#include "usercopy.h"

/* Blocks start small because an irrevocable call can end an epoch after a few records. */
#define FIRST_BLOCK_SIZE SZ_32K
#define WRITE_MAX SZ_16K

void rrctl_log_init(struct rrctl_log *log, struct rrctl_blocks *source, size_t max_bytes)
{
	*log = (struct rrctl_log){ .source = source, .max_bytes = max_bytes };
	xa_init(&log->blocks);
	xa_init(&log->referred);
}

void rrctl_log_deinit(struct rrctl_log *log)
{
	struct rrctl_log_block *block;
	unsigned long index;

	xa_for_each(&log->blocks, index, block)
		rrctl_blocks_put(log->source, block);
	xa_destroy(&log->blocks);
	xa_destroy(&log->referred);
	rrctl_layout_deinit(&log->mapped);
}

static void end_block(struct rrctl_log *log)
{
	struct rrctl_log_block *block = xa_load(&log->blocks, log->nr_blocks - 1);

	if (block)
		block->used = log->head - block->data;
}

/* Makes the log readable, and returns the size of its records. */
size_t rrctl_log_seal(struct rrctl_log *log)
{
	struct rrctl_log_block *block;
	unsigned long index;
	size_t bytes = 0;

	end_block(log);
	/* From here on it is the ring's. */
	rrctl_account_add(log->source->account, -log->held_bytes);
	xa_for_each(&log->blocks, index, block)
		bytes += block->used;
	return bytes;
}

void rrctl_log_fail(struct rrctl_log *log)
{
	log->failed = true;
	log->room = 0;
}

bool rrctl_log_grow(struct rrctl_log *log, size_t size)
{
	size_t block_size = log->nr_blocks ? RRCTL_LOG_BLOCK_MAX : FIRST_BLOCK_SIZE;
	struct rrctl_log_block *block;

	if (log->failed || WARN_ON_ONCE(size > FIRST_BLOCK_SIZE - sizeof(*block)))
		goto fail;
	if (log->held_bytes + block_size > log->max_bytes ||
	    !rrctl_account_try_add(log->source->account, block_size))
		goto fail;
	block = rrctl_blocks_get(log->source, block_size);
	if (!block)
		goto refund;
	if (xa_insert(&log->blocks, log->nr_blocks, block, RRCTL_GFP)) {
		rrctl_blocks_put(log->source, block);
		goto refund;
	}

	end_block(log);
	log->nr_blocks++;
	log->held_bytes += block_size;
	log->head = block->data;
	log->room = block_size - sizeof(*block);
	return true;

refund:
	rrctl_account_add(log->source->account, -block_size);
fail:
	rrctl_log_fail(log);
	return false;
}

/* How much more its budget allows. */
size_t rrctl_log_spare_bytes(const struct rrctl_log *log)
{
	if (!log || log->failed)
		return 0;
	return log->room + rounddown(log->max_bytes - log->held_bytes, RRCTL_LOG_BLOCK_MAX);
}

/* As rrctl_log_reserve(), for a record that the log can do without. */
void *rrctl_log_try_reserve(struct rrctl_log *log, size_t body_size)
{
	size_t room;
	void *body;

	if (!log || log->failed)
		return NULL;
	room = log->room;
	body = rrctl_log_reserve(log, body_size);
	if (!body) {
		log->failed = false;
		log->room = room;
	}
	return body;
}

/* Logs what the kernel may have stored at @addr, as far as it can be read. */
void rrctl_log_memory(struct rrctl_log *log, const void __user *addr, size_t size)
{
	while (size) {
		size_t wanted = min_t(size_t, size, WRITE_MAX), copied;
		u64 *body = rrctl_log_reserve(log, sizeof(u64) + wanted);

		if (!body)
			return;
		copied = wanted - rrctl_copy_from_user(body + 1, addr, wanted);
		if (copied) {
			body[0] = (unsigned long)addr;
			rrctl_log_commit(log, RRCTL_LOG_WRITE, 0, 0, sizeof(u64) + copied);
		}
		if (copied < wanted)
			return;
		addr += copied;
		size -= copied;
	}
}

static void log_blank(struct rrctl_log *log, unsigned long addr, size_t size)
{
	struct rrctl_range range = { addr, addr + size };

	if (size)
		rrctl_log_append(log, RRCTL_LOG_BLANK, 0, 0, &range, sizeof(range));
}

/* Likewise, for bytes that are the process's data rather than the shape of a call. */
void rrctl_log_payload(struct rrctl_log *log, const void __user *addr, size_t size)
{
	if (likely(rrctl_log_takes_data(log)))
		rrctl_log_memory(log, addr, size);
	else if (log)
		log_blank(log, (unsigned long)addr, rrctl_readable_bytes(addr, size));
}

/* Logs that the payload at @addr is now these bytes, of which there are at most a page. */
void rrctl_log_bytes(struct rrctl_log *log, unsigned long addr, const void *bytes, size_t size)
{
	u64 *body;

	if (!rrctl_log_takes_data(log)) {
		log_blank(log, addr, size);
		return;
	}
	body = rrctl_log_reserve(log, sizeof(u64) + size);
	if (!body)
		return;
	body[0] = addr;
	memcpy(body + 1, bytes, size);
	rrctl_log_commit(log, RRCTL_LOG_WRITE, 0, 0, sizeof(u64) + size);
}

/* As rrctl_log_payload(), in any address space and past any protection. A hole counts as zeroes. */
void rrctl_log_remote(struct rrctl_log *log, struct mm_struct *mm, unsigned long addr, size_t size)
{
	for (size_t step; log && !log->failed && size; addr += step, size -= step) {
		struct page *page = rrctl_pages_get(mm, addr & PAGE_MASK);
		const void *contents;

		if (IS_ERR(page) && page != ERR_PTR(-EFAULT)) {
			rrctl_log_fail(log);
			return;
		}
		step = min(size, PAGE_SIZE - offset_in_page(addr));
		contents = kmap_local_page(IS_ERR(page) ? ZERO_PAGE(0) : page);
		rrctl_log_bytes(log, addr, contents + offset_in_page(addr), step);
		kunmap_local(contents);
		if (!IS_ERR(page))
			put_page(page);
		cond_resched();
	}
}
