/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SYSCALL_TABLE_H
#define RRCTL_SYSCALL_TABLE_H

struct pt_regs;
struct rrctl_call;
struct rrctl_ledger;

long rrctl_table_dispatch(struct rrctl_call *call);
void rrctl_table_note_unseen(struct rrctl_ledger *ledger, const struct pt_regs *regs);

#endif /* RRCTL_SYSCALL_TABLE_H */
