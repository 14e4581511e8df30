// SPDX-License-Identifier: GPL-2.0
/*
 * clues.c - describes a preempted thread's state, so that replay can find the place without counting.
 *
 * Two moments of one segment can differ only in registers and in the pages that it writes. So if
 * those agree, it is the same moment, or one that nothing can tell from it.
 *
 * Without locks, those pages may have other open segments' writes, which replay makes later. The clues
 * are then only the top of the stack, and what changed while the others were halted. They may fit
 * an earlier moment too, and then replay diverges.
 */
#include "clues.h"

#include <linux/highmem.h>
#include <linux/xxhash.h>

#include "bitset.h"
#include "dirty.h"
#include "log.h"
#include "pages.h"
#include "thread.h"

#define PAGE_WORDS (PAGE_SIZE / sizeof(u64))
#define HASHES_PER_RECORD 512
#define WORDS_MAX 128
#define POINTED_BYTES 64
#define STACK_BYTES 512

void rrctl_survey_init(struct rrctl_survey *survey)
{
	xa_init(&survey->written);
}

void rrctl_survey_deinit(struct rrctl_survey *survey)
{
	rrctl_survey_reset(survey);
	kvfree(survey->copies);
	survey->copies = NULL;
}

void rrctl_survey_reset(struct rrctl_survey *survey)
{
	xa_destroy(&survey->written);
	survey->nr_watched = 0;
	survey->is_blurred = false;
}

/* Pages are looked at past their protection keys. Returns NULL if that fails. */
static const u64 *map_page(unsigned long addr, struct page **page)
{
	*page = rrctl_pages_get(current->mm, addr & PAGE_MASK);
	return IS_ERR(*page) ? NULL : kmap_local_page(*page);
}

static void unmap_page(const u64 *words, struct page *page)
{
	kunmap_local(words);
	put_page(page);
}

/* Copies an even sample of the @count @pages. */
static int watch_pages(struct rrctl_survey *survey, struct xarray *pages, long count)
{
	unsigned long number, stride = DIV_ROUND_UP(count, RRCTL_WATCHED_MAX), seen = 0;

	if (!survey->copies)
		survey->copies = kvmalloc_array(RRCTL_WATCHED_MAX, PAGE_SIZE, RRCTL_GFP);
	if (!survey->copies)
		return -ENOMEM;
	survey->nr_watched = 0;
	rrctl_for_each_member(number, pages, 0, ULONG_MAX) {
		struct page *page;
		const u64 *words;

		if (seen++ % stride || survey->nr_watched == RRCTL_WATCHED_MAX)
			continue;
		words = map_page(number << PAGE_SHIFT, &page);
		if (!words)
			continue;
		memcpy(survey->copies + survey->nr_watched * PAGE_WORDS, words, PAGE_SIZE);
		survey->watched[survey->nr_watched++] = number << PAGE_SHIFT;
		unmap_page(words, page);
	}
	return 0;
}

/*
 * Notes the pages that were written since the last look, and returns how many. Unless some are
 * being watched already, it watches them if they are few, or if told to.
 */
long rrctl_survey_look(struct rrctl_thread *thread, bool watch)
{
	struct rrctl_process *process = thread->process;
	unsigned long keys =
		(process->lanes.is_keyless ? 0 : thread->runner.keys) ?: RRCTL_ALL_KEYS;
	struct rrctl_survey *survey = &process->survey;
	struct xarray recent;
	unsigned long index;
	int err = 0;
	void *entry;
	long count;

	survey->is_blurred |= rrctl_lanes_halt_unlocked(thread);
	xa_init(&recent);
	count = rrctl_dirty_harvest(current->mm, 0, TASK_SIZE_MAX, keys, &recent);
	rrctl_sharing_note_written(process, count < 0 ? NULL : &recent);
	xa_for_each(&recent, index, entry)
		err = err ?: rrctl_bitset_add_word(&survey->written, index, xa_to_value(entry));
	if (!err && count > 0 && !survey->nr_watched && (watch || count <= RRCTL_WATCHED_MAX))
		err = watch_pages(survey, &recent, count);
	xa_destroy(&recent);
	return err ?: count;
}

/* Returns the number of the page after the last that it has logged. */
static unsigned long log_hashes(struct rrctl_log *log, struct xarray *written, unsigned long first)
{
	u64 *body = rrctl_log_reserve(log, (1 + HASHES_PER_RECORD) * sizeof(u64));
	unsigned int count = 0;

	if (!body)
		return ULONG_MAX;
	body[0] = first << PAGE_SHIFT;
	for (; count < HASHES_PER_RECORD && rrctl_bitset_has(written, first + count); count++) {
		struct page *page;
		const u64 *words = map_page((first + count) << PAGE_SHIFT, &page);

		/* Another process has cut its file short. */
		if (!words && page == ERR_PTR(-EFAULT))
			break;
		if (!words) {
			rrctl_log_fail(log);
			return ULONG_MAX;
		}
		body[1 + count] = xxh64(words, PAGE_SIZE, 0);
		unmap_page(words, page);
	}
	if (count)
		rrctl_log_commit(log, RRCTL_LOG_CLUE, RRCTL_CLUE_HASHES, 0,
				 (1 + count) * sizeof(u64));
	cond_resched();
	return first + max(count, 1U);
}

/* Appends up to @room pairs of address and value, spread over the words that differ from @copy. */
static unsigned int sample_changes(u64 *pairs, unsigned int room, unsigned long addr,
				   const u64 *copy)
{
	unsigned int changed = 0, taken = 0, seen = 0, stride;
	struct page *page;
	const u64 *words = map_page(addr, &page);

	if (!words)
		return 0;
	for (unsigned int i = 0; i < PAGE_WORDS; i++)
		changed += words[i] != copy[i];
	stride = DIV_ROUND_UP(changed, room);
	for (unsigned int i = 0; i < PAGE_WORDS && changed && taken < room; i++) {
		if (words[i] == copy[i] || seen++ % stride)
			continue;
		pairs[2 * taken] = addr + i * sizeof(u64);
		pairs[2 * taken++ + 1] = words[i];
	}
	unmap_page(words, page);
	return taken;
}

static void log_words(struct rrctl_log *log, const struct rrctl_survey *survey)
{
	u64 *pairs = rrctl_log_reserve(log, 2 * WORDS_MAX * sizeof(u64));
	unsigned int count = 0;

	BUILD_BUG_ON(WORDS_MAX < RRCTL_WATCHED_MAX);
	if (!pairs)
		return;
	for (unsigned int i = 0; i < survey->nr_watched; i++)
		count += sample_changes(pairs + 2 * count,
					(WORDS_MAX - count) / (survey->nr_watched - i),
					survey->watched[i], survey->copies + i * PAGE_WORDS);
	if (count)
		rrctl_log_commit(log, RRCTL_LOG_CLUE, RRCTL_CLUE_WORDS, 0, 2 * count * sizeof(u64));
}

/* What the segment has not @written cannot tell its moments apart. NULL if that is not known. */
static void log_bytes(struct rrctl_log *log, struct xarray *written, unsigned long start,
		      size_t size)
{
	start = ALIGN_DOWN(start, sizeof(u64));
	for (size_t step; size; start += step, size -= step) {
		struct page *page;
		const u64 *words;
		u64 *body;

		step = min(size, PAGE_SIZE - offset_in_page(start));
		if (written && !rrctl_bitset_has(written, start >> PAGE_SHIFT))
			continue;
		body = rrctl_log_reserve(log, sizeof(u64) + step);
		words = body ? map_page(start, &page) : NULL;
		if (!words)
			return;
		body[0] = start;
		memcpy(body + 1, words + offset_in_page(start) / sizeof(u64), step);
		unmap_page(words, page);
		rrctl_log_commit(log, RRCTL_LOG_CLUE, RRCTL_CLUE_BYTES, 0, sizeof(u64) + step);
	}
}

/* No user code has run since the last look. */
void rrctl_survey_log_clues(struct rrctl_process *process, const struct pt_regs *regs)
{
	struct xarray *written = &process->survey.written;
	struct rrctl_log *log = process->log;
	unsigned long number = 0;

	if (!log)
		return;
	rrctl_cpu_log_extended_as(log, current, RRCTL_LOG_CLUE, RRCTL_CLUE_EXTENDED);
	log_words(log, &process->survey);
	log_bytes(log, process->lanes.is_keyless ? NULL : written, regs->sp - RRCTL_RED_ZONE_BYTES,
		  STACK_BYTES);
	if (process->survey.is_blurred)
		return;
	while (number != ULONG_MAX && (number = rrctl_bitset_next(written, number)) != ULONG_MAX)
		number = log_hashes(log, written, number);
	for (unsigned int i = 0; i <= RRCTL_RDI; i++)
		log_bytes(log, written, rrctl_cpu_reg(regs, i), POINTED_BYTES);
}
