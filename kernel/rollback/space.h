/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_SPACE_H
#define RRCTL_ROLLBACK_SPACE_H

#include <linux/mm_types.h>

struct mm_struct *rrctl_space_create(struct task_struct *owner);
void rrctl_space_destroy(struct mm_struct *mm);
void rrctl_space_set_owner(struct mm_struct *mm, struct task_struct *owner);
struct mm_struct *rrctl_space_switch(struct mm_struct *mm);

#endif /* RRCTL_ROLLBACK_SPACE_H */
