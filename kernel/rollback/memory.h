/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_MEMORY_H
#define RRCTL_ROLLBACK_MEMORY_H

struct mm_struct;
struct rrctl_checkpoint;
struct rrctl_findings;

/* The caller is in the present address space, and the context's lock is held. */
int rrctl_memory_check(struct rrctl_checkpoint *checkpoint, struct rrctl_findings *findings);
struct mm_struct *rrctl_memory_rebuild(struct rrctl_checkpoint *checkpoint,
				       struct rrctl_findings *findings);

#endif /* RRCTL_ROLLBACK_MEMORY_H */
