/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_DEVICE_H
#define RRCTL_DEVICE_H

#include "tree.h"

struct rrctl_loan;
struct rrctl_snapshot;

int rrctl_device_init(void);
void rrctl_device_deinit(void);

struct file *rrctl_device_get(unsigned int fd);
int rrctl_device_bind_tree(struct file *device, struct rrctl_tree *tree);
int rrctl_device_bind_snapshot(struct file *device, struct rrctl_snapshot *snapshot);
int rrctl_device_bind_loan(struct file *device, struct rrctl_loan *loan);
struct rrctl_tree *rrctl_device_tree(struct file *device);

#endif /* RRCTL_DEVICE_H */
