/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the libraries share that are loaded into a recorded program. */
#ifndef RRCTL_PRELOAD_PRELOAD_H
#define RRCTL_PRELOAD_PRELOAD_H

#include <dlfcn.h>

#include "util/base.h"

#pragma GCC visibility push(hidden)

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
/* x86 keeps stores in order, so only the compiler has to be told. */
#define in_order() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* The allocator that the program has brought along, which then gets every call. */
struct rival {
	void *(*malloc)(size_t size);
	void *(*calloc)(size_t count, size_t size);
	void *(*realloc)(void *pointer, size_t size);
	int (*posix_memalign)(void **result, size_t alignment, size_t size);
	size_t (*malloc_usable_size)(void *pointer);
	void (*free)(void *pointer);
};

const struct rival *rival_find(void);
Dl_info home_of(void *handle, const char *name);

/* Each allocator has this. @alignment is a power of two. */
void *allocate_aligned(size_t size, size_t alignment);

/* Too much for anybody, if it overflows. */
static inline size_t product(size_t count, size_t size)
{
	return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}

#pragma GCC visibility pop

#endif /* RRCTL_PRELOAD_PRELOAD_H */
