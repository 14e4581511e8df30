/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SYSCALL_OUTPUT_H
#define RRCTL_SYSCALL_OUTPUT_H

#include <linux/types.h>

struct rrctl_call;
struct rrctl_log;
struct rrctl_process;

void rrctl_output_note_streams(struct rrctl_process *process);
void rrctl_output_log_sent(struct rrctl_log *log, const struct rrctl_call *call, size_t size);

#endif /* RRCTL_SYSCALL_OUTPUT_H */
