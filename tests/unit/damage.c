// SPDX-License-Identifier: GPL-2.0-or-later
/* damage.c - accidents to a file, which its checksums and its seal have to show. */
#include "support/sample.h"
#include "support/unit.h"

TEST(every_truncation_is_incomplete_and_keeps_its_whole_epochs)
{
	struct sample sample __cleanup_sample;

	sample_init_whole(&sample);
	for (uint64_t size = sample.size - 1; size; size--) {
		struct rrctl_recording *recording __cleanup_recording = NULL;
		size_t whole = 0;

		assert_false(ftruncate(sample.fd, size));
		assert_contains(sample_complaint(&sample), "is incomplete");
		while (whole < SAMPLE_EPOCHS && sample.epoch_ends[whole] <= size)
			whole++;
		recording = rrctl_recording_open(sample.path, &sample.error);
		assert_int_equal(recording ? rrctl_recording_epoch_count(recording) : 0, whole);
	}
	assert_false(ftruncate(sample.fd, 0));
	assert_contains(sample_complaint(&sample), "is empty");
}

TEST(every_flipped_bit_is_damage)
{
	struct sample sample __cleanup_sample;

	sample_init_whole(&sample);
	for (uint64_t bit = 0; bit < 8 * sample.size; bit++) {
		const char *complaint;

		sample_flip(&sample, bit / 8, bit % 8);
		complaint = sample_complaint(&sample);
		if (!strstr(complaint, "is damaged"))
			fail_msg("bit %lu of byte %lu: %s", bit % 8, bit / 8, complaint);
		sample_flip(&sample, bit / 8, bit % 8);
	}
	assert_string_equal(sample_complaint(&sample), "intact");
}

TEST(bytes_after_the_seal_are_damage)
{
	struct sample sample __cleanup_sample;

	sample_init_whole(&sample);
	for (uint64_t extra = 1; extra < 200; extra++) {
		assert_false(ftruncate(sample.fd, sample.size + extra));
		assert_contains(sample_complaint(&sample), "is damaged");
	}
}

TEST(the_seal_shows_a_change_that_the_checksums_do_not)
{
	struct sample sample __cleanup_sample;

	sample_init_whole(&sample);
	sample_change_entry(&sample, 0, offsetof(struct rrctl_epoch_entry, info.start_utc_ns), 1);
	assert_contains(sample_complaint(&sample), "do not match its seal");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_truncation_is_incomplete_and_keeps_its_whole_epochs),
		cmocka_unit_test(every_flipped_bit_is_damage),
		cmocka_unit_test(bytes_after_the_seal_are_damage),
		cmocka_unit_test(the_seal_shows_a_change_that_the_checksums_do_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
