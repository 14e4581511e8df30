/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SYSCALL_TABLE_H
#define RRCTL_SYSCALL_TABLE_H

struct rrctl_call;

long rrctl_table_dispatch(struct rrctl_call *call);

#endif /* RRCTL_SYSCALL_TABLE_H */
