/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_DIAGNOSE_DEFECTS_H
#define RRCTL_DIAGNOSE_DEFECTS_H

/* Writes a diagnosis down. */

#include "diagnose/diagnosis.h"
#include "diagnose/routines.h"
#include "replay/scene.h"

#define RRCTL_STACK_SHOWN 48

/* A stack that is about to become an exhibit. */
struct rrctl_sighting {
	struct rrctl_symbols *symbols;
	uint32_t tid;
	uint64_t event;
	struct rrctl_buffer addrs; /* within instructions, the innermost first */
};

#define __cleanup_sighting __cleanup(rrctl_sighting_deinit)

void rrctl_sighting_deinit(struct rrctl_sighting *sighting);

/* Unwinds from @regs, which are those of @sighting's thread. */
int rrctl_sighting_unwind(struct rrctl_sighting *sighting, struct rrctl_space *space,
			  const __u64 *regs, struct rrctl_error *error);

/* Finds the innermost frame whose function matches the glob. Returns its index plus 1, 0 or -1. */
int rrctl_sighting_find(const struct rrctl_sighting *sighting, const char *pattern);

/* A rrctl_peeker, for a struct rrctl_space. */
bool rrctl_peek_space(void *space, uint64_t addr, uint64_t *word);
const struct rrctl_thread *rrctl_scene_thread(const struct rrctl_scene *scene, uint64_t tid);

/* Heap errors leave room for a crash and the like. */
bool rrctl_defects_have_room(struct rrctl_diagnosis *diagnosis);
struct rrctl_defect *rrctl_defects_add(struct rrctl_diagnosis *diagnosis,
				       enum rrctl_defect_kind kind, const char *format, ...)
	__printf(3, 4);
void rrctl_defects_cut(struct rrctl_diagnosis *diagnosis, size_t count);
void rrctl_defect_deinit(struct rrctl_defect *finding);

/* @sighting may be NULL. */
int rrctl_defect_show(struct rrctl_defect *finding, enum rrctl_role role,
		      const struct rrctl_sighting *sighting, struct rrctl_error *error,
		      const char *format, ...) __printf(5, 6);

/* Makes the last exhibit the first. */
void rrctl_defect_blame_last(struct rrctl_defect *finding);
/* Drops the last exhibit but one, if the last is at the same line. */
void rrctl_defect_merge_last(struct rrctl_defect *finding);

#endif /* RRCTL_DIAGNOSE_DEFECTS_H */
