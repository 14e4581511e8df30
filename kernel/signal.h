/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SIGNAL_H
#define RRCTL_SIGNAL_H

#include <linux/signal_types.h>

struct rrctl_thread;

bool rrctl_signal_hide(void);
void rrctl_signal_reveal(void);
void rrctl_signal_discard_crash(bool is_held);
bool rrctl_signal_discard_fault(sigset_t older, const struct k_sigaction *actions,
				sigset_t blocked);
void rrctl_signal_get_actions(struct k_sigaction *actions);
void rrctl_signal_set_actions(const struct k_sigaction *actions);
void rrctl_signal_release_deferred(struct rrctl_thread *thread);

#endif /* RRCTL_SIGNAL_H */
