// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * heap.c - gives each thread a heap of its own, so that most allocations need no order.
 *
 * Its blocks are the C library's, which it takes and gives back in batches, inside the gate. That
 * library's own headers change as their neighbours do, so each block has one of ours as well.
 */
#include <errno.h>
#include <malloc.h>

#include "preload/sync/gate.h"

#define GRAIN 16
#define STEPS_LOG 2 /* from one power of two to the next */
#define FINE_MAX (GRAIN << STEPS_LOG)
#define CACHED_MAX (32 << 10)
#define NR_CLASSES 41
#define BATCH_BYTES (64 << 10)
#define BATCH_MAX 64

struct head {
	size_t capacity;
	union {
		size_t offset;	   /* from the start of the C library's block to the program's */
		struct head *next; /* in a bin */
	};
};

struct bin {
	struct head *first;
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

static struct head *head_of(void *pointer)
{
	return (struct head *)pointer - 1;
}

static size_t with_room(size_t capacity, size_t offset)
{
	return __builtin_add_overflow(capacity, offset, &capacity) ? SIZE_MAX : capacity;
}

static void *mark(void *block, size_t offset, size_t capacity)
{
	if (!block)
		return NULL;
	*head_of(block + offset) = (struct head){ capacity, { offset } };
	return block + offset;
}

static void push(struct bin *bin, struct head *head)
{
	head->next = bin->first;
	bin->first = head;
	bin->count++;
}

static struct head *pop(struct bin *bin)
{
	struct head *head = bin->first;

	if (head) {
		bin->first = head->next;
		bin->count--;
	}
	return head;
}

static void refill(struct bin *bin, size_t capacity)
{
	struct head *head;

	gate_enter();
	while (bin->count < batch_of(capacity) && (head = __libc_malloc(sizeof(*head) + capacity)))
		push(bin, head);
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
	size_t capacity = capacity_for(size), whole = with_room(capacity, sizeof(struct head));
	struct bin *bin;
	void *block;

	if (!is_cached(capacity)) {
		gate_enter();
		block = zeroed ? __libc_calloc(1, whole) : __libc_malloc(whole);
		gate_leave();
		return mark(block, sizeof(struct head), capacity);
	}
	bin = bin_of(capacity);
	if (!bin->first)
		refill(bin, capacity);
	block = mark(pop(bin), sizeof(struct head), capacity);
	return block && zeroed ? memset(block, 0, capacity) : block;
}

static void release(void *pointer)
{
	struct head *head = head_of(pointer);
	struct bin *bin;

	if (!is_cached(head->capacity) || head->offset != sizeof(*head)) {
		gate_enter();
		__libc_free(pointer - head->offset);
		gate_leave();
		return;
	}
	bin = bin_of(head->capacity);
	push(bin, head);
	if (bin->count > 2 * batch_of(head->capacity))
		drain(bin, batch_of(head->capacity));
}

static void *resize(void *pointer, size_t size)
{
	const struct head *head = head_of(pointer);
	void *block;

	if (size > CACHED_MAX && head->capacity > CACHED_MAX && head->offset == sizeof(*head)) {
		gate_enter();
		block = __libc_realloc(head_of(pointer), with_room(size, sizeof(*head)));
		gate_leave();
		return mark(block, sizeof(*head), size);
	}
	if (size <= head->capacity && size >= head->capacity / 2)
		return pointer;
	block = allocate(size, false);
	if (block) {
		memcpy(block, pointer, min_u64(size, head->capacity));
		release(pointer);
	}
	return block;
}

void *allocate_aligned(size_t size, size_t alignment)
{
	size_t capacity = capacity_for(size);
	void *block = NULL;

	if (DEFER_TO_RIVAL(errno = rival->posix_memalign(&block, max_u64(alignment, GRAIN), size) ?:
					   errno))
		return block;
	if (alignment <= GRAIN)
		return allocate(size, false);
	gate_enter();
	block = __libc_memalign(alignment, with_room(capacity, alignment));
	gate_leave();
	return mark(block, alignment, capacity);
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

	if (DEFER_TO_RIVAL(block = rival->realloc(ptr, size)))
		return block;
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

	return !ptr || DEFER_TO_RIVAL(size = rival->malloc_usable_size(ptr)) ?
		       size :
		       head_of(ptr)->capacity;
}
