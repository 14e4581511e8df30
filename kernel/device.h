/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_DEVICE_H
#define RRCTL_DEVICE_H

#include "tree.h"

int rrctl_device_init(void);
void rrctl_device_deinit(void);

struct file *rrctl_device_get(unsigned int fd);
int rrctl_device_start(struct file *device, struct task_struct *leader,
		       const struct rrctl_options *options);
struct rrctl_tree *rrctl_device_tree(struct file *device);

#endif /* RRCTL_DEVICE_H */
