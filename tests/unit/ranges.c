// SPDX-License-Identifier: GPL-2.0-or-later
/* ranges.c - holds the spans to an array that has an entry for each address. */
#include "replay/ranges.h"

#include "support/random.h"
#include "support/unit.h"

#define ADDRESSES 48
#define UNMAPPED 0

/* What the model has for each address of the span. */
static uint8_t kind_of(const struct rrctl_span *span)
{
	return 1 + span->prot + 2 * span->flags;
}

/* Each span must be a longest stretch of one kind, which also shows that neighbours are merged. */
static void assert_same(const struct rrctl_ranges *ranges, const uint8_t *model, uint64_t from,
			uint64_t to)
{
	struct rrctl_span span;
	uint64_t addr = from;

	rrctl_for_each_span(span, ranges, from, to) {
		while (addr < to && model[addr] == UNMAPPED)
			addr++;
		assert_int_equal(span.start, addr);
		while (addr < to && model[addr] == kind_of(&span))
			addr++;
		assert_int_equal(span.end, addr);
		assert_true(span.start < span.end);
	}
	assert_true(is_all_zero(model + addr, to - addr));
}

TEST(spans_match_the_model)
{
	struct rrctl_ranges ranges __cleanup_ranges = {};
	uint8_t model[ADDRESSES] = {};
	struct rrctl_error error;
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		struct rrctl_span span = { .start = random_below(&seed, ADDRESSES) };
		bool clears = !random_below(&seed, 3);
		uint64_t from;

		span.end = min_u64(span.start + 1 + random_below(&seed, 12), ADDRESSES);
		span.prot = random_below(&seed, 2);
		span.flags = random_below(&seed, 2);
		if (clears)
			assert_false(rrctl_ranges_clear(&ranges, span.start, span.end, &error));
		else
			assert_false(rrctl_ranges_set(&ranges, span, &error));
		memset(model + span.start, clears ? UNMAPPED : kind_of(&span),
		       span.end - span.start);

		assert_same(&ranges, model, 0, ADDRESSES);
		from = random_below(&seed, ADDRESSES);
		assert_same(&ranges, model, from, from + random_below(&seed, ADDRESSES - from));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spans_match_the_model),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
