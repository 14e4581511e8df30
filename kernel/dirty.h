/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_DIRTY_H
#define RRCTL_DIRTY_H

#include <linux/mm_types.h>
#include <linux/xarray.h>

long rrctl_dirty_harvest(struct mm_struct *mm, unsigned long start, unsigned long end,
			 unsigned long keys, struct xarray *pages);

#endif /* RRCTL_DIRTY_H */
