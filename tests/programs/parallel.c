// SPDX-License-Identifier: GPL-2.0-or-later
/* Threads that are busy at the same time, and meet in each of the ways that page locks tell apart. */
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <ucontext.h>

#include "subject.h"

#define THREADS_MAX 64
#define BUFFER_SIZE (16 * PAGE)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t total;

static uint64_t churn(uint64_t value, long rounds)
{
	while (rounds--)
		value = value * 6364136223846793005ULL + (value >> 29) + 1;
	return value;
}

/* The result depends on the order in which threads get here. */
static void add_to_total(uint64_t value)
{
	pthread_mutex_lock(&lock);
	total = 31 * total + value;
	pthread_mutex_unlock(&lock);
}

static void run_threads(void *(*function)(void *), long count)
{
	pthread_t threads[THREADS_MAX];

	for (long i = 0; i < count; i++)
		threads[i] = start_thread(function, (void *)i);
	for (long i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
	printf("%lx\n", total);
}

static int beats, done;

static void *beat(void *unused)
{
	eventfd_t value = 0;

	while (eventfd_read(done, &value))
		CHECK(!eventfd_write(beats, 1 + !churn(value, 20000)));
	return unused;
}

static long count_sleeps(void)
{
	struct rusage usage;

	CHECK(!getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

/* Under one token, the other thread gets on only while this one sleeps. */
static void overlap(void)
{
	bool has_overlapped = false;
	pthread_t other;

	beats = eventfd(0, EFD_NONBLOCK);
	done = eventfd(0, EFD_NONBLOCK);
	other = start_thread(beat, NULL);
	for (int i = 0; i < 100 && !has_overlapped; i++) {
		long sleeps = count_sleeps();
		eventfd_t count = 0;

		eventfd_read(beats, &count);
		CHECK(churn(count, 3000000));
		has_overlapped =
			!eventfd_read(beats, &count) && count > 10 && sleeps == count_sleeps();
	}
	CHECK(!eventfd_write(done, 1) && !pthread_join(other, NULL));
	puts(has_overlapped ? "overlapped" : "took turns");
}

static void *work_alone(void *number)
{
	uint64_t *own = malloc(BUFFER_SIZE);

	for (int round = 0; round < 6; round++) {
		for (size_t i = 0; i < BUFFER_SIZE / sizeof(*own); i += 64)
			own[i] = churn((long)number + i, 3000);
		add_to_total(own[64L * round]);
	}
	free(own);
	return NULL;
}

static void crowd(void)
{
	run_threads(work_alone, THREADS_MAX);
}

static char *buffers;

/* Without any lock, the kernel and each kind of instruction fill and read the same buffers. */
static void *trample(void *number)
{
	typedef uint64_t vector __attribute__((__vector_size__(16), __aligned__(1)));
	int sink = open("/dev/null", O_WRONLY);
	uint64_t value = (long)number + 1;

	for (int round = 0; round < 150; round++) {
		char *buffer = buffers + (value >> 20) % 4 * BUFFER_SIZE;
		char *other = buffers + (value >> 30) % 4 * BUFFER_SIZE;

		if (round % 5 == 0)
			CHECK(getrandom(buffer + 100, 3 * PAGE, 0) > 0);
		else if (round % 5 == 1)
			CHECK(write(sink, buffer, BUFFER_SIZE) == BUFFER_SIZE);
		else if (round % 5 == 2)
			memmove(buffer + 1, other, BUFFER_SIZE - 1);
		for (long at = PAGE; round % 5 == 3 && at < BUFFER_SIZE; at += PAGE)
			*(volatile vector *)(buffer + at - 8) = (vector){ value, at };
		for (long at = PAGE; at < BUFFER_SIZE; at += PAGE)
			value += *(volatile uint64_t *)(other + at - 8);
		value = churn(value, 200000);
	}
	add_to_total(value);
	return NULL;
}

static void exchange(void)
{
	buffers = map_pages(4 * BUFFER_SIZE / PAGE);
	run_threads(trample, 3);
}

static void open_page(int signal, siginfo_t *info, void *context)
{
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	CHECK(signal == SIGSEGV && info->si_code == SEGV_ACCERR && !(registers[REG_ERR] & ~7));
	mprotect((void *)((long)info->si_addr & -PAGE), PAGE, PROT_READ | PROT_WRITE);
}

static void *remap(void *number)
{
	uint64_t value = (long)number;
	char *own = map_pages(1);
	long size = PAGE;

	for (int round = 0; round < 40; round++, size += PAGE) {
		own = mremap(own, size, size + PAGE, MREMAP_MAYMOVE);
		own[size] = value;
		CHECK(!madvise(buffers + PAGE, PAGE, MADV_DONTNEED));
		CHECK(!mprotect(buffers, PAGE, PROT_NONE));
		value = churn(value + own[size - PAGE] + buffers[PAGE]++, 500000);
		value += ((volatile char *)buffers)[0]++;
	}
	CHECK(!munmap(own, size));
	add_to_total(value);
	return NULL;
}

static void mappings(void)
{
	buffers = map_pages(2);
	handle(SIGSEGV, open_page, 0);
	run_threads(remap, 3);
}

static int first_rights;

static void *multiply(void *number)
{
	for (int round = 0; round < 4; round++) {
		pid_t child;

		work_alone(number);
		child = fork();
		if (!child)
			_exit(pkey_get(0) || pkey_get(3) != first_rights || !churn(total, 1));
		await_success(child);
	}
	return NULL;
}

static void forks(void)
{
	first_rights = pkey_get(3);
	run_threads(multiply, 3);
}

/* A key of its own is as closed as it says, although the recorder has been using that one. */
static void *take_key(void *number)
{
	char *page = map_pages(1);
	int key, ends[2];

	for (int round = 0; round < 4; round++)
		work_alone(number);
	key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
	CHECK(key > 0 && !pipe(ends) && !pkey_mprotect(page, PAGE, PROT_READ | PROT_WRITE, key));
	CHECK(write(ends[1], page, 1) == -1 && errno == EFAULT && !pkey_set(key, 0));
	CHECK(write(ends[1], page, 1) == 1);
	return work_alone(number);
}

static void keys(void)
{
	run_threads(take_key, 3);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "overlap", overlap },
		{ "crowd", crowd },
		{ "exchange", exchange },
		{ "mappings", mappings },
		{ "forks", forks },
		{ "keys", keys },
		{},
	};

	return run_mode(argc, argv, modes);
}
