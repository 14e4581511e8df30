/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_COMPAT_SCHED_H
#define RRCTL_COMPAT_SCHED_H

#include <linux/sched.h>
#include <linux/version.h>

/* "fork/vm: Move common PF_IO_WORKER behavior to new flag", in 6.4. Neither runs user code. */
#ifdef PF_USER_WORKER
#define RRCTL_PF_WORKER (PF_KTHREAD | PF_USER_WORKER)
#else
#define RRCTL_PF_WORKER (PF_KTHREAD | PF_IO_WORKER)
#endif

/* "rseq: Split out rseq.h from sched.h", in 6.8. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 8, 0)
#include <linux/rseq.h>
#endif

/* "rseq: Introduce extensible rseq ABI", in 6.3. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
#define rrctl_rseq_size(task) ((task)->rseq_len)
#define rrctl_rseq_set_size(task, size) ((task)->rseq_len = (size))
#else
#define rrctl_rseq_size(task) 0
#define rrctl_rseq_set_size(task, size) ((void)0)
#endif

#endif /* RRCTL_COMPAT_SCHED_H */
