/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_COMPAT_RSEQ_H
#define RRCTL_COMPAT_RSEQ_H

#include <linux/sched.h>
#include <uapi/linux/rseq.h>

/* f7b01bb0b57f ("rseq: Extend struct rseq with per-memory-map concurrency ID"), 6.3 */
#ifdef CONFIG_SCHED_MM_CID
#define rrctl_rseq_has_concurrency_id(area) ((area)->mm_cid == current->mm_cid)
#else
#define rrctl_rseq_has_concurrency_id(area) true
#endif

#endif /* RRCTL_COMPAT_RSEQ_H */
