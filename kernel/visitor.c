// SPDX-License-Identifier: GPL-2.0
/*
 * visitor.c - logs what process_vm_writev() stores in a recorded process, whoever calls it.
 * The caller takes the target's token, like one more thread, so the bytes land between two segments.
 */
#include <linux/module.h>

#include "access.h"
#include "hooks.h"
#include "point.h"
#include "registry.h"

/* The caller holds @process's token. */
static long write_and_log(struct rrctl_process *process, struct task_struct *task,
			  const struct pt_regs *regs)
{
	long ret = rrctl_original(__x64_sys_process_vm_writev)(regs);
	const struct iovec __user *next = (const void __user *)regs->r10;
	struct mm_struct *mm = ret > 0 ? get_task_mm(task) : NULL;
	struct iovec part;

	if (!mm)
		return ret;
	for (size_t left = ret, count = regs->r8; left && count && mm == process->mm; count--) {
		if (copy_from_user(&part, next++, sizeof(part)))
			break;
		part.iov_len = min(part.iov_len, left);
		rrctl_log_remote(process->log, mm, (unsigned long)part.iov_base, part.iov_len);
		rrctl_sharing_note_stored(process, (unsigned long)part.iov_base, part.iov_len);
		left -= part.iov_len;
	}
	mmput(mm);
	return ret;
}

static bool take_tokens(struct rrctl_thread *visitor)
{
	struct rrctl_process *process = visitor->process;

	if (!rrctl_token_wait(&process->token, visitor) || !rrctl_lanes_await_all(visitor))
		return false;
	/* Only one of its own threads can make its views. */
	return !process->sharer.shares || process->sharer.is_new || rrctl_sharing_take(visitor);
}

static long visit(struct rrctl_process *process, struct task_struct *task,
		  const struct pt_regs *regs)
{
	struct rrctl_thread *self = rrctl_thread_current(), *visitor;
	long ret;

	if (self && self->stray)
		self = NULL;
	if (self && self->process == process && rrctl_point_hold_all(self))
		return write_and_log(process, task, regs);
	/* The target may be waiting for one of its own tokens. */
	if (self)
		rrctl_point_yield(self);

	visitor = rrctl_thread_create_visitor(process);
	if (!visitor)
		rrctl_process_stop(process, RRCTL_STOP_MEMORY, 0);
	if (visitor && take_tokens(visitor))
		ret = write_and_log(process, task, regs);
	else
		ret = rrctl_original(__x64_sys_process_vm_writev)(regs);
	if (visitor)
		rrctl_thread_release_tokens(visitor);
	rrctl_thread_put(visitor);
	return ret;
}

/* Runs on any task, for which the module has been pinned. */
long rrctl_wrap___x64_sys_process_vm_writev(const struct pt_regs *regs)
{
	struct rrctl_process *process = NULL;
	struct task_struct *task;
	long ret;

	rcu_read_lock();
	task = get_pid_task(find_vpid(regs->di), PIDTYPE_PID);
	rcu_read_unlock();
	if (task)
		process = rrctl_registry_get_process(task);

	/* One that is about to be refused must not hold the process up. */
	if (process && rrctl_access_task(task))
		ret = visit(process, task, regs);
	else
		ret = rrctl_original(__x64_sys_process_vm_writev)(regs);
	rrctl_process_put(process);
	if (task)
		put_task_struct(task);
	module_put(THIS_MODULE);
	return ret;
}
