/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SIGNAL_H
#define RRCTL_SIGNAL_H

struct rrctl_thread;

void rrctl_signal_release_deferred(struct rrctl_thread *thread);

#endif /* RRCTL_SIGNAL_H */
