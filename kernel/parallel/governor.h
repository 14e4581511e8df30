/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_PARALLEL_GOVERNOR_H
#define RRCTL_PARALLEL_GOVERNOR_H

#include <linux/rrctl.h>

struct rrctl_process;
struct rrctl_thread;

/* Under the token, unless noted. */
struct rrctl_governor {
	enum rrctl_threading
		reason;	  /* for which it last stayed or became serial; also read racily */
	bool uses_rights; /* the program has written PKRU, or may save it; set without the token */
	unsigned int failures; /* in a row */
	u64 retry_ns;
	u64 began_ns;
	s64 credit_ns; /* what running in parallel may still lose */

	/* Of the present window. */
	u64 window_ns; /* when it began */
	long wanted_ticks;
	u64 steps; /* segments opened, and pages taken */
	u64 lost_ns;

	u64 step_ns; /* what such a step costs on this machine */
};

void rrctl_governor_consider(struct rrctl_thread *thread);
bool rrctl_governor_finds_obstacle(struct rrctl_thread *thread);
bool rrctl_governor_permits(struct rrctl_thread *thread);
void rrctl_governor_retreat(struct rrctl_thread *thread, enum rrctl_threading reason);
void rrctl_governor_note_step(struct rrctl_governor *governor, u64 taken_ns);
enum rrctl_threading rrctl_governor_state(const struct rrctl_process *process);

#endif /* RRCTL_PARALLEL_GOVERNOR_H */
