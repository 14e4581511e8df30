/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_CREW_H
#define RRCTL_ROLLBACK_CREW_H

#include <linux/xarray.h>

struct mm_struct;
struct rrctl_checkpoint;
struct rrctl_findings;
struct rrctl_process;
struct rrctl_thread;

/* The threads of a process that is being rolled back. All of them are present. */
struct rrctl_crew {
	struct rrctl_process *process;
	const struct rrctl_checkpoint *checkpoint;
	struct rrctl_findings *findings;
	struct xarray members; /* by the id that the process sees */
};

int rrctl_crew_check(struct rrctl_process *process, const struct rrctl_checkpoint *checkpoint,
		     struct rrctl_findings *findings);

int rrctl_crew_init(struct rrctl_crew *crew, struct rrctl_process *process,
		    const struct rrctl_checkpoint *checkpoint, struct rrctl_findings *findings);
void rrctl_crew_deinit(struct rrctl_crew *crew);

struct rrctl_thread *rrctl_crew_any(struct rrctl_crew *crew);
int rrctl_crew_revive(struct rrctl_crew *crew);
void rrctl_crew_restore(struct rrctl_crew *crew, struct mm_struct *mm);

#endif /* RRCTL_ROLLBACK_CREW_H */
