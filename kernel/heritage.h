/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_HERITAGE_H
#define RRCTL_HERITAGE_H

#include <linux/mm_types.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

struct rrctl_checkpoint;
struct rrctl_tree;

/* What a checkpoint has yet to take over from an earlier one, and what later ones want of it. */
struct rrctl_heritage {
	/* Its creator's, and then the work's. */
	struct delayed_work work;
	struct rrctl_tree *tree; /* a reference while the work is pending */
	struct xarray ranges;	 /* the page number of each one's end, by that of its start */

	/* Under the lock in heritage.c. */
	struct rrctl_checkpoint *base; /* a reference, until the ranges have been taken over */
	unsigned int heirs;	       /* the checkpoints that have this one as their base */
	bool withheld;		       /* it takes no heirs, since its pages are moving */
};

int rrctl_heritages_init(void);
void rrctl_heritages_deinit(void);

void rrctl_heritage_init(struct rrctl_heritage *heritage);
void rrctl_heritage_begin(struct rrctl_checkpoint *heir, struct rrctl_checkpoint *previous);
int rrctl_heritage_share(struct rrctl_checkpoint *heir, struct vm_area_struct *vma,
			 struct vm_area_struct *original);
void rrctl_heritage_end(struct rrctl_checkpoint *heir, struct rrctl_tree *tree);
void rrctl_heritage_wait(struct rrctl_checkpoint *checkpoint);
bool rrctl_heritage_withhold(struct rrctl_checkpoint *checkpoint);
void rrctl_heritage_offer(struct rrctl_checkpoint *checkpoint);

#endif /* RRCTL_HERITAGE_H */
