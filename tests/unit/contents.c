// SPDX-License-Identifier: GPL-2.0-or-later
/* contents.c - holds a mapping's contents to a model that has an entry for each page. */
#include "replay/contents.h"

#include "support/random.h"
#include "support/sample.h"
#include "support/unit.h"

#define PAGE RRCTL_PAGE_SIZE
#define PAGES 24
/* The mapping covers only these pages of the file, and of the addresses that have runs. */
#define FIRST 3
#define LAST (PAGES - 3)
#define ABSENT (-1)
#define ZERO (-2)

/* Gives each page a stored one, zeroes or nothing; @model keeps its entry for nothing. */
static void add_layer(uint64_t *seed, const uint64_t *refs, uint64_t base,
		      struct rrctl_buffer *runs, int *model, int first_number)
{
	struct rrctl_error error;

	for (int page = 0; page < PAGES; page++) {
		uint64_t kind = random_below(seed, 4);

		if (kind >= 2)
			continue;
		model[page] = kind ? first_number + page : ZERO;
		assert_false(rrctl_runs_add(runs, base + page * PAGE, kind ? refs[model[page]] : 0,
					    &error));
	}
}

static void assert_same(const struct rrctl_contents *contents, const int *model, int from, int to)
{
	static char pages[PAGES][PAGE];
	uint64_t addr = SAMPLE_ADDRESS + from * PAGE, next = rrctl_contents_next(contents, addr);
	struct rrctl_error error;

	assert_in_range(next, addr, contents->mapping->end);
	assert_false(rrctl_contents_read(contents, addr, pages[from], (to - from) * PAGE, &error));
	for (int page = from; page < to; page++) {
		char expected[PAGE] = {};

		if (model[page] >= 0) {
			sample_page(expected, model[page]);
			assert_true(next <= SAMPLE_ADDRESS + page * PAGE);
		}
		assert_memory_equal(pages[page], expected, PAGE);
	}
	if (model[from] == ABSENT)
		assert_true(next > addr);
}

TEST(own_pages_lie_over_the_files_over_zeroes)
{
	struct rrctl_mapping mapping = { SAMPLE_ADDRESS + FIRST * PAGE,
					 SAMPLE_ADDRESS + LAST * PAGE, .offset = FIRST * PAGE };
	struct rrctl_recording *recording __cleanup_recording = NULL;
	struct sample sample __cleanup_sample;
	uint64_t seed = 1, refs[2 * PAGES];

	sample_init(&sample);
	for (size_t i = 0; i < ARRAY_SIZE(refs); i++)
		refs[i] = sample_store_page(&sample, i);
	sample_seal(&sample);
	recording = sample_open(&sample);

	for (int round = 0; round < 100; round++) {
		struct rrctl_buffer file __cleanup_buffer = {}, own __cleanup_buffer = {};
		struct rrctl_contents contents = { .recording = recording, .mapping = &mapping };
		int model[PAGES];

		memset(model, ABSENT, sizeof(model));
		add_layer(&seed, refs, 0, &file, model, 0);
		add_layer(&seed, refs, SAMPLE_ADDRESS, &own, model, PAGES);
		contents.file = rrctl_runs_of(&file);
		contents.own = rrctl_runs_of(&own);
		for (int from = FIRST; from < LAST; from++)
			assert_same(&contents, model, from,
				    from + 1 + random_below(&seed, LAST - from));
	}
}

TEST(a_missing_file_is_an_error)
{
	struct rrctl_recording *recording __cleanup_recording = NULL;
	struct rrctl_mapping mapping = { 0, PAGE, .file = 1 };
	struct sample sample __cleanup_sample;
	struct rrctl_contents contents;
	struct rrctl_files none = {};

	sample_init_whole(&sample);
	recording = sample_open(&sample);
	assert_int_equal(rrctl_contents_init(&contents, recording, &none, &mapping,
					     (struct rrctl_runs){}, &sample.error),
			 -1);
	assert_contains(sample.error.message, "file is missing");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(own_pages_lie_over_the_files_over_zeroes),
		cmocka_unit_test(a_missing_file_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
