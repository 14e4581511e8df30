// SPDX-License-Identifier: GPL-2.0-or-later
/* Changes memory in every way but a store, and reads it back on the far side of a checkpoint. */
#include "subject.h"

#define TERABYTE (1L << 40)
#define HUGE_PAGES 2048

static char *filled(size_t count)
{
	return memset(map_pages(count), 'x', count * PAGE);
}

static void advise(void)
{
	char *dropped = filled(4), *freed = filled(4), *wiped = filled(1), *unforked = filled(1);

	CHECK(!madvise(wiped, PAGE, MADV_WIPEONFORK) && !madvise(unforked, PAGE, MADV_DONTFORK));
	pass_checkpoint();
	CHECK(!madvise(dropped + PAGE, PAGE, MADV_DONTNEED) &&
	      !madvise(freed, 2 * PAGE, MADV_FREE));
	CHECK(!munmap(dropped + 2 * PAGE, PAGE));
	CHECK(madvise(dropped + 2 * PAGE, 2 * PAGE, MADV_DONTNEED) && errno == ENOMEM);
	freed[PAGE] = 'y';
	pass_checkpoint();
	CHECK(dropped[0] == 'x' && !dropped[PAGE] && !dropped[3 * PAGE]);
	CHECK(freed[PAGE] == 'y' && wiped[0] == 'x' && unforked[0] == 'x');
}

static void remap(void)
{
	char *pages = filled(4), *target = map_pages(16), *top = sbrk(0), *left;

	pages = mremap(pages, 4 * PAGE, 1000 * PAGE, MREMAP_MAYMOVE);
	pages[999 * PAGE] = 'z';
	pages = mremap(pages, 1000 * PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, target + PAGE);
	CHECK(pages == target + PAGE && pages[PAGE] == 'x');
	left = pages;
	pages = mremap(left, 2 * PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
	CHECK(pages != MAP_FAILED && pages[0] == 'x' && !left[0]);
	CHECK(!mprotect(pages, PAGE, PROT_NONE));
	pass_checkpoint();

	CHECK(!brk(top + 8 * PAGE));
	top[7 * PAGE] = 'x';
	CHECK(!brk(top) && !brk(top + 8 * PAGE) && !top[7 * PAGE] && !brk(top));
	CHECK(!mprotect(pages, PAGE, PROT_READ) && pages[0] == 'x');
}

static void map_files(const char *own_path)
{
	int own = open(own_path, O_RDONLY), shared = memfd_create("shared", 0);
	char *private = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, own, 0), *view;
	uint64_t word = random_word(), back = 0;

	CHECK(private != MAP_FAILED && private[1] == 'E');
	memset(private, 0, PAGE);
	pass_checkpoint();
	CHECK(!private[1] && !madvise(private, PAGE, MADV_DONTNEED) && private[1] == 'E');

	CHECK(!ftruncate(shared, TERABYTE / 1024) && pwrite(shared, &word, 8, PAGE) == 8);
	view = mmap(NULL, TERABYTE / 1024, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
	CHECK(view != MAP_FAILED);
	memcpy(view + 100 * PAGE, view + PAGE, 8);
	pass_checkpoint();
	CHECK(pread(shared, &back, 8, 100 * PAGE) == 8 && back == word);
	printf("%lx\n", back);
}

static void use_huge_pages(void)
{
	char *pages = map_pages(HUGE_PAGES);

	madvise(pages, HUGE_PAGES * PAGE, MADV_HUGEPAGE);
	for (int round = 1; round < 4; round++) {
		for (long i = 0; i < HUGE_PAGES; i += round)
			pages[i * PAGE]++;
		pass_checkpoint();
	}
	CHECK(pages[0] == 3 && pages[PAGE] == 1);
}

int main(int argc, char **argv)
{
	/* The kernel is the first to touch this much of the stack. */
	char deep[100 * PAGE];
	char *vast;

	CHECK(argc == 1 && syscall(SYS_getrandom, deep, 8, 0) == 8);
	advise();
	remap();
	map_files(argv[0]);
	use_huge_pages();
	vast = map_pages(TERABYTE / PAGE);
	vast[TERABYTE / 2] = deep[0];
	pass_checkpoint();
	printf("%d\n", vast[TERABYTE / 2] + vast[TERABYTE - 1]);
	return 0;
}
