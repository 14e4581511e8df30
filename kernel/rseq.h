/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_RSEQ_H
#define RRCTL_RSEQ_H

struct rrctl_thread;

void rrctl_rseq_catch_up(struct rrctl_thread *thread);

#endif /* RRCTL_RSEQ_H */
