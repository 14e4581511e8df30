/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_PARALLEL_TAKE_H
#define RRCTL_PARALLEL_TAKE_H

#include "parallel/lanes.h"

/* A thread's access to a page that its segment has no right to. */
struct rrctl_access {
	unsigned long addr; /* of the page */
	bool writes;
	bool is_huge;
	bool is_constant;	   /* its mapping is not writable */
	struct rrctl_range bounds; /* what of that mapping is in the same page table */
	bool is_disputed;	   /* an open segment has been in its way */
	bool is_near;		   /* its thread uses the page together with hot ones */
	u8 who;			   /* the thread's home lane */
};

/* What it is to get. */
struct rrctl_grant {
	struct rrctl_range range;
	unsigned int key;
	unsigned long rivals;
	bool starts; /* a sweep */
};

struct rrctl_grant rrctl_take_plan(const struct rrctl_owner *owner,
				   const struct rrctl_access *access, unsigned int lane);
void rrctl_take(struct rrctl_lanes *lanes, struct rrctl_owner *owner,
		const struct rrctl_access *access, const struct rrctl_grant *grant);
struct rrctl_range rrctl_take_run(const struct rrctl_owner *owner,
				  const struct rrctl_access *access);

#endif /* RRCTL_PARALLEL_TAKE_H */
