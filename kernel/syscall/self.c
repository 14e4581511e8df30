// SPDX-License-Identifier: GPL-2.0
/* self.c - a program's requests to its own recorder. */
#include <linux/uaccess.h>

#include "epoch.h"
#include "parallel/gate.h"
#include "point.h"
#include "syscall/handlers.h"
#include "thread.h"

static long serve(struct rrctl_thread *thread, unsigned long request, const char __user *text,
		  size_t size)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_epoch *epoch = process->epoch;
	char label[RRCTL_LABEL_MAX + 1] = "";

	if (request > RRCTL_SELF_EXPORT || size > RRCTL_LABEL_MAX)
		return -EINVAL;
	if (copy_from_user(label, text, size))
		return -EFAULT;
	if (request == RRCTL_SELF_EXPORT)
		rrctl_history_note_request(process->history, label);
	if (!epoch)
		return 0;
	if (request == RRCTL_SELF_CHECKPOINT) {
		epoch->due_ns = 0;
		return 0;
	}
	rrctl_log_append(process->log, RRCTL_LOG_MARK, request == RRCTL_SELF_EXPORT, 0, label,
			 strlen(label));
	epoch->info.marks += !process->log->failed;
	return 0;
}

long rrctl_handle_getpid(struct rrctl_call *call)
{
	call->plain = true;
	if (call->args[0] != RRCTL_SELF_MAGIC || !rrctl_point_hold(call->thread))
		return rrctl_call_run(call);
	if (call->args[1] == RRCTL_SELF_GATE)
		return rrctl_gate_pass(call->thread, (struct rrctl_gate __user *)call->args[2]);
	return serve(call->thread, call->args[1], (const char __user *)call->args[2],
		     call->args[3]);
}
