// SPDX-License-Identifier: GPL-2.0-or-later
/* variants.c - those of malloc's relatives that are the same for each of our allocators. */
#include <errno.h>
#include <linux/rrctl_log.h>
#include <malloc.h>

#include "preload/preload.h"

/* As in glibc 2.36, an alignment is rounded up to a power of two. */
static void *allocate_rounded(size_t alignment, size_t size)
{
	size_t power = 1;

	if (alignment > SIZE_MAX / 2 + 1) {
		errno = EINVAL;
		return NULL;
	}
	while (power < alignment)
		power *= 2;
	return allocate_aligned(size, power);
}

/* By way of the program's realloc, since an allocator that comes before ours may lack this one. */
void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
	static void *(*volatile const reallocate)(void *ptr, size_t size) = realloc;

	return reallocate(ptr, product(nmemb, size));
}

void *memalign(size_t alignment, size_t size)
{
	return allocate_rounded(alignment, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return allocate_rounded(alignment, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	void *block;

	if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
		return EINVAL;
	block = allocate_aligned(size, alignment);
	if (!block)
		return ENOMEM;
	*memptr = block;
	return 0;
}

void *valloc(size_t size)
{
	return allocate_aligned(size, RRCTL_PAGE_SIZE);
}

void *pvalloc(size_t size)
{
	return allocate_aligned(max_u64(ALIGN_UP(size, RRCTL_PAGE_SIZE), size), RRCTL_PAGE_SIZE);
}
