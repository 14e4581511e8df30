/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_COMPAT_SCHED_H
#define RRCTL_COMPAT_SCHED_H

#include <linux/sched.h>

/* "fork/vm: Move common PF_IO_WORKER behavior to new flag", in 6.4. Neither runs user code. */
#ifdef PF_USER_WORKER
#define RRCTL_PF_WORKER (PF_KTHREAD | PF_USER_WORKER)
#else
#define RRCTL_PF_WORKER (PF_KTHREAD | PF_IO_WORKER)
#endif

#endif /* RRCTL_COMPAT_SCHED_H */
