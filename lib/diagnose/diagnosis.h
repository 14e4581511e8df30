/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_DIAGNOSE_DIAGNOSIS_H
#define RRCTL_DIAGNOSE_DIAGNOSIS_H

/* Explains what went wrong in a recorded process. All text is raw, and needs escaping. */

#include "replay/replay.h"

#define RRCTL_DEFECTS_MAX 16

enum rrctl_defect_kind {
	RRCTL_FOUND_OVERFLOW,
	RRCTL_FOUND_UNDERFLOW,
	RRCTL_FOUND_USE_AFTER_FREE,
	RRCTL_FOUND_DOUBLE_FREE,
	RRCTL_FOUND_INVALID_FREE,
	RRCTL_FOUND_SMASHED_STACK,
	RRCTL_FOUND_STACK_OVERFLOW,
	RRCTL_FOUND_NULL_POINTER,
	RRCTL_FOUND_WILD_POINTER,
	RRCTL_FOUND_CRASH, /* any other */
	RRCTL_FOUND_DEADLOCK,
	RRCTL_FOUND_SPIN,
	RRCTL_FOUND_HANG, /* any other */
	RRCTL_NR_DEFECT_KINDS
};

enum rrctl_role {
	RRCTL_ROLE_ACCESS, /* or the call of free */
	RRCTL_ROLE_FREE,
	RRCTL_ROLE_ALLOCATION,
	RRCTL_ROLE_CRASH,
	RRCTL_ROLE_DETECTION,
	RRCTL_ROLE_COPY,   /* of a bad value, on its way */
	RRCTL_ROLE_ORIGIN, /* of that value */
	RRCTL_ROLE_WAIT,
	RRCTL_ROLE_LOCK,
	RRCTL_ROLE_LOOP,
	RRCTL_NR_ROLES
};

struct rrctl_source_frame {
	uint64_t addr;
	uint64_t offset; /* from the start of the function that is not inlined */
	char *function;
	char *module;
	char *file; /* or NULL */
	unsigned int line;
	bool is_inlined; /* into the next */
	bool is_runtime; /* the C or C++ library's, or an allocator's */
};

/* One step of a finding's story. What is not in the recording has no thread and no frames. */
struct rrctl_exhibit {
	enum rrctl_role role;
	uint32_t tid;
	uint64_t event; /* the last before it */
	char text[160];
	struct rrctl_buffer frames; /* the innermost first */
	bool is_cut;		    /* there were more */
};

struct rrctl_defect {
	enum rrctl_defect_kind kind;
	char summary[256];
	bool has_addr;
	uint64_t addr;
	uint64_t block; /* or 0 */
	uint64_t block_size;
	struct rrctl_buffer exhibits; /* the first is the one to blame */
};

/* What limits a diagnosis. */
enum {
	RRCTL_CAVEAT_MID_RUN = 1 << 0,
	RRCTL_CAVEAT_UNSURVEYED = 1 << 1, /* and the older blocks could not be found either */
	RRCTL_CAVEAT_NO_ALLOCATOR = 1 << 2,
	RRCTL_CAVEAT_TOO_MANY = 1 << 3,
	RRCTL_CAVEAT_DIVERGED = 1 << 4, /* only the epochs before that count */
};

/* All zero is empty. */
struct rrctl_diagnosis {
	struct rrctl_defect findings[RRCTL_DEFECTS_MAX]; /* the earliest first */
	size_t nr_findings;
	unsigned int caveats;
	uint64_t accesses;
	uint64_t allocations;
};

struct rrctl_diagnose_options {
	const struct rrctl_process *process; /* has epochs */
	void (*diverged)(void *context, const struct rrctl_divergence *divergence);
	void *context;
	struct rrctl_progress progress;
};

/* A divergence is no failure, but a caveat. */
int rrctl_diagnose(struct rrctl_recording *recording, const struct rrctl_diagnose_options *options,
		   struct rrctl_diagnosis *diagnosis, struct rrctl_error *error);
void rrctl_diagnosis_deinit(struct rrctl_diagnosis *diagnosis);

const char *rrctl_defect_name(enum rrctl_defect_kind kind);
const char *rrctl_role_name(enum rrctl_role role);

/* The innermost frame that is the program's own, or else the innermost, or NULL. */
const struct rrctl_source_frame *rrctl_exhibit_place(const struct rrctl_exhibit *exhibit);

#endif /* RRCTL_DIAGNOSE_DIAGNOSIS_H */
