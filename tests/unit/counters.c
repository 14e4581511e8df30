// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of counters, and the verdicts of their self-test. tests/pmu has counters that count. */
#include <errno.h>
#include <stdio.h>

#include "control/counter_test.h"
#include "support/random.h"
#include "support/unit.h"

static uint64_t event_of(enum rrctl_vendor vendor, unsigned int family, unsigned int model,
			 const char *pmu)
{
	const struct rrctl_counter_row *row = NULL;

	while ((row = rrctl_counter_row_next(row, vendor, family, model))) {
		if (!strcmp(row->pmu, pmu))
			return row->branches;
	}
	return 0;
}

TEST(each_model_has_its_event)
{
	assert_int_equal(event_of(RRCTL_VENDOR_INTEL, 6, 0x55, "cpu"), 0x5101c4);
	assert_int_equal(event_of(RRCTL_VENDOR_INTEL, 6, 0x8f, "cpu"), 0x5111c4);
	assert_int_equal(event_of(RRCTL_VENDOR_INTEL, 6, 0x8f, "cpu_atom"), 0);
	assert_int_equal(event_of(RRCTL_VENDOR_INTEL, 6, 0xbd, "cpu_core"), 0x100005111c4);
	assert_int_equal(event_of(RRCTL_VENDOR_INTEL, 6, 0xbd, "cpu_atom"), 0x517ec4);
	assert_int_equal(event_of(RRCTL_VENDOR_AMD, 0x19, 0, "cpu"), 0x5100d1);
	assert_int_equal(event_of(RRCTL_VENDOR_AMD, 6, 0x55, "cpu"), 0);
	assert_int_equal(event_of(RRCTL_VENDOR_INTEL, 6, 0, "cpu"), 0);
}

TEST(no_model_has_two_events_for_one_pmu)
{
	for (unsigned int model = 0; model <= UINT8_MAX; model++) {
		const struct rrctl_counter_row *row = NULL;

		while ((row = rrctl_counter_row_next(row, RRCTL_VENDOR_INTEL, 6, model)))
			assert_int_equal(event_of(RRCTL_VENDOR_INTEL, 6, model, row->pmu),
					 row->branches);
	}
}

TEST(a_list_of_cpus_reads_back)
{
	uint64_t seed = 1;

	for (int round = 0; round < 200; round++) {
		cpu_set_t written, parsed;
		char list[1024] = "";
		size_t used = 0;

		CPU_ZERO(&written);
		for (unsigned int first = random_below(&seed, 9); first < CPU_SETSIZE + 50;) {
			unsigned int last = first + random_below(&seed, 3) * 20;

			used += sprintf(list + used, last > first ? "%u-%u," : "%u,", first, last);
			for (; first <= last; first++)
				CPU_SET(first, &written);
			first += 20 + random_below(&seed, 200);
		}
		list[used - 1] = '\n';
		rrctl_cpu_list_parse(&parsed, list);
		assert_true(CPU_EQUAL(&written, &parsed));
	}
}

static int64_t next_reading(void *context, enum rrctl_count what __attribute__((__unused__)))
{
	const int64_t **readings = context;

	errno = EBUSY;
	return *(*readings)++;
}

/* The test reads before and after two idle runs and a busy one. */
static const char *verdict_on(const int64_t *readings, struct rrctl_error *error)
{
	struct rrctl_pmu pmu = { .row = rrctl_counter_row_next(NULL, RRCTL_VENDOR_INTEL, 6, 0x55) };

	assert_false(sched_getaffinity(0, sizeof(pmu.cpus), &pmu.cpus));
	return rrctl_counter_test(&pmu, next_reading, &readings, error) ? error->message : "passes";
}

TEST(only_an_exact_count_passes)
{
	struct rrctl_error error;

	assert_contains(verdict_on((int64_t[]){ 0, 9, 10, 17, 20, 100043 }, &error), "passes");
	assert_contains(verdict_on((int64_t[]){ 0, 9, 10, 17, 20, 100044 }, &error), "overcounts");
	assert_contains(verdict_on((int64_t[]){ 0, 9, 10, 17, 20, 100042 }, &error), "undercounts");
	assert_contains(verdict_on((int64_t[]){ 0, 0, 0, 0, 0, 0 }, &error), "stuck at zero");
	assert_contains(verdict_on((int64_t[]){ 0, 9, 10, 17, 20, -1 }, &error), "cannot be read");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_model_has_its_event),
		cmocka_unit_test(no_model_has_two_events_for_one_pmu),
		cmocka_unit_test(a_list_of_cpus_reads_back),
		cmocka_unit_test(only_an_exact_count_passes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
