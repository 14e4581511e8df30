// SPDX-License-Identifier: GPL-2.0-or-later
/* schedule.c - segments move only as far as they may have run, and the right one comes first. */
#include "replay/schedule.h"
#include "support/random.h"
#include "support/unit.h"

#define THREADS 4
#define RECORDS_MAX 200
#define MOST 16

static struct rrctl_error error;

/* Each record but THREAD has a body, which tells it from the others. */
static void add(struct rrctl_schedule *schedule, uint8_t type, uint8_t detail, uint64_t value)
{
	struct {
		struct rrctl_record head;
		uint64_t body;
	} record = { { type, detail, sizeof(record), 0 }, value };

	if (type == RRCTL_LOG_THREAD)
		record.head = (struct rrctl_record){ type, 0, sizeof(record.head), value };
	assert_false(rrctl_schedule_add(schedule, &record.head, &error));
}

/* A digit selects a thread; a capital is a POINT, "-" a clue of BYTES and any other an effect. */
static void parse(struct rrctl_schedule *schedule, const char *text)
{
	for (; *text; text++) {
		if (*text >= '0' && *text <= '9')
			add(schedule, RRCTL_LOG_THREAD, 0, *text);
		else if (*text == '-')
			add(schedule, RRCTL_LOG_CLUE, RRCTL_CLUE_BYTES, *text);
		else
			add(schedule, *text < 'a' ? RRCTL_LOG_POINT : RRCTL_LOG_REGS, 0, *text);
	}
}

static const char *print(const struct rrctl_schedule *schedule)
{
	static char text[3 * RECORDS_MAX];
	struct rrctl_buffer log __cleanup_buffer = {};
	const struct rrctl_record *record;
	size_t length = 0;

	assert_false(rrctl_schedule_write(schedule, &log, &error));
	for (size_t done = 0; done < log.size; done += record->size) {
		record = log.data + done;
		text[length++] = record->type == RRCTL_LOG_THREAD ?
					 record->arg :
					 *(const uint64_t *)rrctl_record_body(record);
	}
	text[length] = '\0';
	return text;
}

static void expect_suggestions(const char *text, uint64_t events, const char *const *expected)
{
	struct rrctl_schedule schedule __cleanup_schedule = {};
	struct rrctl_buffer changes __cleanup_buffer = {};
	const struct rrctl_change *change;

	parse(&schedule, text);
	assert_false(rrctl_schedule_suggest(&schedule, events, MOST, &changes, &error));
	for (change = changes.data; *expected; change++, expected++) {
		assert_true((void *)change < changes.data + changes.size);
		rrctl_schedule_change(&schedule, *change);
		assert_string_equal(print(&schedule), *expected);
		rrctl_schedule_undo(&schedule, *change);
		assert_string_equal(print(&schedule), text);
	}
	assert_int_equal(changes.size, (void *)change - changes.data);
}

TEST(a_segment_goes_before_the_divergence_then_to_its_start_then_in_between)
{
	expect_suggestions("1Aa2bBcCdDeEf1Fg", 5,
			   (const char *[]){ "1Aa2bBcCdD1F2eEf1g", "1AaF2bBcCdDeEf1g",
					     "1Aa2bBcC1F2dDeEf1g", "1Aa2bB1F2cCdDeEf1g", NULL });
}

TEST(a_segment_that_diverges_loses_its_bytes_and_then_moves)
{
	expect_suggestions("1Aa2bBc1-Cd", 3, (const char *[]){ "1Aa2bBc1Cd", "1Aa-C2bBc1d", NULL });
}

TEST(what_ran_under_the_token_stays)
{
	expect_suggestions("1Aa2bBc1dCe", UINT64_MAX, (const char *[]){ NULL });
	expect_suggestions("", 0, (const char *[]){ NULL });
}

TEST(a_segment_that_was_moved_is_no_progress)
{
	struct rrctl_schedule schedule __cleanup_schedule = {};
	size_t before;

	parse(&schedule, "1Aa2bBcCd1De");
	before = rrctl_schedule_progress(&schedule, 2);
	rrctl_schedule_change(&schedule, (struct rrctl_change){ 5, 2, 0 });
	assert_string_equal(print(&schedule), "1AaD2bBcCd1e");
	assert_int_equal(rrctl_schedule_progress(&schedule, 2), before);
	assert_int_equal(rrctl_schedule_progress(&schedule, 3), before);
	assert_true(rrctl_schedule_progress(&schedule, 4) > before);
	assert_true(rrctl_schedule_progress(&schedule, UINT64_MAX) >
		    rrctl_schedule_progress(&schedule, 4));
}

/* The records of one thread, or with 0 the effects of all. */
static void project(const char *text, char thread, char *part)
{
	for (char selected = 0; *text; text++) {
		if (*text <= '9')
			selected = *text;
		else if (thread ? selected == thread : *text >= 'a')
			*part++ = *text;
	}
	*part = '\0';
}

TEST(no_change_reorders_a_thread_or_the_effects)
{
	unsigned int moves = 0;
	uint64_t seed = 7;

	for (unsigned int round = 0; round < 300; round++) {
		struct rrctl_schedule schedule __cleanup_schedule = {};
		struct rrctl_buffer changes __cleanup_buffer = {};
		char text[RECORDS_MAX + 1] = "1", before[RECORDS_MAX + 1], after[RECORDS_MAX + 1];

		for (size_t i = 1, length = random_below(&seed, RECORDS_MAX); i < length; i++)
			text[i] = random_below(&seed, 3) ?
					  "Aa"[random_below(&seed, 2)] + random_below(&seed, 26) :
					  '1' + random_below(&seed, THREADS);
		parse(&schedule, text);
		for (int step = 0; step < 5; step++) {
			size_t count;

			assert_false(rrctl_schedule_suggest(&schedule, random_below(&seed, 80),
							    MOST, &changes, &error));
			count = rrctl_buffer_count(&changes, struct rrctl_change);
			assert_true(count <= MOST);
			if (count)
				rrctl_schedule_change(&schedule,
						      ((struct rrctl_change *)changes
							       .data)[random_below(&seed, count)]);
			moves += !!count;
		}
		for (int thread = 0; thread <= THREADS; thread++) {
			project(text, thread ? '0' + thread : 0, before);
			project(print(&schedule), thread ? '0' + thread : 0, after);
			assert_string_equal(before, after);
		}
	}
	assert_true(moves > 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_segment_goes_before_the_divergence_then_to_its_start_then_in_between),
		cmocka_unit_test(a_segment_that_diverges_loses_its_bytes_and_then_moves),
		cmocka_unit_test(what_ran_under_the_token_stays),
		cmocka_unit_test(a_segment_that_was_moved_is_no_progress),
		cmocka_unit_test(no_change_reorders_a_thread_or_the_effects),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
