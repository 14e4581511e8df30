/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_DRAFT_H
#define RRCTL_DRAFT_H

struct mm_struct;
struct rrctl_checkpoint;

struct rrctl_checkpoint *rrctl_draft_create(struct mm_struct *live);

#endif /* RRCTL_DRAFT_H */
