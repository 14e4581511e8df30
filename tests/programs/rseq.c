// SPDX-License-Identifier: GPL-2.0-or-later
/* A counter that only restartable sequences protect, from a signal handler and from threads. */
#include <stdatomic.h>
#include <sys/rseq.h>

#include "subject.h"

#define THREADS 3
#define ABORTS 6

static volatile uint64_t counter;
static atomic_ulong commits, aborts;

/* Nearly all of its time passes between the load and the store that commits. */
static void try_increment(void)
{
	struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);

	asm goto(".pushsection .data\n"
		 ".balign 32\n"
		 "0: .long 0, 0\n"
		 ".quad 1f, 3f - 1f, 4f\n"
		 ".popsection\n"
		 "lea 0b(%%rip), %%rax\n"
		 "mov %%rax, (%[section])\n"
		 "1: mov (%[counter]), %%rax\n"
		 "mov $5000, %%ecx\n"
		 "2: dec %%ecx\n"
		 "jnz 2b\n"
		 "inc %%rax\n"
		 "mov %%rax, (%[counter])\n"
		 "3: jmp 5f\n"
		 ".byte 0x0f, 0xb9, 0x3d\n"
		 ".long %c[signature]\n"
		 "4: jmp %l[aborted]\n"
		 "5:"
		 :
		 : [section] "r"(&area->rseq_cs), [counter] "r"(&counter), [signature] "i"(RSEQ_SIG)
		 : "rax", "rcx", "cc", "memory"
		 : aborted);
	commits++;
	return;
aborted:
	aborts++;
}

static void on_alarm(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	try_increment();
	set_alarm(3000, 0);
}

static void *increment(void *unused)
{
	while (aborts < ABORTS)
		try_increment();
	return unused;
}

static void report(const char *cause)
{
	CHECK(counter == commits);
	printf("%s: %lu commits, %lu aborts\n", cause, commits, aborts);
	aborts = 0;
}

static void *watch_cpu(void *home)
{
	uint64_t looks = 0;

	while (sched_getcpu() == *(int *)home)
		looks++;
	printf("moved after %lu looks\n", looks);
	return NULL;
}

/* sched_getcpu() only reads the rseq area, which the kernel rewrites in mid-loop. */
static void migrate(int home)
{
	pthread_t watcher = start_thread(watch_cpu, &home);
	cpu_set_t elsewhere;

	memset(&elsewhere, 0xff, sizeof(elsewhere));
	CPU_CLR(home, &elsewhere);
	pass_checkpoint();
	CHECK(!pthread_setaffinity_np(watcher, sizeof(elsewhere), &elsewhere));
	CHECK(!pthread_join(watcher, NULL));
}

int main(void)
{
	pthread_t threads[THREADS];
	int home = sched_getcpu();

	CHECK(__rseq_size);
	move_to_cpu(0, home);
	handle(SIGALRM, on_alarm, 0);
	set_alarm(3000, 0);
	increment(NULL);
	signal(SIGALRM, SIG_IGN);
	report("signals");

	for (int i = 0; i < THREADS; i++)
		threads[i] = start_thread(increment, NULL);
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_join(threads[i], NULL));
	report("threads");
	migrate(home);
	return 0;
}
