// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One planted bug for each name. tests/harness/diagnose expects the lines that AddressSanitizer
 * names, and where that names none, those that end with a comment of the role and the bug's name.
 */
#include <malloc.h>

#include "bugs.h"
#include "subject.h"

#define PROTECTED __attribute__((__optimize__("stack-protector-all")))
#define UNPROTECTED __attribute__((__no_stack_protector__))
#define BUG(name)           \
	{                   \
#name, name \
	}

/* NOLINTBEGIN(clang-analyzer-*,bugprone-*) */
struct node {
	struct node *next;
	long value;
	void (*visit)(struct node *node);
	char name[16];
};

static char sentence[65] = "a sentence that is longer than any of the buffers it is put in..";
static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;

APART void overflow_write(void)
{
	char *text = malloc(hide_size(10));

	for (size_t i = 0, size = hide_size(10); i <= size; i++)
		text[i] = 'a' + i;
	free(hide(text));
}

APART void overflow_read(void)
{
	int *numbers = calloc(hide_size(6), sizeof(int));

	use(numbers[hide_size(6)]);
	free(numbers);
}

APART void overflow_far(void)
{
	int *numbers = hide(malloc(1000 * sizeof(int)));

	numbers[hide_size(1005)] = 1;
	hide(numbers);
}

static inline __attribute__((__always_inline__)) void set_last(long *array, size_t count)
{
	array[count] = 7;
}

APART void overflow_inlined(void)
{
	long *array = hide(malloc(4 * sizeof(long)));

	set_last(array, hide_size(4));
	hide(array);
}

APART void overflow_memcpy(void)
{
	char *copy = malloc(hide_size(20));

	memcpy(copy, sentence, hide_size(22));
	free(hide(copy));
}

APART void overread_memcpy(void)
{
	char copy[64], *request = calloc(1, hide_size(16));

	memcpy(copy, request, hide_size(sizeof(copy)));
	hide(copy);
}

APART void overflow_strcpy(void)
{
	char *text = hide(sentence);
	char *copy = malloc(strlen(text));

	strcpy(copy, hide(text));
	free(hide(copy));
}

APART void overflow_memset(void)
{
	char *page = aligned_alloc(64, hide_size(128));

	memset(page, 1, hide_size(130));
	hide(page);
}

APART void overflow_sprintf(void)
{
	char *text = malloc(hide_size(8));

	sprintf(text, "number %zu", hide_size(12345));
	free(hide(text));
}

APART void overread_strlen(void)
{
	char *text = malloc(hide_size(5));

	memcpy(text, sentence, hide_size(5));
	use(strlen(hide(text)));
}

APART void overflow_syscall(void)
{
	char *buffer = malloc(hide_size(17));
	int fd = open("/dev/zero", O_RDONLY);

	use(read(fd, buffer, hide_size(20)));
}

APART void overflow_aligned(void)
{
	void *block;

	CHECK(!posix_memalign(&block, 256, hide_size(100)));
	((char *)block)[hide_size(100)] = 1;
	hide(block);
}

APART void underflow_write(void)
{
	char *text = hide(malloc(32));

	text[hide_size(0) - 1] = 0;
	hide(text);
}

APART void underflow_read(void)
{
	int *numbers = hide(calloc(8, sizeof(int)));

	use(numbers[hide_size(0) - 1]);
}

APART void stale_read(void)
{
	struct node *node = hide(calloc(1, sizeof(*node)));
	struct node *kept = hide(node);

	free(node);
	use(kept->value);
}

APART void stale_write(void)
{
	struct node *node = hide(malloc(sizeof(*node)));
	struct node *kept = hide(node);

	free(node);
	kept->name[3] = 1;
	hide(kept);
}

APART void stale_realloc(void)
{
	char *text = hide(malloc(24)), *kept = hide(text);

	hide(malloc(24));
	hide(realloc(text, 4000));
	use(kept[20]);
}

APART void stale_string(void)
{
	char *text = strdup(hide(sentence)), *kept = hide(text);

	free(text);
	use(strlen(kept + 16));
}

APART void stale_large(void)
{
	char *block = hide(malloc(1 << 20)), *kept = hide(block);

	free(block);
	use(kept[5000]);
}

APART void *release(void *block)
{
	free(block);
	return hide(NULL);
}

APART void stale_thread(void)
{
	struct node *node = hide(calloc(1, sizeof(*node)));

	pthread_join(start_thread(release, node), NULL);
	use(node->name[8]);
}

APART void double_free(void)
{
	char *block = hide(malloc(40)), *kept = hide(block);

	free(block);
	free(kept);
	use(0);
}

APART void free_inside(void)
{
	char *block = hide(calloc(1, 64));

	free(hide(block + 16));
	use(0);
}

APART void free_global(void)
{
	free(hide(&left));
	use(0);
}

UNPROTECTED APART void smash_return(void)
{
	char name[16];

	strcpy(name, hide(sentence));
	hide(name);
}

PROTECTED APART void smash_canary(void)
{
	volatile char name[24];

	for (size_t i = 0, size = hide_size(28); i < size; i++)
		name[i] = 'x';
	use(name[0]);
}

APART struct node *look_up(struct node *node, long value)
{
	if (node->value == value)
		return node;
	use(value);
	return NULL; /* origin: null_result */
}

APART void null_result(void)
{
	struct node *node = look_up(hide(calloc(1, sizeof(*node))), 1);

	use(0);
	use(node->value);
}

APART void *unlink_next(void *node)
{
	((struct node *)node)->next = NULL; /* origin: null_field */
	return node;
}

APART void null_field(void)
{
	struct node *node = hide(malloc(sizeof(*node))), *copy = hide(malloc(sizeof(*copy)));

	node->next = node;
	pthread_join(start_thread(unlink_next, node), NULL);
	pass_checkpoint();
	memcpy(copy, node, hide_size(sizeof(*node)));
	use(copy->next->value);
}

APART void null_call(void)
{
	struct node *node = hide(malloc(sizeof(*node)));

	node->visit = NULL; /* origin: null_call */
	node = hide(node);
	node->visit(node); /* crash: null_call */
	use(0);
}

APART void wild_field(void)
{
	struct {
		char name[8];
		long *count;
	} *entry = hide(calloc(1, 128));

	entry->count = hide(&entry->count);
	memset(hide(entry->name), 'A', hide_size(16)); /* origin: wild_field */
	use(*entry->count);
}

APART void divide(void)
{
	struct node *node = hide(malloc(sizeof(*node)));

	node->value = 0; /* origin: divide */
	node = hide(node);
	use((long)hide_size(100) / node->value);
}

APART void short_file(void)
{
	int fd = memfd_create("empty", 0);
	char *text = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0); /* origin: short_file */

	use(*text);
}

APART void recurse(void)
{
	char frame[2000];

	if (hide(frame))
		recurse();
	use(0);
}

APART void *lock_backwards(void *unused)
{
	pthread_mutex_lock(&right); /* lock: deadlock */
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(&left); /* wait: deadlock */
	return hide(unused);
}

APART void deadlock(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_mutex_lock(&left); /* lock: deadlock */
	start_thread(lock_backwards, NULL);
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(&right); /* wait: deadlock */
	use(0);
}

APART void *lock_left(void *unused)
{
	pthread_mutex_lock(&left); /* wait: join_cycle */
	return hide(unused);
}

APART void join_cycle(void)
{
	pthread_mutex_lock(&left);			   /* lock: join_cycle */
	pthread_join(start_thread(lock_left, NULL), NULL); /* wait: join_cycle */
	use(0);
}

APART void abandoned(void)
{
	pthread_join(start_thread(lock_left, NULL), NULL);
	pthread_mutex_lock(&left); /* wait: abandoned */
	use(0);
}

APART void relock(void)
{
	pthread_mutex_lock(&right); /* lock: relock */
	pthread_mutex_lock(&right); /* wait: relock */
	use(0);
}

APART void *read_shared(void *lock)
{
	pthread_rwlock_rdlock(lock); /* wait: rwlock_cycle */
	return hide(NULL);
}

APART void rwlock_cycle(void)
{
	static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

	pthread_rwlock_wrlock(&lock);			      /* lock: rwlock_cycle */
	pthread_join(start_thread(read_shared, &lock), NULL); /* wait: rwlock_cycle */
	use(0);
}

APART void spin(void)
{
	struct node *node = hide(calloc(1, sizeof(*node)));

	node->next = node;
	while ((node = *(struct node *volatile *)&node->next)) /* loop: spin */
		;
}

APART size_t advance(size_t position)
{
	for (size_t i = hide_size(2); i; i--)
		use(position++);
	return position;
}

APART void spin_past(void)
{
	size_t position = 0;

	while ((position = advance(position)) != 1001) /* loop: spin_past */
		;
}

APART void await_input(void)
{
	char byte;

	CHECK(write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) >= 0);
}

/* These wait for a line of input, so that a recording can begin after the allocation. */
APART void old_overflow(void)
{
	char *text = hide(malloc(24));

	await_input();
	text[hide_size(24)] = 0x21;
	await_input();
}

APART void old_stale(void)
{
	char *text = hide(calloc(1, 200)), *kept = hide(text);

	await_input();
	free(text);
	use(kept[100]);
	await_input();
}

/* These outlast a short ring. */
APART void aged_overflow(void)
{
	char *text = hide(malloc(10));

	for (int i = 0; i < 10; i++)
		pass_checkpoint();
	text[hide_size(10)] = 1;
	free(hide(text));
}

APART void aged_stale(void)
{
	char *text = hide(malloc(100)), *kept = hide(text);

	for (int i = 0; i < 10; i++)
		pass_checkpoint();
	free(text);
	kept[50] = 1;
	hide(kept);
}

static char *guarded, *volatile from_handler;

APART void unguard(int signal __attribute__((__unused__)))
{
	from_handler = malloc(10);
	mprotect(guarded, PAGE, PROT_READ);
}

/* All of this is allowed. */
APART void sound(void)
{
	for (size_t size = 1; size < 200; size += 7) {
		char *text = calloc(1, size), *copy = malloc(size);

		memset(text, 'a', size - 1);
		use(strlen(strcpy(hide(copy), hide(text))) + strcmp(hide(text), copy));
		use(!strchr(text, 'b') + !memchr(text, 'b', size) + strspn(text, hide("ab")));
		use(!realloc(hide(text), hide_size(-1)) + text[size - 1]);
		memset(hide(copy), 0, malloc_usable_size(copy));
		pthread_join(start_thread(release, copy), NULL);
		free(text);
	}
	malloc_trim(0);

	guarded = map_pages(1);
	CHECK(!mprotect(guarded, PAGE, PROT_NONE) && signal(SIGSEGV, unguard) != SIG_ERR);
	use(strlen(guarded));
	free(hide(from_handler));
}
/* NOLINTEND(clang-analyzer-*,bugprone-*) */

int main(int argc, char **argv)
{
	static const struct mode bugs[] = {
		BUG(overflow_write),
		BUG(overflow_read),
		BUG(overflow_far),
		BUG(overflow_inlined),
		BUG(overflow_memcpy),
		BUG(overread_memcpy),
		BUG(overflow_strcpy),
		BUG(overflow_memset),
		BUG(overflow_sprintf),
		BUG(overread_strlen),
		BUG(overflow_syscall),
		BUG(overflow_aligned),
		BUG(underflow_write),
		BUG(underflow_read),
		BUG(stale_read),
		BUG(stale_write),
		BUG(stale_realloc),
		BUG(stale_string),
		BUG(stale_large),
		BUG(stale_thread),
		BUG(double_free),
		BUG(free_inside),
		BUG(free_global),
		BUG(smash_return),
		BUG(smash_canary),
		BUG(null_result),
		BUG(null_field),
		BUG(null_call),
		BUG(wild_field),
		BUG(divide),
		BUG(short_file),
		BUG(recurse),
		BUG(deadlock),
		BUG(join_cycle),
		BUG(abandoned),
		BUG(relock),
		BUG(spin),
		BUG(old_overflow),
		BUG(old_stale),
		BUG(sound),
		BUG(aged_overflow),
		BUG(aged_stale),
		BUG(spin_past),
		BUG(rwlock_cycle),
		{},
	};

	return run_mode(argc, argv, bugs);
}
