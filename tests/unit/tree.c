// SPDX-License-Identifier: GPL-2.0-or-later
/* tree.c - recordings of many processes: how they are indexed, summed up and picked from. */
#include <signal.h>

#include "describe.h"
#include "pick.h"
#include "support/random.h"
#include "support/sample.h"
#include "support/unit.h"

#define PROCESSES 50
#define FAREWELL(sample, ...) \
	sample_write_farewell(sample, (struct rrctl_process_info){ __VA_ARGS__ })

static void write_epoch(struct sample *sample, uint32_t process, uint64_t number)
{
	struct sample_epoch epoch;

	sample_prepare_epoch(sample, &epoch, number);
	epoch.entry.info.process = process;
	epoch.entry.info.pid = 100 + process;
	sample_write_epoch(sample, &epoch);
}

/* Process N has N % 4 epochs. */
static void write_interleaved(struct sample *sample, uint64_t seed)
{
	uint64_t written[PROCESSES + 1] = {};

	for (int left = PROCESSES; left;) {
		uint32_t process = 1 + random_below(&seed, PROCESSES);
		uint64_t number = ++written[process];

		if (number <= process % 4)
			write_epoch(sample, process, number);
		if (number != process % 4 + 1)
			continue;
		FAREWELL(sample, .process = process, .parent = process / 2, .epochs = process % 4);
		left--;
	}
}

static void assert_grouped(struct sample *sample)
{
	struct rrctl_recording *recording __cleanup_recording = sample_open(sample);
	struct rrctl_epoch_entry entry;

	assert_int_equal(rrctl_process_count(recording), PROCESSES);
	for (uint32_t number = 1; number <= PROCESSES; number++) {
		const struct rrctl_process *process = rrctl_process_find(recording, number);

		assert_int_equal(process->parent, number / 2);
		assert_int_equal(process->nr_epochs, number % 4);
		for (size_t i = 0; i < process->nr_epochs; i++) {
			assert_false(rrctl_recording_entry(recording, process->first_epoch + i,
							   &entry, &sample->error));
			assert_int_equal(entry.info.process, number);
			assert_int_equal(entry.info.number, i + 1);
		}
	}
}

TEST(interleaved_epochs_are_grouped_with_or_without_a_seal)
{
	for (uint64_t seed = 1; seed <= 5; seed++) {
		struct sample sample __cleanup_sample;

		sample_init(&sample);
		write_interleaved(&sample, seed);
		assert_grouped(&sample);
		sample_seal_tree(&sample);
		assert_grouped(&sample);
		assert_string_equal(sample_complaint(&sample), "intact");
	}
}

TEST(only_an_unsealed_file_may_lack_a_farewell)
{
	struct rrctl_recording *recording __cleanup_recording = NULL;
	struct sample sample __cleanup_sample;

	sample_init(&sample);
	write_epoch(&sample, 1, 1);
	FAREWELL(&sample, .process = 2, .parent = 1);
	assert_contains(sample_complaint(&sample), "is incomplete");
	recording = sample_open(&sample);
	assert_int_equal(rrctl_process_count(recording), 2);
	assert_int_equal(rrctl_process_at(recording, 0)->pid, 101);
	sample_seal_tree(&sample);
	assert_contains(sample_complaint(&sample), "lacks the end of process 101");
}

TEST(bad_farewells_are_refused)
{
	static const struct rrctl_process_info seconds[] = {
		{ .process = 0 },
		{ .process = 1 },
		{ .process = 2, .parent = 2 },
		{ .process = 2, .stop = RRCTL_NR_STOPS },
		{ .process = 2, .start_ns = 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++) {
		struct sample sample __cleanup_sample;

		sample_init(&sample);
		FAREWELL(&sample, .process = 1);
		sample_write_farewell(&sample, seconds[i]);
		sample_seal_tree(&sample);
		assert_contains(sample_complaint(&sample), "is malformed");
	}
}

TEST(a_farewell_that_is_short_or_leads_forward_is_refused)
{
	struct rrctl_process_entry entry = { .info.process = 1 };

	for (size_t missing = 0; missing < 2; missing++) {
		struct sample sample __cleanup_sample;

		sample_init(&sample);
		entry.previous = missing ? 0 : rrctl_writer_size(sample.writer);
		assert_false(rrctl_writer_chunk(sample.writer, RRCTL_CHUNK_PROCESS, &entry,
						sizeof(entry) - missing, NULL));
		assert_contains(sample_complaint(&sample), "bad process");
	}
}

/* What --keep leaves: process 1 is gone, and so are epochs of 2 and 3. */
static struct rrctl_recording *open_remnant(struct sample *sample)
{
	sample_init(sample);
	FAREWELL(sample, 2, 1, 102, RRCTL_STOP_ABI, .epochs = 1, .name = "sh");
	write_epoch(sample, 3, 5);
	write_epoch(sample, 4, 1);
	write_epoch(sample, 5, 1);
	FAREWELL(sample, 5, 3, 102, RRCTL_STOP_EXIT, SIGABRT, .end_ns = 1, .epochs = 1,
		 .name = "a-very-long-nam");
	FAREWELL(sample, 4, 3, 104, RRCTL_STOP_EXIT, SIGSEGV, .end_ns = 2, .epochs = 1,
		 .shortages = 2, .name = "cc");
	FAREWELL(sample, 3, 2, 103, RRCTL_STOP_EXIT, SIGTERM, .epochs = 5, .shortages = 1,
		 .name = "sh");
	sample->ending.epochs_begun = 10;
	sample_seal_tree(sample);
	assert_string_equal(sample_complaint(sample), "intact");
	return sample_open(sample);
}

static void add_line(void *text, const char *limit)
{
	stpcpy(stpcpy(strchr(text, '\0'), limit), "\n");
}

TEST(limits_name_their_process)
{
	struct sample sample __cleanup_sample;
	struct rrctl_recording *recording __cleanup_recording = open_remnant(&sample);
	struct rrctl_summary all __cleanup_summary = {}, one __cleanup_summary = {};
	char text[1024] = "";

	assert_false(rrctl_summary_init(&all, recording, NULL, &sample.error));
	describe_limits(recording, &all, add_line, text);
	assert_string_equal(
		text, "it begins in mid-run: 7 epochs dropped before it\n"
		      "it lacks 1 process that had ended by then\n"
		      "process 103 (sh) and 1 other: 3 gaps for lack of memory; see --max-memory\n"
		      "process 102 (sh): the recording stopped: the program ran 32-bit code\n");
	text[0] = '\0';
	assert_false(rrctl_summary_init(&one, recording, rrctl_process_find(recording, 4),
					&sample.error));
	describe_limits(recording, &one, add_line, text);
	assert_string_equal(text,
			    "process 104 (cc): 2 gaps for lack of memory; see --max-memory\n");
}

TEST(a_process_is_picked_by_pid_name_number_or_crash)
{
	static const struct {
		const char *wanted;
		uint64_t number;
		const char *hint;
	} cases[] = {
		{ "103", 3, "" },
		{ "cc", 4, "" },
		{ "@2", 2, "" },
		{ "a-very-long-name", 5, "" },
		{ "sh", 0, "choose from 102 (sh) or @2, 103 (sh) or @3" },
		{ "102", 0, "choose from 102 (sh) or @2, 102 (a-very-long-nam) or @5" },
		{ "c", 0, "104 (cc)" },
		{ "@1", 0, "104 (cc)" },
		{ "", 0, "104 (cc)" },
	};
	struct sample sample __cleanup_sample;
	struct rrctl_recording *recording __cleanup_recording = open_remnant(&sample);

	assert_int_equal(rrctl_process_default(recording)->number, 5);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct rrctl_process *process;
		struct rrctl_error error = {};
		int failed = pick_process(recording, cases[i].wanted, &process, &error);

		assert_int_equal(failed ? 0 : process->number, cases[i].number);
		assert_contains(error.hint, cases[i].hint);
	}
}

TEST(a_command_line_that_was_cut_is_terminated)
{
	struct sample sample __cleanup_sample;
	struct rrctl_recording *recording __cleanup_recording = open_remnant(&sample);
	struct rrctl_buffer words __cleanup_buffer = {};

	assert_false(rrctl_process_arguments(rrctl_process_at(recording, 0), recording, &words,
					     &sample.error));
	assert_int_equal(words.size, 7);
	assert_memory_equal(words.data, "a\0\0cut", 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(interleaved_epochs_are_grouped_with_or_without_a_seal),
		cmocka_unit_test(only_an_unsealed_file_may_lack_a_farewell),
		cmocka_unit_test(bad_farewells_are_refused),
		cmocka_unit_test(a_farewell_that_is_short_or_leads_forward_is_refused),
		cmocka_unit_test(limits_name_their_process),
		cmocka_unit_test(a_process_is_picked_by_pid_name_number_or_crash),
		cmocka_unit_test(a_command_line_that_was_cut_is_terminated),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
