// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * heap.c - gives each thread a heap of its own, so that most allocations need no order.
 *
 * Its blocks are the C library's, which it takes and gives back in batches, inside the gate. So
 * code that is bound straight to that library can free them, and we can free its blocks.
 */
#include <errno.h>
#include <malloc.h>
#include <stdio.h>

#include "preload/sync/gate.h"

#define GRAIN 16
#define STEPS_LOG 2 /* from one power of two to the next */
#define FINE_MAX (GRAIN << STEPS_LOG)
#define CACHED_MAX (32 << 10)
#define NR_CLASSES 41
#define BATCH_BYTES (64 << 10)
#define BATCH_MAX 64

/* The word before a block of glibc's has its chunk's size, and these flags. */
#define AFTER_USED BIT(0)
#define MAPPED BIT(1)
#define CHUNK_FLAGS 7UL

#define FREED_SEAL(block) (0x66726565642e7272UL ^ (uintptr_t)(block))

/* A block in a bin. */
struct spare {
	struct spare *next;
	uintptr_t seal;
};

struct bin {
	struct spare *first;
	size_t count;
};

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void *__libc_realloc(void *pointer, size_t size);
void __libc_free(void *pointer);

static __per_thread struct bin bins[NR_CLASSES];

/* Has the program's own allocator do it, if there is one. */
#define DEFER_TO_RIVAL(statement)                         \
	({                                                \
		const struct rival *rival = rival_find(); \
                                                          \
		if (unlikely(rival)) {                    \
			gate_enter();                     \
			statement;                        \
			gate_leave();                     \
		}                                         \
		rival;                                    \
	})

static size_t step_of(size_t size)
{
	return size <= FINE_MAX ? GRAIN : BIT(63 - __builtin_clzl(size - 1) - STEPS_LOG);
}

static size_t capacity_for(size_t size)
{
	return size > CACHED_MAX ? size : ALIGN_UP(size + !size, step_of(size));
}

static struct bin *bin_of(size_t capacity)
{
	size_t step = step_of(capacity);
	unsigned int shift = __builtin_ctzl(step);

	return &bins[((shift - __builtin_ctzl(GRAIN)) << STEPS_LOG) + (capacity >> shift)];
}

static size_t batch_of(size_t capacity)
{
	return capacity <= BATCH_BYTES / BATCH_MAX ? BATCH_MAX : BATCH_BYTES / capacity;
}

/* A thread that has the token anyway may be about to end, and would leave its bins behind. */
static bool is_cached(size_t capacity)
{
	return capacity <= CACHED_MAX && gate.seal && !gate.depth;
}

/* Other threads change one flag as they free the neighbour, so it must reach no register. */
static size_t chunk_word(const void *block)
{
	size_t word = ~AFTER_USED;

	__asm__("andq %1, %0" : "+r"(word) : "m"(((const size_t *)block)[-1]));
	return word;
}

static size_t usable_size(const void *block)
{
	size_t word = chunk_word(block);

	return (word & ~CHUNK_FLAGS) - (word & MAPPED ? 2 : 1) * sizeof(word);
}

/* That of the bin which it belongs in. Returns 0 if it is for the C library to judge. */
static size_t capacity_of(const void *block)
{
	size_t size =
		(uintptr_t)block % GRAIN || (chunk_word(block) & MAPPED) ? 0 : usable_size(block);

	return size < GRAIN || size > CACHED_MAX + GRAIN ? 0 : size & ~(step_of(size) - 1);
}

static void push(struct bin *bin, struct spare *block)
{
	*block = (struct spare){ bin->first, FREED_SEAL(block) };
	bin->first = block;
	bin->count++;
}

static void *pop(struct bin *bin)
{
	struct spare *block = bin->first;

	if (block) {
		bin->first = block->next;
		bin->count--;
		block->seal = 0;
	}
	return block;
}

static void refill(struct bin *bin, size_t capacity)
{
	void *block;

	gate_enter();
	while (bin->count < batch_of(capacity) && (block = __libc_malloc(capacity)))
		push(bin, block);
	gate_leave();
}

static void drain(struct bin *bin, size_t kept)
{
	gate_enter();
	while (bin->count > kept)
		__libc_free(pop(bin));
	gate_leave();
}

void heap_flush(void)
{
	for (size_t i = 0; i < NR_CLASSES; i++)
		drain(&bins[i], 0);
}

static void *allocate(size_t size, bool zeroed)
{
	size_t capacity = capacity_for(size);
	struct bin *bin;
	void *block;

	if (!is_cached(capacity)) {
		gate_enter();
		block = zeroed ? __libc_calloc(1, capacity) : __libc_malloc(capacity);
		gate_leave();
		return block;
	}
	bin = bin_of(capacity);
	if (!bin->first)
		refill(bin, capacity);
	block = pop(bin);
	return block && zeroed ? memset(block, 0, usable_size(block)) : block;
}

static void release(struct spare *block)
{
	size_t capacity = capacity_of(block);
	struct bin *bin;

	if (capacity && block->seal == FREED_SEAL(block)) {
		fputs("free(): double free detected\n", stderr);
		abort();
	}
	if (!capacity || !is_cached(capacity)) {
		gate_enter();
		__libc_free(block);
		gate_leave();
		return;
	}
	bin = bin_of(capacity);
	push(bin, block);
	if (bin->count > 2 * batch_of(capacity))
		drain(bin, batch_of(capacity));
}

static void *resize(void *pointer, size_t size)
{
	size_t usable;
	void *block;

	if (!capacity_of(pointer)) {
		gate_enter();
		block = __libc_realloc(pointer, size);
		gate_leave();
		return block;
	}
	usable = usable_size(pointer);
	if (size <= usable && size >= usable / 2)
		return pointer;
	block = allocate(size, false);
	if (block) {
		memcpy(block, pointer, min_u64(size, usable));
		release(pointer);
	}
	return block;
}

void *allocate_aligned(size_t size, size_t alignment)
{
	void *block = NULL;

	if (rival_find()) {
		DEFER_TO_RIVAL(
			errno = rival->posix_memalign(&block, max_u64(alignment, GRAIN), size) ?:
					errno);
		return block;
	}
	if (alignment <= GRAIN)
		return allocate(size, false);
	gate_enter();
	block = __libc_memalign(alignment, size);
	gate_leave();
	return block;
}

void *malloc(size_t size)
{
	void *block = NULL;

	return DEFER_TO_RIVAL(block = rival->malloc(size)) ? block : allocate(size, false);
}

void *calloc(size_t nmemb, size_t size)
{
	void *block = NULL;

	return DEFER_TO_RIVAL(block = rival->calloc(nmemb, size)) ?
		       block :
		       allocate(product(nmemb, size), true);
}

void free(void *ptr)
{
	if (ptr && !DEFER_TO_RIVAL(rival->free(ptr)))
		release(ptr);
}

void *realloc(void *ptr, size_t size)
{
	void *block = NULL;

	if (rival_find()) {
		DEFER_TO_RIVAL(block = rival->realloc(ptr, size));
		return block;
	}
	if (!ptr)
		return allocate(size, false);
	if (size)
		return resize(ptr, size);
	release(ptr);
	return NULL;
}

size_t malloc_usable_size(void *ptr)
{
	size_t size = 0;

	return !ptr || DEFER_TO_RIVAL(size = rival->malloc_usable_size(ptr)) ? size :
									       usable_size(ptr);
}
