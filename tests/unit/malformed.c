// SPDX-License-Identifier: GPL-2.0-or-later
/* malformed.c - tables that make no sense, in files whose checksums are right. */
#include "support/random.h"
#include "support/sample.h"
#include "support/unit.h"

#define FIELD(name) \
#name, offsetof(struct sample_epoch, name), sizeof(((struct sample_epoch *)0)->name)
#define FIRST_CHUNK sizeof(struct rrctl_file_head)

struct change {
	const char *name;
	size_t offset;
	size_t size;
	uint64_t value;
};

static void init_changed(struct sample *sample, const struct change *change)
{
	struct sample_epoch epoch;

	sample_init(sample);
	sample_prepare_epoch(sample, &epoch, 1);
	memcpy((char *)&epoch + change->offset, &change->value, change->size);
	sample_write_epoch(sample, &epoch);
	sample_seal(sample);
}

static void assert_malformed(const struct change *change)
{
	for (; change->name; change++) {
		struct sample sample __cleanup_sample;
		const char *complaint;

		init_changed(&sample, change);
		complaint = sample_complaint(&sample);
		if (!strstr(complaint, "is malformed"))
			fail_msg("%s = %#lx: %s", change->name, change->value, complaint);
	}
}

TEST(bad_checkpoints_are_refused)
{
	static const struct change changes[] = {
		{ FIELD(checkpoint.head.nr_threads), 0 },
		{ FIELD(checkpoint.head.nr_threads), 2 },
		{ FIELD(checkpoint.head.nr_mappings), UINT32_MAX },
		{ FIELD(checkpoint.head.nr_runs), BIT(61) + 2 }, /* its size in bytes wraps */
		{ FIELD(checkpoint.mappings[0].end), SAMPLE_ADDRESS },
		{ FIELD(checkpoint.mappings[0].file), 2 },
		{ FIELD(checkpoint.mappings[1].start), SAMPLE_ADDRESS },
		{ FIELD(checkpoint.mappings[1].end), BIT(63) },
		{ FIELD(checkpoint.mappings[1].prot), 8 },
		{ FIELD(checkpoint.runs[1].start), SAMPLE_ADDRESS },
		{ FIELD(checkpoint.runs[1].pages), BIT(52) },
		{ FIELD(checkpoint.runs[1].ref), BIT(40) },
		{ FIELD(checkpoint.thread.xsave_size), 0 },
		{ FIELD(checkpoint.thread.xsave_size), RRCTL_XSAVE_MAX },
		{},
	};

	assert_malformed(changes);
}

TEST(bad_tables_of_files_are_refused)
{
	static const struct change changes[] = {
		{ FIELD(files.head.id), 0 },	     { FIELD(files.head.nr_runs), UINT32_MAX },
		{ FIELD(files.head.path_size), 0 },  { FIELD(files.head.path_size), 15 },
		{ FIELD(files.head.path_size), 24 }, { FIELD(files.path[15]), 'x' },
		{ FIELD(files.run.start), BIT(63) }, {},
	};

	assert_malformed(changes);
}

TEST(bad_logs_are_refused)
{
	static const struct change changes[] = {
		{ FIELD(log.thread.size), 0 },	 { FIELD(log.thread.type), RRCTL_NR_RECORD_TYPES },
		{ FIELD(log.point.size), 32 },	 { FIELD(log.point.arg), RRCTL_ALL_REGS },
		{ FIELD(entry.info.events), 2 }, {},
	};

	assert_malformed(changes);
}

TEST(bad_entries_are_refused)
{
	static const struct change changes[] = {
		{ FIELD(entry.start), UINT64_MAX },
		{ FIELD(entry.start), FIRST_CHUNK },
		{ FIELD(entry.end), FIRST_CHUNK },
		{ FIELD(entry.files), FIRST_CHUNK },
		{ FIELD(entry.log), FIRST_CHUNK },
		{ FIELD(entry.nr_blocks), 2 },
		{ FIELD(entry.nr_blocks), UINT64_MAX },
		{ FIELD(entry.info.end), RRCTL_NR_ENDS },
		{ FIELD(entry.info.start_ns), 1 },
		{ FIELD(entry.info.process), 0 },
		{ FIELD(entry.info.process), 2 },
		{ FIELD(entry.info.number), 0 },
		{},
	};

	assert_malformed(changes);
}

TEST(references_to_pages_that_do_not_exist_are_refused)
{
	static const struct change changes[] = {
		{ FIELD(checkpoint.runs[1].pages), 2 },
		{ FIELD(checkpoint.runs[1].ref), RRCTL_PAGE_REF(FIRST_CHUNK, 0) },
		{ FIELD(files.run.pages), 3 },
		{},
	};

	assert_malformed(changes);
}

TEST(a_chain_of_epochs_cannot_loop)
{
	struct sample sample __cleanup_sample;

	sample_init_whole(&sample);
	sample_change_entry(&sample, 0, offsetof(struct rrctl_epoch_entry, previous),
			    sample.entries[SAMPLE_EPOCHS - 1]);
	assert_contains(sample_complaint(&sample), "is malformed");
}

TEST(epochs_cannot_be_left_out)
{
	static const struct {
		uint64_t second, last;
		const char *complaint;
	} cases[] = { { 2, 2, "intact" }, { 3, 3, "does not follow" }, { 2, 3, "lacks the last" } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct sample sample __cleanup_sample;
		struct sample_epoch epoch;

		sample_init(&sample);
		sample_prepare_epoch(&sample, &epoch, 1);
		sample_write_epoch(&sample, &epoch);
		sample_prepare_epoch(&sample, &epoch, cases[i].second);
		sample_write_epoch(&sample, &epoch);
		sample.last_number = cases[i].last;
		sample_seal(&sample);
		assert_non_null(strstr(sample_complaint(&sample), cases[i].complaint));
	}
}

/* Many changes are harmless. The sanitizers watch over the rest. */
TEST(no_change_to_a_table_passes_for_a_truncation)
{
	uint64_t seed = 1;
	int refused = 0;

	for (int i = 0; i < 400; i++) {
		struct change change = { .size = sizeof(uint32_t) };
		struct sample sample __cleanup_sample;
		uint64_t shift = random_below(&seed, 32);
		const char *complaint;

		change.offset = change.size *
				random_below(&seed, sizeof(struct sample_epoch) / change.size);
		change.value = (uint32_t)random_next(&seed) >> shift;
		init_changed(&sample, &change);
		complaint = sample_complaint(&sample);
		assert_null(strstr(complaint, "is incomplete"));
		refused += !!strcmp(complaint, "intact");
	}
	assert_true(refused > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_checkpoints_are_refused),
		cmocka_unit_test(bad_tables_of_files_are_refused),
		cmocka_unit_test(bad_logs_are_refused),
		cmocka_unit_test(bad_entries_are_refused),
		cmocka_unit_test(references_to_pages_that_do_not_exist_are_refused),
		cmocka_unit_test(a_chain_of_epochs_cannot_loop),
		cmocka_unit_test(epochs_cannot_be_left_out),
		cmocka_unit_test(no_change_to_a_table_passes_for_a_truncation),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
