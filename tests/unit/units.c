// SPDX-License-Identifier: GPL-2.0-or-later
#include "units.h"

#include "support/random.h"
#include "support/unit.h"

#define REFUSED 0xbadbadbad

struct example {
	const char *text;
	uint64_t value;
};

static void check(bool (*parse)(const char *, uint64_t *), const struct example *example)
{
	for (; example->text; example++) {
		uint64_t value;

		if (!parse(example->text, &value))
			value = REFUSED;
		if (value != example->value)
			fail_msg("'%s' gives %#lx, not %#lx", example->text, value, example->value);
	}
}

TEST(sizes_are_taken_as_people_type_them)
{
	static const struct example examples[] = {
		{ "512M", 512 * BIT(20) },
		{ "1.5GiB", 3 * BIT(29) },
		{ "2g", BIT(31) },
		{ " 4 kB ", 4096 },
		{ ".5k", 512 },
		{ "7 bytes", 7 },
		{ "18446744073709551615b", UINT64_MAX },
		{ "1.50000000000000000000k", 1536 },
		{ "512", REFUSED },
		{ "", REFUSED },
		{ "M", REFUSED },
		{ ".M", REFUSED },
		{ "-1M", REFUSED },
		{ "1.2.3M", REFUSED },
		{ "1M1", REFUSED },
		{ "1 k b", REFUSED },
		{ "1s", REFUSED },
		{ "1i", REFUSED },
		{ "16777216T", REFUSED },
		{ "18446744073709551616b", REFUSED },
		{ "1kkkkkkkkkkkkkkkkkkkk", REFUSED },
		{},
	};

	check(parse_size, examples);
}

TEST(durations_are_taken_as_people_type_them)
{
	static const struct example examples[] = {
		{ "500ms", NS_PER_SECOND / 2 },
		{ "2s", 2 * NS_PER_SECOND },
		{ "1min", 60 * NS_PER_SECOND },
		{ "1min 30s", 90 * NS_PER_SECOND },
		{ "1.5h", 5400 * NS_PER_SECOND },
		{ "3\xc2\xb5s", 3000 },
		{ "0.000000001s", 1 },
		{ "5", REFUSED },
		{ "", REFUSED },
		{ "1min30", REFUSED },
		{ "3epochs", REFUSED },
		{ "300000d", REFUSED },
		{ "200000d200000d", REFUSED },
		{},
	};

	check(parse_duration, examples);
}

TEST(percentages_need_no_sign)
{
	check(parse_percent, (struct example[]){ { "5", 50 },
						 { "2.5 %", 25 },
						 { "100percent", 1000 },
						 { "0", REFUSED },
						 { "101%", REFUSED },
						 { "5%%", REFUSED },
						 { "%", REFUSED },
						 {} });
}

TEST(counts_are_whole_numbers)
{
	static const struct example epochs[] = {
		{ "3epochs", 3 },
		{ "1 epoch", 1 },
		{ "3", REFUSED },
		{ "1.5epochs", REFUSED },
		{ "epochs", REFUSED },
		{ "3s", REFUSED },
		{},
	};
	static const struct example counts[] = {
		{ "0", 0 },
		{ "010", 10 },
		{ "", REFUSED },
		{ "-1", REFUSED },
		{ " 1", REFUSED },
		{ "1x", REFUSED },
		{ "18446744073709551616", REFUSED },
		{},
	};

	check(parse_epochs, epochs);
	check(parse_count, counts);
}

TEST(quantities_are_shown_in_a_fitting_unit)
{
	assert_string_equal(format_size(1023).text, "1023 B");
	assert_string_equal(format_size(1536).text, "1.5 KiB");
	assert_string_equal(format_size(BIT(50)).text, "1024.0 TiB");
	assert_string_equal(format_duration(1500000).text, "1.5 ms");
	assert_string_equal(format_duration(90 * NS_PER_SECOND).text, "1 min 30 s");
	assert_string_equal(format_duration(7260 * NS_PER_SECOND).text, "2 h 1 min");
	assert_string_equal(format_count(1, "epoch").text, "1 epoch");
	assert_string_equal(format_count(0, "epoch").text, "0 epochs");
	assert_string_equal(format_utc(86400 * NS_PER_SECOND, false).text, "1970-01-02T00:00:00Z");
	assert_string_equal(format_utc(UINT64_MAX, true).text, "2554-07-21T23:34:33.709551Z");
}

TEST(what_is_shown_can_be_typed_back)
{
	uint64_t seed = 1;

	for (int i = 0; i < 5000; i++) {
		uint64_t shift = 1 + random_below(&seed, 63);
		uint64_t value = random_next(&seed) >> shift, back;
		uint64_t slack = value / 20;

		assert_true(parse_size(format_size(value).text, &back));
		assert_in_range(back, value - slack - !!slack, value + slack);
		slack += 50000;
		assert_true(parse_duration(format_duration(value).text, &back));
		assert_in_range(back, value - min_u64(value, slack), value + slack);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_are_taken_as_people_type_them),
		cmocka_unit_test(durations_are_taken_as_people_type_them),
		cmocka_unit_test(percentages_need_no_sign),
		cmocka_unit_test(counts_are_whole_numbers),
		cmocka_unit_test(quantities_are_shown_in_a_fitting_unit),
		cmocka_unit_test(what_is_shown_can_be_typed_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
