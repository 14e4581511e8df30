// SPDX-License-Identifier: GPL-2.0-or-later
/* auxv.c - finds the auxiliary vector where exec left it: high up on the first thread's stack. */
#include "analysis/auxv.h"

#include "epoch/format.h"

/* Above it are only the arguments and the environment, which Linux holds to 6 MiB. */
#define DEPTH_MAX (7 << 20)
#define TYPE_MAX 63

static bool is_type(uint64_t word)
{
	return word != AT_NULL && word <= TYPE_MAX;
}

/* Linux has always put these three in a row. */
static bool describes_program(const uint64_t *words)
{
	return words[0] == AT_PHDR && words[2] == AT_PHENT && words[3] == sizeof(Elf64_Phdr) &&
	       words[4] == AT_PHNUM;
}

/* Takes the last in @words. Before it stand the environment's pointers, and their NULL. */
bool rrctl_auxv_search(struct rrctl_auxv *auxv, const uint64_t *words, size_t count)
{
	for (size_t after = count; after >= 6; after--) {
		size_t first = after - 6, end = first;

		if (!describes_program(words + first))
			continue;
		while (first >= 2 && is_type(words[first - 2]))
			first -= 2;
		while (end + 2 <= count && is_type(words[end]))
			end += 2;
		if (end + 2 > count || words[end] != AT_NULL || end - first >= 2 * RRCTL_AUXV_MAX)
			continue;
		auxv->count = (end - first) / 2 + 1;
		memcpy(auxv->entries, words + first, auxv->count * sizeof(*auxv->entries));
		return true;
	}
	return false;
}

int rrctl_auxv_find(struct rrctl_auxv *auxv, struct rrctl_space *space)
{
	uint64_t *words __cleanup_free = malloc(DEPTH_MAX);
	struct rrctl_span span, stack = {};
	size_t size;

	auxv->count = 0;
	if (!words)
		return rrctl_fail_memory(space->error);
	rrctl_for_each_span(span, &space->mapped, 0, RRCTL_ADDRESS_END) {
		if (span.flags & RRCTL_MAP_GROWSDOWN)
			stack = span;
	}
	size = min_u64(stack.end - stack.start, DEPTH_MAX);
	size = rrctl_space_read(space, stack.end - size, words, size);
	rrctl_auxv_search(auxv, words, size / sizeof(*words));
	return 0;
}
