/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_COMMANDS_H
#define RRCTL_COMMANDS_H

#include <linux/rrctl.h>
#include <net/genetlink.h>

/* A command. It returns a negative errno, or what its reply is to carry. */
typedef s64 rrctl_command_t(struct file *device, struct genl_info *info);

/* In start.c: those on the recording that is bound to the device. */
rrctl_command_t rrctl_command_start, rrctl_command_add, rrctl_command_commit, rrctl_command_stop;

/* In control.c: those on a subject. */
rrctl_command_t rrctl_command_detach, rrctl_command_freeze, rrctl_command_thaw, rrctl_command_pause,
	rrctl_command_resume, rrctl_command_checkpoint, rrctl_command_open, rrctl_command_rollback,
	rrctl_command_borrow;

struct rrctl_findings;
struct rrctl_history;
struct rrctl_tree;

bool rrctl_command_get(struct genl_info *info, enum rrctl_attr type, u64 min, u64 max, u64 *value);
int rrctl_command_report(struct genl_info *info, const struct rrctl_findings *findings,
			 u64 subject);
void rrctl_command_audit(const char *operation, const struct rrctl_tree *tree,
			 struct rrctl_history *history, int err);

#endif /* RRCTL_COMMANDS_H */
