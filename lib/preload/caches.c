// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * caches.c - gives each thread a cache, and keeps the allocator whole across fork.
 * The cache of a thread that ends goes to the next one, with its quarantine as it is.
 */
#include <errno.h>
#include <sys/mman.h>

#include "preload/heap.h"

__thread struct cache *idle_cache;

static __thread struct {
	bool has_cache;
	bool has_ended; /* it borrows one for each call, since nothing would take that back */
	struct cache *across_fork;
} thread __attribute__((__tls_model__("initial-exec")));

static struct cache *orphans;
static pthread_key_t key;
static bool has_key;

static void disown(struct cache *cache)
{
	pthread_mutex_lock(&heap_lock);
	cache->next = orphans;
	orphans = cache;
	pthread_mutex_unlock(&heap_lock);
	in_order();
	thread.has_cache = false;
}

static void end_thread(void *value __attribute__((__unused__)))
{
	struct cache *cache = cache_enter();

	thread.has_ended = true;
	cache_leave(cache);
}

static void before_fork(void)
{
	struct cache *cache = cache_enter();

	if (cache)
		pthread_mutex_lock(&heap_lock);
	thread.across_fork = cache;
}

static void after_fork(void)
{
	struct cache *cache = TAKE(thread.across_fork);

	if (cache)
		pthread_mutex_unlock(&heap_lock);
	cache_leave(cache);
}

/* At the first allocation, so that the handlers of others, which may allocate, run outside ours. */
static void init(void)
{
	regions_init();
	slots_init();
	has_key = !pthread_key_create(&key, end_thread);
	pthread_atfork(before_fork, after_fork, after_fork);
}

static struct cache *cache_create(void)
{
	struct cache *cache = mmap(NULL, sizeof(*cache), PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (cache == MAP_FAILED)
		return NULL;
	for (unsigned int class = 1; class < NR_CLASSES; class ++)
		bin_init(&cache->bins[class], class);
	return cache;
}

static struct cache *adopt(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct cache *cache;
	int saved = errno;

	thread.has_cache = true;
	in_order();
	pthread_once(&once, init);
	pthread_mutex_lock(&heap_lock);
	cache = orphans;
	if (cache)
		orphans = cache->next;
	pthread_mutex_unlock(&heap_lock);
	cache = cache ?: cache_create();
	if (cache && has_key && !thread.has_ended)
		pthread_setspecific(key, cache);
	thread.has_cache = cache;
	errno = saved;
	return cache;
}

/* Returns NULL if this thread is in the allocator already, or there is no memory. */
struct cache *cache_enter(void)
{
	struct cache *cache = TAKE(idle_cache);

	in_order();
	return cache || thread.has_cache ? cache : adopt();
}

void cache_leave(struct cache *cache)
{
	in_order();
	if (cache && thread.has_ended)
		disown(cache);
	else if (cache)
		idle_cache = cache;
}
