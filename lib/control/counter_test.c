// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * counter_test.c - decides whether a counter can be trusted. Virtual machines often offer one that
 * stays at zero, and some CPUs count interrupts as branches.
 */
#include "control/counter_test.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "control/control.h"

#define ROUNDS 25000
#define BRANCHES_PER_ROUND 4
#define VISITS 16
#define LOCKS 1000
#define EXPECTED (ROUNDS * BRANCHES_PER_ROUND + VISITS)
#define SCRATCH_BYTES ((size_t)(VISITS + 1) * RRCTL_PAGE_SIZE)

struct trial {
	const struct rrctl_pmu *pmu;
	rrctl_counter_reader reader;
	void *context;
	char *scratch;
	struct rrctl_error *error;
};

/* Every kind of branch, of which only LOOP, JRCXZ and JNZ count. */
static void branch(uint64_t rounds)
{
	asm volatile("	lea -128(%%rsp), %%rsp\n"
		     "	jmp 1f\n"
		     "0:	ret\n"
		     "1:	mov $2, %%ecx\n"
		     "2:	loop 2b\n"
		     "	jrcxz 3f\n"
		     "	nop\n"
		     "3:	call 0b\n"
		     "	lea 4f(%%rip), %%rax\n"
		     "	jmp *%%rax\n"
		     "4:	dec %0\n"
		     "	jnz 1b\n"
		     "	lea 128(%%rsp), %%rsp"
		     : "+r"(rounds)
		     :
		     : "rax", "rcx", "cc");
}

/* A repeated store, a page fault and a system call, none of which count; and one JNZ. */
static void visit_kernel(char *pages, uint64_t visits)
{
	asm volatile("1:	mov %[size], %%ecx\n"
		     "	rep stosb\n"
		     "	mov %[call], %%eax\n"
		     "	syscall\n"
		     "	dec %[visits]\n"
		     "	jnz 1b"
		     : "+D"(pages), [visits] "+r"(visits)
		     : [size] "i"(RRCTL_PAGE_SIZE), [call] "i"(SYS_getppid)
		     : "rax", "rcx", "r11", "cc", "memory");
}

/* It has branches of its own, but always the same. */
static __attribute__((__noinline__)) int64_t measure(const struct trial *trial,
						     const volatile uint64_t *extra)
{
	int64_t before = trial->reader(trial->context, RRCTL_COUNT_BRANCHES), after;

	branch(1 + extra[0]);
	visit_kernel(trial->scratch, 1 + extra[1]);
	after = trial->reader(trial->context, RRCTL_COUNT_BRANCHES);
	return before < 0 || after < 0 ? -1 : after - before;
}

static int fail_to_read(const struct trial *trial)
{
	return rrctl_fail_as(trial->error, RRCTL_UNSUPPORTED,
			     "the branch counter of '%s' cannot be read: %m", trial->pmu->row->pmu);
}

static int test_branches(const struct trial *trial)
{
	static const volatile uint64_t nothing[2], work[2] = { ROUNDS, VISITS };
	int64_t idle = measure(trial, nothing), busy;

	/* The first reading opens the counter. */
	idle = idle < 0 ? -1 : measure(trial, nothing);
	busy = idle < 0 ? -1 : measure(trial, work);
	if (busy < 0)
		return fail_to_read(trial);
	if (!busy)
		return rrctl_fail_as(trial->error, RRCTL_UNSUPPORTED,
				     "the branch counter of '%s' is stuck at zero",
				     trial->pmu->row->pmu);
	if (busy - idle == EXPECTED)
		return 0;
	return rrctl_fail_as(trial->error, RRCTL_UNSUPPORTED,
			     "the branch counter of '%s' %s: it counted %" PRId64 " of %d branches",
			     trial->pmu->row->pmu,
			     busy - idle > EXPECTED ? "overcounts" : "undercounts", busy - idle,
			     EXPECTED);
}

/* Zen runs past a locked instruction on speculation, and does not take back what it counted there. */
static int test_locks_here(const struct trial *trial)
{
	int64_t before = trial->reader(trial->context, RRCTL_COUNT_SPECULATED_LOCKS), after;

	for (int i = 0; i < LOCKS; i++)
		__atomic_fetch_add(trial->scratch, 1, __ATOMIC_SEQ_CST);
	after = trial->reader(trial->context, RRCTL_COUNT_SPECULATED_LOCKS);
	if (before < 0 || after < 0)
		return fail_to_read(trial);
	if (after == before)
		return 0;
	rrctl_error_set(trial->error, RRCTL_UNSUPPORTED,
			"the branch counter overcounts while SpecLockMap is on");
	rrctl_error_hint(trial->error, "set bit 54 of MSR 0xc0011020 on every CPU");
	return -1;
}

/* Each core has its own setting. */
static int test_locks(const struct trial *trial)
{
	for (int cpu = 0; trial->pmu->row->speculated_locks && cpu < CPU_SETSIZE; cpu++) {
		cpu_set_t one = {};

		CPU_SET(cpu, &one);
		if (CPU_ISSET(cpu, &trial->pmu->cpus) && !sched_setaffinity(0, sizeof(one), &one) &&
		    test_locks_here(trial))
			return -1;
	}
	return 0;
}

/* Moves the calling thread among @pmu's CPUs for a moment. */
int rrctl_counter_test(const struct rrctl_pmu *pmu, rrctl_counter_reader reader, void *context,
		       struct rrctl_error *error)
{
	struct trial trial = { pmu, reader, context, NULL, error };
	sigset_t all, blocked;
	cpu_set_t allowed;
	int failed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return rrctl_fail(error, "cannot tell which CPUs may be used: %m");
	trial.scratch = mmap(NULL, SCRATCH_BYTES, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (trial.scratch == MAP_FAILED)
		return rrctl_fail_memory(error);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &blocked);
	if (sched_setaffinity(0, sizeof(pmu->cpus), &pmu->cpus))
		failed = rrctl_fail_as(error, RRCTL_UNSUPPORTED,
				       "the counter of '%s' cannot be tested from this cpuset",
				       pmu->row->pmu);
	else
		failed = test_branches(&trial) ?: test_locks(&trial);
	sched_setaffinity(0, sizeof(allowed), &allowed);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	munmap(trial.scratch, SCRATCH_BYTES);
	return failed;
}

static int64_t read_from_module(void *device, enum rrctl_count what)
{
	return syscall(SYS_ioctl, *(int *)device, RRCTL_IOC_COUNT, (long)what);
}

/* The counter that recorded threads would get, on each kind of core. */
int rrctl_counter_test_module(struct rrctl_error *error)
{
	int device __cleanup_close = -1;
	struct rrctl_pmu pmus[RRCTL_COUNTER_PMUS_MAX];
	int count = rrctl_pmus_find(pmus, error);

	if (count > 0)
		device = rrctl_device_open(error);
	for (int i = 0; i < count && device >= 0; i++) {
		if (rrctl_counter_test(&pmus[i], read_from_module, &device, error))
			return -1;
	}
	return device < 0 ? -1 : 0;
}
