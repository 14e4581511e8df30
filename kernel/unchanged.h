/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_UNCHANGED_H
#define RRCTL_UNCHANGED_H

#include <linux/mm_types.h>

typedef int rrctl_range_visitor(void *context, unsigned long start, unsigned long end);

int rrctl_unchanged_visit(struct vm_area_struct *live, struct vm_area_struct *old,
			  rrctl_range_visitor *visit, void *context);

#endif /* RRCTL_UNCHANGED_H */
