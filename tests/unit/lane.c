// SPDX-License-Identifier: GPL-2.0-or-later
/* Encodes imaginary runs, spoils the streams in the ways that hardware does, and compares them. */
#include "trace/lane.h"

#include "support/random.h"
#include "support/unit.h"
#include "trace/encoder.h"

#define SPIN_ADDR 0x7f0000001000ULL
#define PAUSE (RRCTL_LANE_END + 1)
#define ROUNDS 20

/* Where the stream is not simply its bytes: from @start to @end is a gap, or a lead-in. */
struct cut {
	size_t start;
	size_t end;
	enum rrctl_trace how;
};

struct outcome {
	enum rrctl_lane_verdict verdict; /* the first */
	size_t at;
	uint64_t choices;
	uint64_t agreed;
	uint64_t idle;
	unsigned int gaps;
	const char *cause;
};

static struct rrctl_encoder encoder;
static struct rrctl_error error;
static struct pt_config config;
static struct rrctl_buffer bytes, run; /* that has 0 and 1, targets, and PAUSE */
static struct cut cut;
static size_t position;
static uint64_t seed, piece_seed;

static int keep(void *context __attribute__((__unused__)), const void *data, size_t size)
{
	return rrctl_buffer_append(&bytes, data, size, &error);
}

static void begin(uint64_t round)
{
	seed = round;
	bytes.size = run.size = 0;
	cut = (struct cut){ SIZE_MAX, SIZE_MAX, RRCTL_TRACE_MORE };
	pt_config_init(&config);
	rrctl_encoder_deinit(&encoder);
	assert_false(rrctl_encoder_init(&encoder, keep, NULL, false, &error));
	assert_false(rrctl_encoder_resume(&encoder, &(struct rrctl_track){}, 0x1000));
}

static int tear_down(void **state __attribute__((__unused__)))
{
	rrctl_encoder_deinit(&encoder);
	rrctl_buffer_deinit(&bytes);
	rrctl_buffer_deinit(&run);
	return 0;
}

static void replay(uint64_t choice)
{
	assert_false(rrctl_buffer_append(&run, &choice, sizeof(choice), &error));
}

static void encode(uint64_t choice)
{
	struct rrctl_branch branch = { 0x1000, choice > 1 ? choice : 0x2000,
				       .kind = choice > 1 ? RRCTL_BRANCH_RETURN :
							    RRCTL_BRANCH_CONDITIONAL,
				       .taken = !!choice };

	assert_false(rrctl_encoder_branch(&encoder, &branch, false));
}

static void take(uint64_t choice)
{
	encode(choice);
	replay(choice);
}

/* Returns how many bytes there are by then. */
static size_t interrupt(uint64_t addr)
{
	assert_false(rrctl_encoder_suspend(&encoder, addr, false) ||
		     rrctl_encoder_flush(&encoder, false) ||
		     rrctl_encoder_resume(&encoder, &(struct rrctl_track){}, addr));
	return bytes.size;
}

/* Targets that need each kind of compression. */
static size_t wander(size_t count)
{
	while (count--) {
		uint64_t target =
			0x400000 + (random_next(&seed) >> random_below(&seed, 4) * 16 >> 1);

		take(random_below(&seed, 4) ? random_below(&seed, 2) : target % RRCTL_LANE_END | 2);
		if (!random_below(&seed, 3000))
			interrupt(0x3000);
	}
	return interrupt(0x3000);
}

static void pass(void (*how)(uint64_t))
{
	how(1);
	how(0x5000);
	how(0);
}

static size_t loop(size_t passes)
{
	while (passes--)
		pass(take);
	return interrupt(0x3000);
}

/* Replay stops at the first pass. The real thread went on, with interrupts at the same place. */
static uint64_t spin(void)
{
	size_t passes =
		random_below(&seed, 2) ? random_below(&seed, 4) : random_below(&seed, 30000);

	pass(take);
	replay(PAUSE);
	for (size_t i = 0; i < passes; i++) {
		if (!random_below(&seed, 2000))
			interrupt(SPIN_ADDR);
		pass(encode);
	}
	interrupt(SPIN_ADDR);
	return 3 * passes;
}

static int read_piece(void *context __attribute__((__unused__)), struct rrctl_buffer *piece,
		      enum rrctl_trace *how, struct rrctl_error *failure)
{
	size_t size = 1 + random_below(&piece_seed, 3000), end = bytes.size;

	*how = RRCTL_TRACE_MORE;
	if (cut.how == RRCTL_TRACE_LEAD_IN && position < cut.end) {
		*how = cut.how;
		end = cut.end;
	} else if (position < cut.start) {
		end = min_u64(cut.start, end);
	} else if (position < cut.end) {
		*how = cut.how;
		position = cut.end;
	}
	size = min_u64(size, end - position);
	position += size;
	assert_false(rrctl_buffer_append(piece, bytes.data + position - size, size, failure));
	return size || *how;
}

static void count_gap(void *context, const struct rrctl_packet *gap)
{
	struct outcome *outcome = context;

	outcome->gaps++;
	outcome->cause = gap->gap;
}

static void compare_lane(struct outcome *outcome, bool takes_targets, bool is_whole)
{
	struct rrctl_lane lane = { .takes_targets = takes_targets,
				   takes_targets ? NULL : count_gap,
				   outcome };
	enum rrctl_lane_verdict verdict = RRCTL_LANE_GOES_ON;
	const uint64_t *choices = run.data;
	size_t i;

	position = 0;
	rrctl_packets_init(&lane.packets, &config, read_piece, NULL, &error);
	for (i = 0; i < rrctl_buffer_count(&run, *choices) && !verdict; i++) {
		if (choices[i] == PAUSE) {
			assert_false(rrctl_lane_pause(&lane, SPIN_ADDR));
		} else if ((choices[i] > 1) == takes_targets) {
			verdict = rrctl_lane_put(&lane, choices[i]);
			outcome->choices++;
		}
	}
	verdict = verdict ?: rrctl_lane_finish(&lane, is_whole);
	assert_int_not_equal(verdict, RRCTL_LANE_FAILS);
	outcome->at = verdict && !outcome->verdict ? i - 1 : outcome->at;
	outcome->verdict = outcome->verdict ?: verdict;
	outcome->agreed += lane.agreed;
	outcome->idle += lane.idle;
	rrctl_lane_deinit(&lane);
}

static struct outcome compare(bool is_whole)
{
	struct outcome outcome = {};

	compare_lane(&outcome, false, is_whole);
	compare_lane(&outcome, true, is_whole);
	assert_true(outcome.agreed <= outcome.choices);
	return outcome;
}

static void assert_all_agree(struct outcome outcome)
{
	assert_int_equal(outcome.verdict, RRCTL_LANE_GOES_ON);
	assert_int_equal(outcome.agreed, outcome.choices);
	assert_int_equal(outcome.gaps, 0);
}

/* Beyond the gap itself, up to a PSB's period is lost on either side. */
static void assert_one_gap(struct outcome outcome, const char *cause, uint64_t lost)
{
	assert_int_equal(outcome.verdict, RRCTL_LANE_GOES_ON);
	assert_int_equal(outcome.gaps, 1);
	assert_string_equal(outcome.cause, cause);
	assert_in_range(outcome.choices - outcome.agreed, max_u64(lost, 1), lost + 10000);
}

static size_t spoil(size_t from)
{
	size_t index = from + random_below(&seed, rrctl_buffer_count(&run, uint64_t) - from);
	uint64_t *choice = (uint64_t *)run.data + index;

	*choice ^= 1;
	return index;
}

TEST(one_wrong_choice_is_found_where_it_is)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct outcome outcome;
		size_t index;

		begin(round);
		wander(30000);
		assert_all_agree(compare(true));
		index = spoil(0);
		outcome = compare(true);
		assert_int_equal(outcome.verdict, RRCTL_LANE_DIFFERS);
		assert_int_equal(outcome.at, index);
	}
}

TEST(a_lead_in_only_sets_the_scene)
{
	for (int round = 0; round < ROUNDS; round++) {
		begin(round);
		cut = (struct cut){ 0, wander(100 + round * 200), RRCTL_TRACE_LEAD_IN };
		run.size = 0;
		wander(1000);
		assert_all_agree(compare(true));
	}
}

TEST(only_an_unclosed_epoch_may_go_on_in_the_stream)
{
	begin(0);
	wander(10000);
	run.size -= 100 * sizeof(uint64_t);
	assert_int_equal(compare(true).verdict, RRCTL_LANE_DIFFERS);
	assert_all_agree(compare(false));
}

TEST(a_stream_that_ends_early_says_so_or_falls_short)
{
	begin(0);
	cut.start = wander(10000);
	cut.end = wander(100);
	cut.how = RRCTL_TRACE_AFTER_GAP;
	assert_one_gap(compare(true), RRCTL_GAP_LOST, 100);
	bytes.size = cut.start;
	cut.start = cut.end = SIZE_MAX;
	assert_int_equal(compare(true).verdict, RRCTL_LANE_FALLS_SHORT);
}

/* In a loop, what follows the gap also fits too early. */
TEST(after_a_lap_the_stream_is_placed_again_and_still_checked)
{
	for (int round = 0; round < ROUNDS; round++) {
		size_t lost = 3 * random_below(&seed, 20000), from;

		begin(round);
		cut.start = wander(5000) + round;
		cut.end = round % 2 ? loop(lost / 3 + 100) : wander(lost + 100);
		cut.how = RRCTL_TRACE_AFTER_GAP;
		loop(round % 4 < 2 ? 20000 : 0);
		wander(10000);
		from = rrctl_buffer_count(&run, uint64_t);
		wander(10000);
		assert_one_gap(compare(true), RRCTL_GAP_LOST, lost);
		spoil(from);
		assert_int_equal(compare(true).verdict, RRCTL_LANE_ASTRAY);
	}
}

TEST(what_comes_before_a_bad_packet_is_not_believed)
{
	for (int round = 0; round < ROUNDS; round++) {
		uint8_t *psb;

		begin(round);
		wander(40000);
		psb = memmem(bytes.data + bytes.size / 2, bytes.size / 2,
			     "\x02\x82\x02\x82\x02\x82", 6);
		memset(psb + 100 + round, 0xaa, 64);
		memcpy(psb + 164 + round, (uint8_t[]){ 0x02, 0xff }, 2);
		assert_one_gap(compare(true), RRCTL_GAP_DAMAGE, 0);
	}
}

TEST(after_an_overflow_it_goes_on_at_once_unless_the_cpu_has_errata)
{
	struct outcome outcome;

	begin(0);
	wander(5000);
	encoder.size = 0;
	assert_false(keep(NULL, "\x02\xf3", 2));
	assert_false(rrctl_encoder_flush(&encoder, false));
	encoder.last_addr = 0;
	for (int i = 0; i < 50; i++)
		pass(replay);
	wander(20000);
	outcome = compare(true);
	assert_one_gap(outcome, RRCTL_GAP_OVERFLOW, 150);
	assert_int_equal(outcome.choices - outcome.agreed, 150);
	config.errata.skd010 = true;
	assert_one_gap(compare(true), RRCTL_GAP_OVERFLOW, 151);
}

TEST(passes_that_replay_leaves_out_are_skipped)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct outcome outcome;
		uint64_t idle = 0;

		begin(round);
		for (int i = 0; i < 6; i++) {
			if (i && random_below(&seed, 2)) {
				take(0);
				wander(random_below(&seed, 5000));
			}
			idle += spin();
		}
		outcome = compare(true);
		assert_all_agree(outcome);
		assert_int_equal(outcome.idle, idle);
		take(0);
		take(0x6000);
		wander(50);
		spoil(rrctl_buffer_count(&run, uint64_t) - 50);
		assert_int_equal(compare(true).verdict, RRCTL_LANE_DIFFERS);
	}
}

TEST(after_a_gap_only_what_may_have_idled_is_excused)
{
	unsigned int unplaced = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct outcome outcome;
		size_t from;

		begin(round);
		cut.start = wander(5000);
		cut.end = wander(5000);
		cut.how = RRCTL_TRACE_AFTER_GAP;
		wander(round % 2 ? 0 : 10000);
		from = rrctl_buffer_count(&run, uint64_t);
		wander(round % 2 ? 0 : 60000);
		spin();
		take(0);
		wander(5000);
		outcome = compare(true);
		unplaced += outcome.verdict == RRCTL_LANE_UNPLACED;
		if (round % 2) {
			assert_true(!outcome.verdict || outcome.verdict == RRCTL_LANE_UNPLACED);
			continue;
		}
		assert_one_gap(outcome, RRCTL_GAP_LOST, 5000);
		((uint64_t *)run.data)[from] ^= 1;
		assert_int_equal(compare(true).verdict, RRCTL_LANE_ASTRAY);
	}
	assert_true(unplaced);
}

TEST(a_target_may_come_after_later_conditions)
{
	static const uint64_t choices[] = { 1, 0x5000, 0, 1, 0x6000, 1, 0, 0, 1 };
	static const uint64_t deferred[] = { 1, 0, 1, 1, 0, 0, 0x5000, 0x6000, 1 };

	begin(0);
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		replay(choices[i]);
		encode(deferred[i]);
	}
	interrupt(0x3000);
	assert_all_agree(compare(true));
}

TEST(any_bytes_come_to_a_verdict)
{
	unsigned int unspoilt = 0;

	for (int round = 0; round < 10 * ROUNDS; round++) {
		struct outcome outcome;

		begin(round);
		wander(3000);
		spin();
		wander(3000);
		cut = (struct cut){ random_below(&seed, bytes.size), bytes.size * 7 / 8,
				    round % RRCTL_NR_TRACES };
		for (int i = 0; i <= round % 8; i++)
			random_fill(&seed, bytes.data + random_below(&seed, bytes.size - 40), 40);
		outcome = compare(round % 2);
		unspoilt += !outcome.verdict && !outcome.gaps;
	}
	assert_true(unspoilt < ROUNDS);
}

TEST(the_errata_are_those_of_the_recorded_cpu)
{
	struct {
		struct rrctl_cpu_head head;
		struct rrctl_cpuid leaves[2];
	} skylake = { .leaves = { { RRCTL_CPUID_ANY, 0, RRCTL_CPUID_ANY, .eax = 0x16,
				    .ebx = 0x756e6547 },
				  { RRCTL_CPUID_ANY, 1, RRCTL_CPUID_ANY, .eax = 0x406e3 } } };
	struct rrctl_cpu cpu = { { &skylake, sizeof(skylake), 0 } };

	rrctl_pt_configure(&config, &cpu);
	assert_true(config.cpu.family == 6 && config.cpu.model == 78 && config.cpu.stepping == 3);
	assert_true(config.errata.skd010);
	skylake.leaves[0].ebx++;
	rrctl_pt_configure(&config, &cpu);
	assert_false(config.errata.skd010);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_wrong_choice_is_found_where_it_is),
		cmocka_unit_test(a_lead_in_only_sets_the_scene),
		cmocka_unit_test(only_an_unclosed_epoch_may_go_on_in_the_stream),
		cmocka_unit_test(a_stream_that_ends_early_says_so_or_falls_short),
		cmocka_unit_test(after_a_lap_the_stream_is_placed_again_and_still_checked),
		cmocka_unit_test(what_comes_before_a_bad_packet_is_not_believed),
		cmocka_unit_test(after_an_overflow_it_goes_on_at_once_unless_the_cpu_has_errata),
		cmocka_unit_test(passes_that_replay_leaves_out_are_skipped),
		cmocka_unit_test(after_a_gap_only_what_may_have_idled_is_excused),
		cmocka_unit_test(a_target_may_come_after_later_conditions),
		cmocka_unit_test(any_bytes_come_to_a_verdict),
		cmocka_unit_test(the_errata_are_those_of_the_recorded_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, tear_down);
}
