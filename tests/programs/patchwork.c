// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * patchwork small|huge ROUNDS: changes a few scattered pages of a large heap between checkpoints, in
 * ways that leave the rest of their page tables alone, and prints what the heap then holds.
 */
#include "subject.h"

#define TABLE_PAGES 512L
#define HEAP_PAGES (12 * TABLE_PAGES)
#define STRETCH_PAGES 70
#define STRETCH (STRETCH_PAGES * PAGE)

static char *heap;

static char *somewhere(void)
{
	return heap + random_word() % (HEAP_PAGES - STRETCH_PAGES) * PAGE;
}

static void store(void)
{
	++*somewhere();
}

static void drop(void)
{
	CHECK(!madvise(somewhere(), random_word() % STRETCH, MADV_DONTNEED));
}

/* A fork write-protects the new page, which then looks as if it had not been written. */
static void store_and_fork(void)
{
	pid_t child;

	store();
	child = fork();
	if (!child)
		_exit(0);
	await_success(child);
}

static void store_and_protect(void)
{
	char *start = somewhere();

	++*start;
	CHECK(!mprotect(start, STRETCH, PROT_NONE));
	pass_checkpoint();
	CHECK(!mprotect(start, STRETCH, PROT_READ | PROT_WRITE));
}

static void replace(void)
{
	char *fresh = memset(map_pages(STRETCH_PAGES), 'r', STRETCH);

	CHECK(mremap(fresh, STRETCH, STRETCH, MREMAP_MAYMOVE | MREMAP_FIXED, somewhere()) !=
	      MAP_FAILED);
}

/* The second checkpoint comes before the first has all of its pages. */
static void store_between_unknown_calls(void)
{
	for (int i = 0; i < 3; i++) {
		CHECK(syscall(-10) < 0);
		store();
	}
}

static unsigned long sum(void)
{
	unsigned long total = 0;

	for (long i = 0; i < HEAP_PAGES; i++)
		total = total * 31 + heap[i * PAGE];
	return total;
}

int main(int argc, char **argv)
{
	static void (*const changes[])(void) = {
		store,		drop,
		store_and_fork, store_and_protect,
		replace,	store_between_unknown_calls,
	};

	CHECK(argc == 3);
	setvbuf(stdout, NULL, _IOLBF, 0);
	heap = map_pages(HEAP_PAGES);
	madvise(heap, HEAP_PAGES * PAGE, strcmp(argv[1], "huge") ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
	for (long i = 0; i < HEAP_PAGES; i++)
		heap[i * PAGE] = (char)(i % 100 + 1);

	for (long round = 0; round < strtol(argv[2], NULL, 10); round++) {
		pass_checkpoint();
		changes[round % (sizeof(changes) / sizeof(*changes))]();
		printf("round %ld: %lx\n", round, sum());
	}
	return 0;
}
