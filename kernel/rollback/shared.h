/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_SHARED_H
#define RRCTL_ROLLBACK_SHARED_H

#include "checkpoint.h"

struct rrctl_findings;

bool rrctl_shared_is_own(struct file *file, const struct mm_struct *present);
struct file *rrctl_shared_reopen(const struct rrctl_checkpoint *checkpoint,
				 const struct rrctl_area *area);
struct file *rrctl_shared_renew(struct xarray *renewed, const struct rrctl_mapping *mapping);
int rrctl_shared_compare(struct rrctl_checkpoint *checkpoint, const struct rrctl_area *area,
			 struct file *file, struct rrctl_findings *findings);

#endif /* RRCTL_ROLLBACK_SHARED_H */
