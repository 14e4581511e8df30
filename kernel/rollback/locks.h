/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_LOCKS_H
#define RRCTL_ROLLBACK_LOCKS_H

#include <linux/types.h>

struct file;

void rrctl_close_sparing_locks(struct file *file, bool stays_open);

#endif /* RRCTL_ROLLBACK_LOCKS_H */
