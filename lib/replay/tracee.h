/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_TRACEE_H
#define RRCTL_REPLAY_TRACEE_H

#include <linux/rrctl_log.h>
#include <sched.h>
#include <signal.h>
#include <sys/user.h>

#include "replay/huddle.h"
#include "util/error.h"

/* How finely the tracee's CPU time is measured. */
#define RRCTL_TICK_NS 100000000ULL

#define RRCTL_COUNTER_SIGNAL SIGSTKFLT

/* The annex is memory that the replayer shares with the tracee: code, and then data. */
#define RRCTL_ANNEX_CODE_BYTES (96ULL << 20)
#define RRCTL_ANNEX_JOURNAL_BYTES (1ULL << 20)
#define RRCTL_ANNEX_DATA_BYTES (RRCTL_PAGE_SIZE + RRCTL_XSAVE_MAX + RRCTL_ANNEX_JOURNAL_BYTES)
#define RRCTL_ANNEX_BYTES (RRCTL_ANNEX_CODE_BYTES + RRCTL_ANNEX_DATA_BYTES)
#define RRCTL_ANNEX_ALIGN (2ULL << 20)

/* The CPU time that runs may take, the replayer's work between them included. */
struct rrctl_allowance {
	uint64_t left_ns;
	uint64_t runs;
	uint64_t own_ns; /* the replayer's clock when it was last read, or 0 */
};

/* So many fit into the registers of one stop. */
#define RRCTL_PROTECTIONS_MAX 3

struct rrctl_protection {
	uint64_t start;
	uint64_t size;
	uint64_t prot;
};

/*
 * The one confined thread that recorded code runs in. Between calls it is stopped, and @regs are
 * what it will go on with.
 */
struct rrctl_tracee {
	const struct rrctl_driver *driver;
	pid_t pid;
	int device;	 /* that a borrowed one is bound to */
	uint64_t cpu_ns; /* of that */
	int memory;
	int pagemap;
	bool is_copyable;
	bool traps_cpuid;
	bool counts;	/* its counter is running */
	uint64_t stub;	/* the page from which it makes our calls */
	uint64_t annex; /* the only other part of its address space that is ours */
	uint8_t *annex_view;
	uint64_t stop_ns; /* the least that a stop has taken, or 0 */
	struct rrctl_allowance allowance;
	struct rrctl_huddle huddle;
	struct rrctl_protection protections[RRCTL_PROTECTIONS_MAX]; /* that it is yet to get */
	size_t nr_protections;
	struct user_regs_struct regs;
	struct rrctl_error *error;
};

enum rrctl_stopped {
	RRCTL_STOPPED_CALL,
	RRCTL_STOPPED_SIGNAL,
	RRCTL_STOPPED_OVERRUN, /* its allowance is used up */
	RRCTL_STOPPED_COUNTER, /* only while it counts */
	RRCTL_STOPPED_TRAP,    /* only under the translator */
	RRCTL_STOPPED_LIMIT,   /* likewise */
	RRCTL_STOPPED_IN_VAIN, /* only from a driver */
};

/* In place of a host: a tracee of our own, which can be copied. */
#define RRCTL_HOST_COPYABLE (-1)

int rrctl_tracee_init(struct rrctl_tracee *tracee, int host, struct rrctl_error *error);
void rrctl_tracee_deinit(struct rrctl_tracee *tracee);

void rrctl_tracee_allow(struct rrctl_tracee *tracee, uint64_t time_ns);
void rrctl_tracee_excuse(struct rrctl_tracee *tracee, uint64_t since_ns);
uint64_t rrctl_own_time_ns(void);
int rrctl_tracee_run(struct rrctl_tracee *tracee, siginfo_t *signal);
int rrctl_tracee_step(struct rrctl_tracee *tracee, siginfo_t *signal);
int rrctl_tracee_call(struct rrctl_tracee *tracee, long number, const uint64_t args[6],
		      long *result);
bool rrctl_tracee_can_protect_later(const struct rrctl_tracee *tracee);
int rrctl_tracee_catch_up(struct rrctl_tracee *tracee);
int rrctl_tracee_protect_later(struct rrctl_tracee *tracee, struct rrctl_protection protection);
int rrctl_tracee_move_stub(struct rrctl_tracee *tracee, uint64_t addr);
int rrctl_tracee_move_annex(struct rrctl_tracee *tracee, uint64_t addr);
bool rrctl_tracee_break_at(struct rrctl_tracee *tracee, uint64_t addr);

void rrctl_tracee_get_regs(const struct rrctl_tracee *tracee, __u64 *regs);
void rrctl_tracee_set_regs(struct rrctl_tracee *tracee, const __u64 *regs);
int rrctl_tracee_get_xsave(struct rrctl_tracee *tracee, void *image, size_t *size);
int rrctl_tracee_set_xsave(struct rrctl_tracee *tracee, void *image, size_t size);

/* In copies.c. A copy is a stopped process, with the tracee's memory and vector registers. */
#define RRCTL_COPY_FLAGS (CLONE_PARENT | CLONE_PTRACE | SIGCHLD)

pid_t rrctl_tracee_copy(struct rrctl_tracee *tracee);
int rrctl_tracee_become(struct rrctl_tracee *tracee, pid_t copy, uint64_t stub);
void rrctl_tracee_discard(pid_t copy);
uint64_t rrctl_tracee_resident_bytes(struct rrctl_tracee *tracee);

/* In sensors.c. A sensor is a debug register that watches 1, 2, 4 or 8 aligned bytes. */
#define RRCTL_SENSORS_MAX 4

struct rrctl_sensor {
	uint64_t addr;
	uint32_t size;
	uint32_t senses_reads;
};

int rrctl_tracee_set_sensors(struct rrctl_tracee *tracee, const struct rrctl_sensor *sensors,
			     size_t count);
unsigned int rrctl_tracee_sensed(struct rrctl_tracee *tracee);

/* In confine.c. Runs in a new child, and stops with a trap or exits. */
void __attribute__((__noreturn__)) rrctl_confine(pid_t parent, const struct rrctl_tracee *tracee);

#endif /* RRCTL_REPLAY_TRACEE_H */
