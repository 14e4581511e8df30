/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_EXPIRY_H
#define RRCTL_ROLLBACK_EXPIRY_H

struct rrctl_call;
struct rrctl_process;

void rrctl_expiry_tend(struct rrctl_process *process);
void rrctl_expiry_note_call(struct rrctl_call *call);

#endif /* RRCTL_ROLLBACK_EXPIRY_H */
