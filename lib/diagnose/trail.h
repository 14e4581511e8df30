/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_DIAGNOSE_TRAIL_H
#define RRCTL_DIAGNOSE_TRAIL_H

/* Searches backwards from the evidence. A search returns 1 if it has found something, 0 or -1. */

#include "debug/cursor.h"
#include "diagnose/pass.h"

/* An access below this is taken to be through a null pointer. */
#define RRCTL_NULL_END 0x10000

/* A cursor, and the thread that is being followed. It begins with only the first field set. */
struct rrctl_trail {
	struct rrctl_pass *pass;
	struct rrctl_cursor *cursor;
	struct rrctl_view view;
	struct rrctl_thread thread; /* all zero if there is none */
	bool has_instruction;
	struct rrctl_instruction instruction; /* at its rip */
	size_t steps;			      /* so far */
};

#define __cleanup_trail __cleanup(rrctl_trail_deinit)

/* trail.c */
int rrctl_trail_begin(struct rrctl_trail *trail, struct rrctl_when when);
void rrctl_trail_deinit(struct rrctl_trail *trail);

int rrctl_trail_seek(struct rrctl_trail *trail, struct rrctl_instant instant);
int rrctl_trail_move(struct rrctl_trail *trail, const struct rrctl_motion *motion);
int rrctl_trail_step_back(struct rrctl_trail *trail);
/* These stop before the write. The first follows whichever thread made it. */
int rrctl_trail_find_write(struct rrctl_trail *trail, struct rrctl_watch watch);
int rrctl_trail_find_assignment(struct rrctl_trail *trail, ZydisRegister reg);

/* Of the whole register; 0 unless that is a general one. */
uint64_t rrctl_trail_register(const struct rrctl_trail *trail, ZydisRegister reg);
uint64_t rrctl_trail_address(const struct rrctl_trail *trail, const ZydisDecodedOperand *operand);
uint64_t rrctl_trail_read(const struct rrctl_trail *trail, uint64_t addr, size_t size);
bool rrctl_trail_allows(const struct rrctl_trail *trail, uint64_t addr, uint32_t prot);

int rrctl_trail_sight(struct rrctl_trail *trail, struct rrctl_sighting *sighting);
int rrctl_trail_show(struct rrctl_trail *trail, struct rrctl_defect *finding, enum rrctl_role role,
		     const char *text);

/* origin.c: these add where the value came from, which the instruction at hand is about to use. */
int rrctl_origin_of_address(struct rrctl_trail *trail, struct rrctl_defect *finding,
			    const ZydisDecodedOperand *operand);
int rrctl_origin_of_value(struct rrctl_trail *trail, struct rrctl_defect *finding,
			  const ZydisDecodedOperand *operand);

/* crash.c */
int rrctl_explain_crash(struct rrctl_pass *pass);

#endif /* RRCTL_DIAGNOSE_TRAIL_H */
