/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_DRIVER_H
#define RRCTL_REPLAY_DRIVER_H

#include "replay/tracee.h"

#define RRCTL_USER_CODE_SEGMENT 0x33

/* The stub has one call and then a loop of mprotect, each of which ends with a trap. */
#define RRCTL_STUB_CALL_END 3
#define RRCTL_STUB_PROTECT_END 41

/* One way of having a tracee. It begins with the stub and the annex mapped, and nothing else. */
struct rrctl_driver {
	int (*begin)(struct rrctl_tracee *tracee, int host);
	void (*end)(struct rrctl_tracee *tracee);
	int (*run)(struct rrctl_tracee *tracee, bool steps, siginfo_t *signal);
	int (*call)(struct rrctl_tracee *tracee, long number, const uint64_t args[6], long *result);
	/* Gives it its protections, all in one stop. May be NULL. */
	int (*protect)(struct rrctl_tracee *tracee, long *result);
	bool (*break_at)(struct rrctl_tracee *tracee, uint64_t addr);
	int (*get_xsave)(struct rrctl_tracee *tracee, void *image, size_t *size);
	int (*set_xsave)(struct rrctl_tracee *tracee, void *image, size_t size);
};

extern const struct rrctl_driver rrctl_ptrace_driver, rrctl_borrowing_driver;

void rrctl_allowance_charge(struct rrctl_allowance *allowance, uint64_t time_ns);
int rrctl_tracee_open_proc(struct rrctl_tracee *tracee, const char *name, int flags);
int rrctl_tracee_open_memory(struct rrctl_tracee *tracee);
int rrctl_tracee_write_stub(struct rrctl_tracee *tracee, uint64_t addr);

static inline int rrctl_tracee_fail(struct rrctl_tracee *tracee, const char *action)
{
	return rrctl_fail(tracee->error, "cannot %s the replaying process: %m", action);
}

#endif /* RRCTL_REPLAY_DRIVER_H */
