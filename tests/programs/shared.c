// SPDX-License-Identifier: GPL-2.0-or-later
/* Memory that another process, or a write to its file, can change. */
#include <stdatomic.h>
#include <sys/ptrace.h>
#include <sys/shm.h>
#include <sys/uio.h>

#include "subject.h"

#define TERABYTE (1L << 40)
#define LARGE (8L << 20)
#define TURNS 12

struct arena {
	volatile uint64_t counter;
	volatile pid_t last;
	atomic_int turns;
	uint64_t increments[2];
};

static void race_in(struct arena *arena)
{
	pid_t child = fork(), self = getpid();
	uint64_t increments = 0;

	for (; arena->turns < TURNS; increments++) {
		uint64_t seen = arena->counter;

		if (arena->last != self) {
			arena->last = self;
			arena->turns++;
		}
		arena->counter = seen + 1;
	}
	arena->increments[!child] = increments;
	if (!child) {
		printf("the child saw %lu\n", arena->counter);
		_exit(0);
	}
	await_success(child);
	CHECK(increments && arena->increments[1]);
	printf("%lu of %lu increments\n", arena->counter, increments + arena->increments[1]);
}

static void *map_shared(int fd, size_t size, int protection)
{
	void *view = mmap(NULL, size, protection, MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	CHECK(view != MAP_FAILED);
	return view;
}

static int create(off_t size)
{
	int fd = open("shared", O_RDWR | O_CREAT, 0600);

	CHECK(!ftruncate(fd, size));
	return fd;
}

static void race_anonymously(void)
{
	race_in(map_shared(-1, PAGE, PROT_READ | PROT_WRITE));
}

static void race_in_segment(void)
{
	int segment = shmget(IPC_PRIVATE, PAGE, 0600);
	void *arena = shmat(segment, NULL, 0);

	CHECK(arena != MAP_FAILED && !shmctl(segment, IPC_RMID, NULL));
	race_in(arena);
}

static void write_word(int fd)
{
	uint64_t word = random_word() | 1;

	CHECK(pwrite(fd, &word, sizeof(word), 0) == sizeof(word));
}

static void map_and_write(void)
{
	int fd = create(PAGE);
	volatile uint64_t *view = map_shared(fd, PAGE, PROT_READ | PROT_WRITE);
	volatile uint64_t *private = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
	uint64_t word;
	pid_t child;

	CHECK(!*view && !*private);
	write_word(fd);
	CHECK(*view && *private == *view);
	printf("its own write: %lx\n", *view);
	CHECK(!munmap((void *)private, PAGE));
	*view = 2;
	CHECK(pread(fd, &word, sizeof(word), 0) == sizeof(word) && word == 2);
	child = fork();
	if (!child) {
		CHECK(!munmap((void *)view, PAGE));
		pass_checkpoint();
		write_word(fd);
		_exit(0);
	}
	while (*view == 2)
		;
	await_success(child);
	printf("its child's write: %lx\n", *view);
}

/* A ring buffer whose end runs on into its start, and more views of parts of it. */
static void map_twice(void)
{
	int fd = create(2 * PAGE), flags = MAP_SHARED | MAP_FIXED;
	volatile char *ring = map_pages(4), *half, *copy;
	char mark = random_word() | 1;

	CHECK(mmap((void *)ring, 2 * PAGE, PROT_READ | PROT_WRITE, flags, fd, 0) == ring);
	ring[PAGE] = mark;
	CHECK(mmap((void *)ring + 2 * PAGE, 2 * PAGE, PROT_READ | PROT_WRITE, flags, fd, 0) ==
	      ring + 2 * PAGE);
	half = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, PAGE);
	CHECK(ring[3 * PAGE] == mark && *half == mark);
	pass_checkpoint();
	ring[3 * PAGE + 1] = mark;
	half = mremap((void *)half, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, map_pages(1));
	copy = mremap((void *)ring + PAGE, 0, PAGE, MREMAP_MAYMOVE);
	copy[2] = mark;
	CHECK(ring[PAGE + 1] == mark && half[1] == mark && half[2] == mark);
	CHECK(getrandom((void *)ring, 2 * PAGE, 0) == 2 * PAGE);
	printf("%x %x\n", ring[2 * PAGE], *half);
	CHECK(!madvise((void *)copy, PAGE, MADV_REMOVE) && !half[1] && !ring[PAGE + 2]);
}

/* The child runs @change, and the parent prints what that did to the word. */
static void show_change(volatile uint64_t *word, void (*change)(volatile uint64_t *))
{
	pid_t child = fork();

	if (!child) {
		change(word);
		_exit(0);
	}
	await_success(child);
	CHECK(*word);
	printf("%lx\n", *word);
}

static void store_and_protect(volatile uint64_t *word)
{
	*word = random_word() | 1;
	CHECK(!mprotect((void *)word, PAGE, PROT_NONE));
}

static void store_past_page_tables(volatile uint64_t *word)
{
	uint64_t value = random_word() | 1;
	struct iovec here = { &value, sizeof(value) }, there = { (void *)word, sizeof(value) };

	CHECK(process_vm_writev(getpid(), &here, 1, &there, 1, 0) == sizeof(value));
}

static void store_in_file(volatile uint64_t *word)
{
	CHECK(!munmap((void *)word, LARGE));
	word = map_shared(create(LARGE), PAGE, PROT_READ | PROT_WRITE);
	*word = random_word() | 1;
}

static void change_quietly(void)
{
	show_change(map_shared(-1, PAGE, PROT_READ | PROT_WRITE), store_and_protect);
	show_change(map_shared(-1, PAGE, PROT_READ | PROT_WRITE), store_past_page_tables);
	create(LARGE);
	show_change(map_shared(open("shared", O_RDONLY), LARGE, PROT_READ), store_in_file);
}

static void trace_sharer(void)
{
	volatile int *stops = map_shared(-1, PAGE, PROT_READ | PROT_WRITE);
	pid_t child = fork();
	int status;

	if (!child) {
		CHECK(!ptrace(PTRACE_TRACEME, 0, NULL, NULL) && !raise(SIGSTOP));
		while (*stops < TURNS)
			getppid();
		CHECK(!execlp("true", "true", NULL));
	}
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		++*stops;
		CHECK(!ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_TRACEEXEC));
		CHECK(!ptrace(PTRACE_SYSCALL, child, NULL, NULL));
	}
	CHECK(!status);
	printf("%d stops\n", *stops);
}

/* If the recorder visited every page, these would take hours. */
static void empty_vast(void)
{
	int fd = memfd_create("vast", 0);
	char *view;
	pid_t child;

	CHECK(!ftruncate(fd, TERABYTE));
	view = map_shared(fd, TERABYTE, PROT_READ | PROT_WRITE);
	child = fork();
	if (!child) {
		*view = 1;
		CHECK(!madvise(view, TERABYTE, MADV_DONTNEED) && !munmap(view, TERABYTE));
		CHECK(!ftruncate(fd, PAGE));
		_exit(0);
	}
	await_success(child);
	printf("%d\n", *view);
}

static void race_for_ever(void)
{
	volatile uint64_t *counter = map_shared(-1, PAGE, PROT_READ | PROT_WRITE);
	pid_t child = fork();

	if (child)
		printf("%d\n", child);
	for (;;)
		++*counter;
}

static void do_nothing(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
}

/* Each child maps its first shared memory, with a good chance of a signal at that moment. */
static void map_under_signals(void)
{
	handle(SIGALRM, do_nothing, SA_RESTART);
	for (int i = 0; i < 3; i++) {
		pid_t child = fork();

		if (!child) {
			set_alarm(500, 0);
			CHECK(mmap(NULL, LARGE, PROT_READ,
				   MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
			set_alarm(0, 0);
			_exit(0);
		}
		await_success(child);
	}
}

static void await_stranger(void)
{
	volatile char *view = map_shared(create(PAGE), PAGE, PROT_READ);

	puts("mapped");
	while (!*view)
		usleep(1000);
	printf("a stranger wrote %c\n", *view);
}

static void map_vast(void)
{
	volatile char *view = map_shared(create(TERABYTE), TERABYTE, PROT_READ | PROT_WRITE);

	CHECK(!view[TERABYTE / 2]);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = { { "anonymous", race_anonymously },
					     { "sysv", race_in_segment },
					     { "written", map_and_write },
					     { "twice", map_twice },
					     { "quietly", change_quietly },
					     { "traced", trace_sharer },
					     { "emptied", empty_vast },
					     { "endless", race_for_ever },
					     { "signalled", map_under_signals },
					     { "stranger", await_stranger },
					     { "vast", map_vast },
					     {} };

	return run_mode(argc, argv, modes);
}
