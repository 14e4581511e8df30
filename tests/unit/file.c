// SPDX-License-Identifier: GPL-2.0-or-later
/* file.c - what the writer writes, the reader reads. */
#include "epoch/checkpoint.h"
#include "epoch/files.h"
#include "epoch/log.h"
#include "support/random.h"
#include "support/sample.h"
#include "support/unit.h"

static void assert_page(struct rrctl_recording *recording, uint64_t ref, uint64_t number)
{
	struct rrctl_error error;
	const void *page = rrctl_recording_pages(recording, ref, 1, &error);
	char expected[RRCTL_PAGE_SIZE];

	assert_non_null(page);
	sample_page(expected, number);
	assert_memory_equal(page, expected, sizeof(expected));
}

static void assert_epoch(struct rrctl_recording *recording, uint64_t number)
{
	struct rrctl_checkpoint checkpoint __cleanup_checkpoint = {};
	struct rrctl_files files __cleanup_files = {};
	struct rrctl_log log __cleanup_log = {};
	const struct rrctl_record *record;
	__u64 regs[RRCTL_NR_REGS] = {};
	struct rrctl_epoch_entry entry;
	struct rrctl_error error;

	assert_false(rrctl_recording_entry(recording, number - 1, &entry, &error));
	assert_int_equal(entry.info.number, number);
	assert_false(rrctl_files_read(&files, recording, entry.files, &error));
	assert_string_equal(rrctl_files_find(&files, 1)->path, SAMPLE_PATH);
	assert_null(rrctl_files_find(&files, 2));

	assert_false(rrctl_checkpoint_read(&checkpoint, recording, entry.start, &error));
	assert_int_equal(checkpoint.mappings[0].start, SAMPLE_ADDRESS);
	assert_int_equal(checkpoint.threads->tid, entry.info.pid);
	assert_page(recording, checkpoint.pages.runs[1].ref, number);

	rrctl_log_init(&log, recording, &entry);
	assert_int_equal(rrctl_log_next(&log, &record, &error), 1);
	assert_int_equal(record->type, RRCTL_LOG_THREAD);
	assert_int_equal(rrctl_log_next(&log, &record, &error), 1);
	rrctl_record_apply_regs(record, regs);
	assert_int_equal(regs[RRCTL_RAX], number);
	assert_int_equal(rrctl_log_next(&log, &record, &error), 0);
}

TEST(a_recording_reads_back)
{
	struct rrctl_recording *recording __cleanup_recording = NULL;
	struct sample sample __cleanup_sample;

	sample_init_whole(&sample);
	assert_string_equal(sample_complaint(&sample), "intact");
	recording = sample_open(&sample);
	assert_string_equal(rrctl_recording_property(recording, "argument", 0), "subject");
	assert_string_equal(rrctl_recording_property(recording, "argument", 1), "a=b");
	assert_string_equal(rrctl_recording_property(recording, "argument", 2), "");
	assert_null(rrctl_recording_property(recording, "argument", 3));
	assert_null(rrctl_recording_property(recording, "arg", 0));
	assert_int_equal(rrctl_recording_epoch_count(recording), SAMPLE_EPOCHS);
	for (uint64_t number = 1; number <= SAMPLE_EPOCHS; number++)
		assert_epoch(recording, number);
}

TEST(an_epoch_is_read_without_the_others)
{
	struct rrctl_recording *recording __cleanup_recording = NULL;
	struct sample sample __cleanup_sample;

	/* All of the second epoch but its entry, which is a link in the chain. */
	sample_init_whole(&sample);
	for (uint64_t offset = sample.epoch_ends[0]; offset < sample.entries[1]; offset++)
		sample_flip(&sample, offset, 0);
	assert_contains(sample_complaint(&sample), "is damaged");
	recording = sample_open(&sample);
	assert_epoch(recording, 3);
	assert_epoch(recording, 1);
}

TEST(an_unchanged_page_is_stored_once)
{
	struct sample sample __cleanup_sample;
	char page[RRCTL_PAGE_SIZE] = {};
	uint64_t seed = 1, first, again;

	sample_init(&sample);
	assert_false(rrctl_writer_page(sample.writer, page, &first));
	assert_int_equal(first, 0);
	random_fill(&seed, page, sizeof(page));
	assert_false(rrctl_writer_page(sample.writer, page, &first));
	for (int i = 0; i < 10; i++) {
		assert_false(rrctl_writer_chunk(sample.writer, RRCTL_CHUNK_LOG, NULL, 0, NULL));
		assert_false(rrctl_writer_page(sample.writer, page, &again));
		assert_int_equal(again, first);
	}
	sample_seal(&sample);
	assert_in_range(sample.size, RRCTL_PAGE_SIZE, 2 * RRCTL_PAGE_SIZE - 1);
}

TEST(more_pages_than_the_cache_holds_read_back)
{
	static uint64_t refs[(RRCTL_CACHED_CHUNKS + 30) * RRCTL_CHUNK_PAGES_MAX + 1];
	struct rrctl_recording *recording __cleanup_recording = NULL;
	struct sample sample __cleanup_sample;
	uint64_t seed = 2;

	sample_init(&sample);
	for (size_t i = 0; i < ARRAY_SIZE(refs); i++)
		refs[i] = sample_store_page(&sample, i);
	sample_seal(&sample);
	recording = sample_open(&sample);
	for (int i = 0; i < 1000; i++) {
		uint64_t number = random_below(&seed, ARRAY_SIZE(refs));

		assert_page(recording, refs[number], number);
	}
	assert_null(rrctl_recording_pages(recording, refs[ARRAY_SIZE(refs) - 1], 2, &sample.error));
	assert_contains(sample.error.message, "is malformed");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_recording_reads_back),
		cmocka_unit_test(an_epoch_is_read_without_the_others),
		cmocka_unit_test(an_unchanged_page_is_stored_once),
		cmocka_unit_test(more_pages_than_the_cache_holds_read_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
