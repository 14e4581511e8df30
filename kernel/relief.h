/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_RELIEF_H
#define RRCTL_RELIEF_H

struct rrctl_checkpoint;

int rrctl_relief_init(void);
void rrctl_relief_deinit(void);

void rrctl_relief_add(struct rrctl_checkpoint *checkpoint);
void rrctl_relief_remove(struct rrctl_checkpoint *checkpoint);
void rrctl_relief_tend(void);
void rrctl_relief_sync(void);

#endif /* RRCTL_RELIEF_H */
