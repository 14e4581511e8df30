// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/buffer.h"

#include "support/random.h"
#include "support/unit.h"

static struct rrctl_error error;

TEST(edits_match_a_plain_array)
{
	struct rrctl_buffer buffer __cleanup_buffer = {};
	uint8_t model[2048], data[200];
	uint64_t seed = 1;
	size_t size = 0;

	for (int i = 0; i < 3000; i++) {
		size_t at = random_below(&seed, size + 1),
		       length = random_below(&seed, sizeof(data));

		if (i % 3 == 2 || size + length > sizeof(model)) {
			length = min_u64(length, size - at);
			rrctl_buffer_remove(&buffer, at, length);
			size -= length;
			memmove(model + at, model + at + length, size - at);
		} else {
			random_fill(&seed, data, length);
			assert_int_equal(rrctl_buffer_insert(&buffer, at, data, length, &error), 0);
			memmove(model + at + length, model + at, size - at);
			memcpy(model + at, data, length);
			size += length;
		}
		assert_int_equal(buffer.size, size);
		assert_memory_equal(buffer.data, model, size);
	}
}

TEST(an_empty_buffer_can_be_used)
{
	struct rrctl_buffer buffer = {};

	rrctl_buffer_remove(&buffer, 0, 0);
	assert_int_equal(rrctl_buffer_search(&buffer, sizeof(uint64_t), 1), 0);
	assert_int_equal(rrctl_buffer_append(&buffer, NULL, 0, &error), 0);
	assert_non_null(buffer.data);
	rrctl_buffer_deinit(&buffer);
	assert_true(is_all_zero(&buffer, sizeof(buffer)));
}

TEST(search_counts_the_elements_below_a_key)
{
	static const uint64_t pairs[][2] = { { 1, 9 }, { 3, 0 }, { 3, 9 }, { 4, 0 }, { 8, 0 } };
	struct rrctl_buffer buffer __cleanup_buffer = {};

	for (size_t count = 1; count <= ARRAY_SIZE(pairs); count++) {
		assert_false(
			rrctl_buffer_append(&buffer, pairs[count - 1], sizeof(*pairs), &error));
		for (uint64_t key = 0; key < 10; key++) {
			size_t below = 0;

			while (below < count && pairs[below][0] < key)
				below++;
			assert_int_equal(rrctl_buffer_search(&buffer, sizeof(*pairs), key), below);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(edits_match_a_plain_array),
		cmocka_unit_test(an_empty_buffer_can_be_used),
		cmocka_unit_test(search_counts_the_elements_below_a_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
