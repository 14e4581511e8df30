// SPDX-License-Identifier: GPL-2.0-or-later
/* For debugging. Tests find lines by the comments on them. */
#include <dlfcn.h>
#include <linux/rrctl.h>

#include "subject.h"

#define __noinline __attribute__((__noipa__))

static int limit = 7;
int *setting = &limit;
long rounds, alarms;
char message[8];
__thread long own = 1;

/* gdb would run this, if it trusted the file. */
asm(".pushsection .debug_gdb_scripts, \"MS\", @progbits, 1\n"
    ".asciz \"\\4script\\nprint('a recorded' + ' script ran')\"\n.popsection");

static void mark(const char *label)
{
	syscall(SYS_getpid, RRCTL_SELF_MAGIC, (long)RRCTL_SELF_MARK, label, strlen(label));
}

long __noinline twice(long number)
{
	rounds = -1;
	return 2 * number;
}

static void __noinline work(long count)
{
	for (long i = 0; i < count; i++) {
		rounds++; /* counts */
		asm volatile("" : : : "memory");
	}
}

static void *spoil(void *unused)
{
	own = 2;
	work(1000);
	setting = NULL; /* spoils */
	pass_checkpoint();
	return unused;
}

static int __noinline use_setting(void)
{
	return *setting; /* crashes */
}

/* The cause of the crash is in another thread, which is gone by then, and epochs earlier. */
static void distant(void)
{
	int ends[2];

	CHECK(use_setting() == 7 && !pipe(ends) && write(ends[1], "hello", 6) == 6);
	mark("ready");
	CHECK(read(ends[0], message, 6) == 6); /* receives */
	pthread_join(start_thread(spoil, NULL), NULL);
	for (int i = 0; i < 3; i++) {
		work(100000);
		pass_checkpoint();
	}
	printf("%s \033[31m%ld\n", message, twice(21)); /* prints */
	exit(use_setting());
}

static void count_alarm(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	alarms++;
}

static void *bustle(void *area)
{
	for (int i = 0; i < 60; i++) {
		size_t size = 1 << 20;
		void *to = area;

		work(100000);
		asm volatile("pushf; popf; rep stosb" : "+D"(to), "+c"(size) : "a"(i) : "memory");
		own += __builtin_ia32_rdtsc() % 2;
		CHECK(getrandom(message, sizeof(message), 0) > 0);
	}
	return NULL;
}

/* Calls, traps, signals and preemptions, close together. */
static void lively(void)
{
	pthread_t other = start_thread(bustle, map_pages(256));

	handle(SIGALRM, count_alarm, SA_RESTART);
	handle(SIGTRAP, count_alarm, 0);
	asm volatile("int3");
	set_alarm(5000, 15000);
	bustle(map_pages(256));
	pthread_join(other, NULL);
	set_alarm(0, 0);
}

/* Each gets the addresses of the one before. */
static void plugins(void)
{
	static const char *const paths[] = { "./a.so", "./b.so", "./c.so" };

	for (int i = 0; i < 3; i++) {
		void *plugin = dlopen(paths[i], RTLD_NOW);

		CHECK(plugin);
		mark(paths[i] + 2);
		CHECK(!dlclose(plugin));
	}
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = { { "distant", distant },
					     { "lively", lively },
					     { "plugins", plugins },
					     {} };

	return run_mode(argc, argv, modes);
}
