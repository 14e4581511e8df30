/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_SCRIPT_H
#define RRCTL_REPLAY_SCRIPT_H

#include "epoch/log.h"

struct rrctl_replayer;

/* The calls that the tracee is about to answer by itself. */
struct rrctl_script {
	struct rrctl_log *log; /* that is being replayed; NULL if there are to be no scripts */
	const void *cues;      /* NULL between scripts */
	uint64_t next_cue;     /* the offset of the first that the replayer has not followed */
	size_t outbox_used;    /* by those before it */
	int64_t credit_ns;     /* what scripts have saved, or could have, less what they cost */
	uint64_t since_ns;     /* when that was last settled */
	uint64_t answered;     /* in the whole replay */
};

bool rrctl_script_begin(struct rrctl_replayer *replayer);
int rrctl_script_follow(struct rrctl_replayer *replayer);
void rrctl_script_end(struct rrctl_replayer *replayer);

/* In cues.c. */
bool rrctl_cues_write(struct rrctl_replayer *replayer, void *script);

#endif /* RRCTL_REPLAY_SCRIPT_H */
