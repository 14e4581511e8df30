// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * hang.c - explains why a process had not ended when its recording did.
 *
 * An idle server looks much like a hung one. So unless the recording timed out, only threads that
 * wait for each other count, and a loop that has long been changing nothing but its own stack.
 */
#include <inttypes.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "diagnose/pass.h"
#include "epoch/names.h"

#define TURNS_PER_STRETCH 4096
#define SPIN_NS NS_PER_SECOND
#define BRIEF_SPIN_NS (NS_PER_SECOND / 20)
#define NS_PER_INSTRUCTION_MAX 500
#define THREADS_SHOWN 64
#define THREADS_MAX 4096

/* In glibc's structures. */
#define CONTENDED 2
#define MUTEX_OWNER 8
#define STDIO_OWNER 8
#define RWLOCK_PHASE 8
#define RWLOCK_WRITERS 12
#define RWLOCK_OWNER 24
#define THREAD_TID 0x2d0

struct waiter {
	const struct rrctl_thread *thread;
	const struct rrctl_runner *runner;
	uint32_t own_tid;  /* as it knows itself, in its own namespace */
	const char *what;  /* the kind of lock that it waits for without a timeout, or NULL */
	uint64_t lock;	   /* 0 for a join */
	uint64_t owner_at; /* where that says who has it */
	uint32_t owner_tid;
	struct waiter *owner; /* or NULL if it is gone */
	size_t walk;	      /* the first that came here */
	bool is_shown;
};

struct standstill {
	struct rrctl_pass *pass;
	const struct rrctl_scene *scene;
	struct waiter *waiters;
	size_t count;
};

bool rrctl_process_may_hang(const struct rrctl_process *process)
{
	const struct rrctl_outcome *outcome = &process->outcome;

	return !process->crashed && (outcome->timed_out || outcome->stop != RRCTL_STOP_EXIT ||
				     WIFSIGNALED(outcome->detail));
}

int rrctl_pass_turn(struct rrctl_pass *pass, const struct rrctl_probe *probe, uint64_t sp)
{
	struct rrctl_runner *runner = pass->running;
	struct rrctl_loop *loop = &runner->next_loop;

	if (!(++runner->turns % TURNS_PER_STRETCH)) {
		runner->loop = *loop;
		*loop = (struct rrctl_loop){};
	}
	if (sp < loop->sp ||
	    (sp == loop->sp && probe->addr - probe->target <= loop->end - loop->start))
		return 0;
	*loop = (struct rrctl_loop){ .start = probe->target, .end = probe->addr, .sp = sp };
	rrctl_calls_unwind(&runner->calls, sp);
	return rrctl_calls_keep(&runner->calls, probe->addr, &pass->depot, &loop->stack,
				pass->error);
}

static uint64_t word_at(const struct standstill *still, uint64_t addr, size_t size)
{
	uint64_t word = 0;

	rrctl_space_read(still->scene->space, addr, &word, size);
	return word;
}

static struct waiter *find(const struct standstill *still, uint64_t id)
{
	for (size_t i = 0; id && i < still->count; i++) {
		struct waiter *waiter = &still->waiters[i];

		if (waiter->own_tid == id || waiter->thread->fs_base == id)
			return waiter;
	}
	return NULL;
}

static int sight(const struct standstill *still, const struct waiter *waiter,
		 struct rrctl_sighting *sighting)
{
	*sighting = (struct rrctl_sighting){ still->pass->symbols,
					     waiter->thread->tid,
					     still->scene->event,
					     {} };
	return rrctl_sighting_unwind(sighting, still->scene->space, waiter->thread->regs,
				     still->pass->error);
}

static void await(const struct standstill *still, struct waiter *waiter, const char *what,
		  uint64_t lock, uint64_t owner_at)
{
	waiter->owner_tid = word_at(still, owner_at, sizeof(uint32_t)) & FUTEX_TID_MASK;
	waiter->owner = find(still, waiter->owner_tid);
	waiter->what = waiter->owner_tid ? what : NULL;
	waiter->lock = lock;
	waiter->owner_at = owner_at;
}

/* Tells from a futex call and the words around its address what the thread waits for. */
static int examine(const struct standstill *still, struct waiter *waiter)
{
	struct rrctl_sighting sighting __cleanup_sighting = {};
	const __u64 *regs = waiter->thread->regs;
	uint32_t command = regs[RRCTL_RSI] & FUTEX_CMD_MASK, value = regs[RRCTL_RDX];
	uint64_t addr = regs[RRCTL_RDI];
	struct waiter *other;
	int mutex, rwlock;

	if (!waiter->runner || !waiter->runner->is_in_call ||
	    waiter->runner->call_regs[0] != SYS_futex || regs[RRCTL_R10])
		return 0;
	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2)
		await(still, waiter, "mutex", addr, addr);
	/* If the word has changed, the thread is about to be woken. */
	if ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) ||
	    word_at(still, addr, sizeof(value)) != value)
		return 0;
	other = find(still, addr - THREAD_TID);
	if (other && other->own_tid == value) {
		await(still, waiter, "thread", 0, addr);
		return 0;
	}
	if (sight(still, waiter, &sighting))
		return -1;
	mutex = rrctl_sighting_find(&sighting, "*pthread_mutex_*lock*");
	rwlock = rrctl_sighting_find(&sighting, "*pthread_rwlock_*lock*");
	if (mutex < 0 || rwlock < 0)
		return -1;
	other = find(still, word_at(still, addr + STDIO_OWNER, sizeof(uint64_t)));
	if (rwlock) {
		addr -= addr % sizeof(uint64_t) ? RWLOCK_WRITERS : RWLOCK_PHASE;
		await(still, waiter, "rwlock", addr, addr + RWLOCK_OWNER);
	} else if (value == CONTENDED &&
		   (mutex || find(still, word_at(still, addr + MUTEX_OWNER, sizeof(uint32_t))))) {
		await(still, waiter, "mutex", addr, addr + MUTEX_OWNER);
	} else if (mutex) {
		await(still, waiter, "mutex", addr, addr); /* a robust one */
		waiter->what = waiter->owner ? waiter->what : NULL;
	} else if (value == CONTENDED && other) {
		await(still, waiter, "stream's lock", addr, other->thread->fs_base + THREAD_TID);
		waiter->owner_at = addr + STDIO_OWNER;
	}
	return 0;
}

static int show(const struct standstill *still, struct rrctl_defect *finding, struct waiter *waiter)
{
	struct rrctl_sighting sighting __cleanup_sighting = {};
	uint32_t owner = waiter->owner ? waiter->owner->thread->tid : waiter->owner_tid;
	struct rrctl_error *error = still->pass->error;
	const enum rrctl_role role = RRCTL_ROLE_WAIT;

	waiter->is_shown = true;
	if (sight(still, waiter, &sighting))
		return -1;
	if (waiter->what && !waiter->lock)
		return rrctl_defect_show(finding, role, &sighting, error,
					 "waits for the end of thread %u", owner);
	if (waiter->what)
		return rrctl_defect_show(finding, role, &sighting, error,
					 "waits for the %s at %#" PRIx64 " that thread %u %s",
					 waiter->what, waiter->lock, owner,
					 waiter->owner ? "holds" : "held when it ended");
	if (waiter->runner && waiter->runner->is_in_call)
		return rrctl_defect_show(finding, role, &sighting, error, "waits in %s",
					 rrctl_call_name(waiter->runner->call_regs[0]).text);
	return rrctl_defect_show(finding, role, &sighting, error, "runs");
}

static int report_deadlock(const struct standstill *still, struct waiter *first)
{
	struct rrctl_pass *pass = still->pass;
	struct rrctl_defect *finding;
	size_t length = 1;

	for (struct waiter *waiter = first->owner; waiter && waiter != first;
	     waiter = waiter->owner)
		length++;
	if (length > 1)
		finding = rrctl_defects_add(pass->diagnosis, RRCTL_FOUND_DEADLOCK,
					    "%zu threads wait for each other", length);
	else
		finding = rrctl_defects_add(
			pass->diagnosis, RRCTL_FOUND_DEADLOCK, "a thread waits for a %s that %s",
			first->what, first->owner ? "it holds itself" : "no thread can release");
	for (length = min_u64(length, THREADS_SHOWN); length--; first = first->owner) {
		struct rrctl_hold hold = { first->lock, first->owner_at };

		if (show(still, finding, first) ||
		    (first->lock &&
		     rrctl_buffer_append(&pass->holds, &hold, sizeof(hold), pass->error)))
			return -1;
	}
	return 0;
}

/* The owner of a lock that is shared between processes may be in another. */
static bool is_abandoned(const struct waiter *waiter)
{
	return !waiter->owner && (waiter->thread->regs[RRCTL_RSI] & FUTEX_PRIVATE_FLAG);
}

static struct waiter *find_deadlock(const struct standstill *still)
{
	for (size_t i = 0; i < still->count; i++) {
		struct waiter *waiter = &still->waiters[i];

		for (; waiter && waiter->what && !waiter->walk; waiter = waiter->owner) {
			waiter->walk = i + 1;
			if (is_abandoned(waiter))
				return waiter;
		}
		if (waiter && waiter->walk == i + 1)
			return waiter;
	}
	return NULL;
}

/* Replay takes the first place whose state is that of a preemption, and so skips such a loop. */
static bool repeats_state(const struct rrctl_runner *runner)
{
	return runner->busy_ns >= BRIEF_SPIN_NS &&
	       runner->instructions < runner->busy_ns / NS_PER_INSTRUCTION_MAX;
}

static bool only_reads(const struct rrctl_runner *runner)
{
	return runner->loop.stack && runner->last_store <= runner->turns / 2;
}

static bool spins(const struct standstill *still, const struct rrctl_runner *runner)
{
	if (!runner)
		return false;
	if (still->pass->options->process->outcome.timed_out)
		return runner->loop.stack || repeats_state(runner);
	return runner->busy_ns >= SPIN_NS && (only_reads(runner) || repeats_state(runner));
}

static int report_spin(const struct standstill *still, struct waiter *waiter)
{
	struct rrctl_sighting sighting __cleanup_sighting = {};
	const struct rrctl_runner *runner = waiter->runner;
	struct rrctl_deed deed = { still->scene->event, runner->tid, runner->loop.stack };
	struct rrctl_pass *pass = still->pass;
	struct rrctl_defect *finding;
	const char *how = "";

	if (repeats_state(runner))
		how = ", through the same states over and over";
	else if (only_reads(runner))
		how = ", in a loop that writes nothing outside its stack";
	finding = rrctl_defects_add(pass->diagnosis, RRCTL_FOUND_SPIN,
				    "thread %u has run for %.2f s without waiting%s", runner->tid,
				    (double)runner->busy_ns / NS_PER_SECOND, how);
	waiter->is_shown = true;
	if (deed.stack && !repeats_state(runner))
		return rrctl_pass_show(pass, finding, RRCTL_ROLE_LOOP, deed, "loops");
	return sight(still, waiter, &sighting) ?:
		       rrctl_defect_show(finding, RRCTL_ROLE_LOOP, &sighting, pass->error, "loops");
}

static int explain(const struct standstill *still)
{
	struct rrctl_diagnosis *diagnosis = still->pass->diagnosis;
	struct waiter *waiter = find_deadlock(still);

	if (waiter)
		return report_deadlock(still, waiter);
	for (size_t i = 0; i < still->count; i++) {
		const struct rrctl_runner *runner = still->waiters[i].runner;

		if (spins(still, runner) && (!waiter || runner->busy_ns > waiter->runner->busy_ns))
			waiter = &still->waiters[i];
	}
	if (waiter) {
		if (report_spin(still, waiter))
			return -1;
	} else if (still->pass->options->process->outcome.timed_out) {
		rrctl_defects_add(
			diagnosis, RRCTL_FOUND_HANG,
			"it timed out, with neither a cycle of locks nor a spinning loop");
	} else {
		return 0;
	}
	for (size_t i = 0; i < min_u64(still->count, THREADS_SHOWN); i++) {
		if (!still->waiters[i].is_shown &&
		    show(still, &diagnosis->findings[diagnosis->nr_findings - 1],
			 &still->waiters[i]))
			return -1;
	}
	return 0;
}

int rrctl_pass_find_hang(struct rrctl_pass *pass, const struct rrctl_scene *scene)
{
	size_t count = min_u64(scene->nr_threads, THREADS_MAX);
	struct waiter *waiters __cleanup_free = calloc(count + 1, sizeof(*waiters));
	struct standstill still = { pass, scene, waiters, count };

	if (!waiters)
		return rrctl_fail_memory(pass->error);
	for (size_t i = 0; i < count; i++) {
		const struct rrctl_thread *thread = &scene->threads[i];

		waiters[i].thread = thread;
		waiters[i].runner = rrctl_table_get(&pass->runners, thread->tid);
		waiters[i].own_tid =
			word_at(&still, thread->fs_base + THREAD_TID, sizeof(uint32_t)) ?:
											  thread->tid;
	}
	for (size_t i = 0; i < count; i++) {
		if (examine(&still, &waiters[i]))
			return -1;
	}
	return explain(&still);
}
