/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_EVIDENCE_H
#define RRCTL_REPLAY_EVIDENCE_H

#include <linux/rrctl_log.h>

#include "util/base.h"

#define RRCTL_EVIDENCE_EVENTS 6
#define RRCTL_EVIDENCE_WORDS 4

struct rrctl_place {
	bool known; /* the rest means something */
	uint64_t addr;
	uint64_t start; /* of its mapping */
	uint64_t end;	/* 0 if it is not mapped */
	uint32_t prot;
	const char *file; /* a path from the recording, or NULL */
	uint64_t offset;  /* of @addr, in that */
};

struct rrctl_past_event {
	uint64_t number;
	uint32_t thread;
	enum rrctl_point kind;
	uint64_t call;
	uint64_t addr;
	uint32_t signal; /* that was delivered after it, or 0 */
};

struct rrctl_wrong_word {
	uint64_t addr;
	uint64_t replayed;
	uint64_t recorded;
};

/* What replay saw of a divergence. Whatever does not apply is zero. */
struct rrctl_evidence {
	struct rrctl_place replayed_place; /* of the thread */
	struct rrctl_place recorded_place;

	/* If a preemption point was not found, the differences are those of the nearest miss. */
	bool searched;
	uint64_t passes;   /* of its instruction */
	uint64_t examined; /* those that the witnesses did not rule out */

	uint32_t registers; /* a bit for each that differs */
	__u64 replayed_regs[RRCTL_NR_REGS];
	__u64 recorded_regs[RRCTL_NR_REGS];
	const char *other_registers; /* their name */

	struct rrctl_place memory; /* the first that differs */
	uint64_t wrong_pages;
	uint64_t wrong_bytes; /* 0 if only hashes are known */
	struct rrctl_wrong_word words[RRCTL_EVIDENCE_WORDS];
	size_t nr_words;

	struct rrctl_past_event events[RRCTL_EVIDENCE_EVENTS]; /* the last, oldest first */
	size_t nr_events;
};

struct rrctl_event_name {
	char text[48];
};

struct rrctl_event_name rrctl_event_name(enum rrctl_point kind, uint64_t call);

#endif /* RRCTL_REPLAY_EVIDENCE_H */
