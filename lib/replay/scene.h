/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_SCENE_H
#define RRCTL_REPLAY_SCENE_H

#include "replay/space.h"
#include "replay/xsave.h"

struct rrctl_replayer;

struct rrctl_thread {
	uint64_t tid;
	uint32_t cpu;
	uint64_t since_ns;	   /* when its next segment began at the earliest, or 0 */
	__u64 regs[RRCTL_NR_REGS]; /* as last logged */
	/* While the thread is loaded, the tracee has these instead. */
	uint64_t fs_base;
	uint64_t gs_base;
	void *xsave; /* in the recorded CPU's layout */
};

/* The whole process, between two records. It is valid until replay goes on, and is only for reading. */
struct rrctl_scene {
	struct rrctl_space *space;
	const struct rrctl_thread *threads; /* by id; none is loaded */
	size_t nr_threads;
	const struct rrctl_xsave_layout *layout;
	uint32_t tid;	/* the one that has run last, if that still exists */
	uint64_t event; /* the last that was reached */
};

int rrctl_scene_take(struct rrctl_scene *scene, struct rrctl_replayer *replayer);

#endif /* RRCTL_REPLAY_SCENE_H */
