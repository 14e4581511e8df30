// SPDX-License-Identifier: GPL-2.0-or-later
/* rewrite MEGABYTES ROUNDS [still]: changes every page, or only one, once per epoch. */
#include "subject.h"

int main(int argc, char **argv)
{
	uint64_t state = random_word() | 1, *words;
	size_t count;

	CHECK(argc >= 3);
	count = (strtoul(argv[1], NULL, 10) << 20) / sizeof(*words);
	words = (uint64_t *)map_pages(count * sizeof(*words) / PAGE);
	for (size_t i = 0; i < count; i++) {
		state ^= state << 13;
		state ^= state >> 7;
		state ^= state << 17;
		words[i] = state;
	}
	for (long round = 1; round <= strtol(argv[2], NULL, 10); round++) {
		for (size_t i = 0; i < (argc > 3 ? 1 : count); i += PAGE / sizeof(*words))
			words[i] += round;
		printf("round %ld: %lx\n", round, words[0]);
		fflush(stdout);
		pass_checkpoint();
	}
	return 0;
}
