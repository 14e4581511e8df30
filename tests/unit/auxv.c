// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/auxv.h"

#include <sys/auxv.h>

#include "support/random.h"
#include "support/unit.h"

static uint64_t value_of(const struct rrctl_auxv *auxv, uint64_t type)
{
	for (size_t i = 0; i < auxv->count; i++) {
		if (auxv->entries[i].a_type == type)
			return auxv->entries[i].a_un.a_val;
	}
	return 0;
}

static char **first_environment;

TEST(our_own_is_found_on_our_stack)
{
	const uint64_t *words = (const uint64_t *)first_environment;
	struct rrctl_auxv auxv;

	/* The kernel puts the random bytes just above it. */
	assert_true(
		rrctl_auxv_search(&auxv, words, (const uint64_t *)getauxval(AT_RANDOM) - words));
	assert_int_equal(value_of(&auxv, AT_SYSINFO_EHDR), getauxval(AT_SYSINFO_EHDR));
	assert_int_equal(value_of(&auxv, AT_ENTRY), getauxval(AT_ENTRY));
	assert_int_equal(auxv.entries[auxv.count - 1].a_type, AT_NULL);
}

TEST(whatever_is_found_among_small_numbers_is_whole)
{
	static const uint64_t heart[] = { AT_PHDR, 64, AT_PHENT, sizeof(Elf64_Phdr), AT_PHNUM, 9 };
	uint64_t seed = 1, found = 0;

	for (int round = 0; round < 2000; round++) {
		uint64_t *words __cleanup_free = NULL;
		size_t count = ARRAY_SIZE(heart) + random_below(&seed, 400);
		struct rrctl_auxv auxv;

		words = malloc(count * sizeof(*words));
		for (size_t i = 0; i < count; i++)
			words[i] = random_below(&seed, 64);
		memcpy(words + random_below(&seed, count - ARRAY_SIZE(heart) + 1), heart,
		       sizeof(heart));
		if (!rrctl_auxv_search(&auxv, words, count))
			continue;
		found++;
		assert_in_range(auxv.count, 4, RRCTL_AUXV_MAX);
		assert_int_equal(auxv.entries[auxv.count - 1].a_type, AT_NULL);
	}
	assert_in_range(found, 100, 1900);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(our_own_is_found_on_our_stack),
		cmocka_unit_test(whatever_is_found_among_small_numbers_is_whole),
	};

	first_environment = argv + argc + 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
