/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_GFP_H
#define RRCTL_GFP_H

#include <linux/gfp.h>

/*
 * For what a recording holds: it fails rather than call the OOM killer, and counts against the
 * ring's budget instead of the process's cgroup.
 */
#define RRCTL_GFP (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

#endif /* RRCTL_GFP_H */
