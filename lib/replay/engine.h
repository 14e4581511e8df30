/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_ENGINE_H
#define RRCTL_REPLAY_ENGINE_H

/* The translator's state, for translator.c, limit.c and prompt.c. */

#include "replay/emit.h"

struct rrctl_translator {
	struct rrctl_tracee *tracee;
	struct rrctl_cache cache;
	struct rrctl_builder builder;
	uint64_t count_offset; /* what the slot lacks */
	bool missed;	       /* the tracee stopped for want of a block */
	bool passes;
	struct rrctl_mark stop; /* the last that the tracee left by */
	uint64_t stop_version;	/* of the cache then */
	rrctl_listener *listener;
	rrctl_note_reader *reader;
	void *listener_context;
	uint64_t limit;
	uint64_t short_limit; /* that the last block entered was cut for, or 0 */
	struct rrctl_sightings sightings;
	bool is_prompted;
	uint64_t next_cue;
};

uint64_t rrctl_limit_distance(const struct rrctl_translator *translator);
int rrctl_limit_run(struct rrctl_translator *translator, siginfo_t *signal);
int rrctl_prompt_run(struct rrctl_translator *translator, siginfo_t *signal);

#endif /* RRCTL_REPLAY_ENGINE_H */
