/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_DESCRIPTORS_H
#define RRCTL_DESCRIPTORS_H

#include "history.h"

int rrctl_descriptors_next(struct task_struct *task, unsigned int from);
bool rrctl_descriptors_pin_pages(struct task_struct *task);
bool rrctl_descriptors_serve_fuse(struct task_struct *task);
struct rrctl_text rrctl_descriptors_list(struct task_struct *task);

#define rrctl_for_each_descriptor(fd, task) \
	for (int fd = 0; (fd = rrctl_descriptors_next(task, fd)) >= 0; fd++)

#endif /* RRCTL_DESCRIPTORS_H */
