/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_JOURNAL_H
#define RRCTL_REPLAY_JOURNAL_H

#include "util/base.h"

enum rrctl_branch_kind {
	RRCTL_BRANCH_CONDITIONAL,
	RRCTL_BRANCH_JUMP,
	RRCTL_BRANCH_CALL,
	/* The code does not say where the others lead. */
	RRCTL_BRANCH_INDIRECT_JUMP,
	RRCTL_BRANCH_INDIRECT_CALL,
	RRCTL_BRANCH_RETURN,
	RRCTL_NR_BRANCH_KINDS
};

/* A branch that has run. Recorded code can forge all of it but the range of @kind. */
struct rrctl_branch {
	uint64_t from;
	uint64_t to;	/* also if it was not taken */
	uint64_t sp;	/* afterwards; 0 if it is not known */
	uint32_t count; /* the low bits of rrctl_translator_count(), afterwards */
	uint8_t kind;
	uint8_t length; /* of the instruction */
	uint8_t taken;
	uint8_t unused;
};

/* Gets branches in the order in which they ran. Returns 0, or -1 to make the run fail. */
typedef int rrctl_listener(void *context, const struct rrctl_branch *branches, size_t count);

/* What an instruction was about to work with. Recorded code can forge all of it. */
struct rrctl_note {
	uint64_t words[3];
	uint32_t low; /* half of one more word */
	uint32_t tag;
};

/* Like a listener. A note is repeated if its instruction has to begin again. */
typedef int rrctl_note_reader(void *context, const struct rrctl_note *notes, size_t count);

static inline bool rrctl_branch_is_indirect(const struct rrctl_branch *branch)
{
	return branch->kind >= RRCTL_BRANCH_INDIRECT_JUMP;
}

static inline uint64_t rrctl_branch_next(const struct rrctl_branch *branch)
{
	return branch->taken ? branch->to : branch->from + branch->length;
}

#endif /* RRCTL_REPLAY_JOURNAL_H */
