/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SIGNAL_H
#define RRCTL_SIGNAL_H

#include <linux/types.h>

struct rrctl_thread;

bool rrctl_signal_hide(void);
void rrctl_signal_reveal(void);
void rrctl_signal_release_deferred(struct rrctl_thread *thread);

#endif /* RRCTL_SIGNAL_H */
