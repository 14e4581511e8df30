// SPDX-License-Identifier: GPL-2.0-or-later
#include "random.h"

#include <xxhash.h>

uint64_t random_next(uint64_t *seed)
{
	*seed = XXH64(seed, sizeof(*seed), 0);
	return *seed;
}

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	return random_next(seed) % limit;
}

void random_fill(uint64_t *seed, void *data, size_t size)
{
	for (size_t done = 0; done < size; done += sizeof(*seed)) {
		uint64_t word = random_next(seed);

		memcpy(data + done, &word, min_u64(sizeof(word), size - done));
	}
}
