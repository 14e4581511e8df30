// SPDX-License-Identifier: GPL-2.0
/* ipc.c - System V's messages, semaphores and segments. */
#include <linux/msg.h>
#include <linux/sem.h>
#include <linux/shm.h>
#include <linux/uaccess.h>
#include <uapi/linux/shm.h>

#include "syscall/request.h"
#include "thread.h"

long rrctl_handle_shmctl(struct rrctl_call *call)
{
	switch ((int)call->args[1]) {
	case IPC_STAT:
	case SHM_STAT:
	case SHM_STAT_ANY:
		return rrctl_run_filling(call, 2, sizeof(struct shmid64_ds));
	case IPC_INFO:
		return rrctl_run_filling(call, 2, sizeof(struct shminfo64));
	case SHM_INFO:
		return rrctl_run_filling(call, 2, sizeof(struct shm_info));
	case IPC_SET:
	case IPC_RMID:
	case SHM_LOCK:
	case SHM_UNLOCK:
		return rrctl_call_run(call);
	default:
		return rrctl_call_run_irrevocable(call);
	}
}

long rrctl_handle_msgctl(struct rrctl_call *call)
{
	switch ((int)call->args[1]) {
	case IPC_STAT:
	case MSG_STAT:
	case MSG_STAT_ANY:
		return rrctl_run_filling(call, 2, sizeof(struct msqid64_ds));
	case IPC_INFO:
	case MSG_INFO:
		return rrctl_run_filling(call, 2, sizeof(struct msginfo));
	case IPC_SET:
	case IPC_RMID:
		return rrctl_call_run(call);
	default:
		return rrctl_call_run_irrevocable(call);
	}
}

/* The message's type comes first, and the result leaves it out. */
long rrctl_handle_msgrcv(struct rrctl_call *call)
{
	if (call->args[4] & IPC_NOWAIT)
		call->waits = false;
	if ((long)call->args[2] >= 0)
		rrctl_call_counts(call, 1, sizeof(long) + call->args[2], 1);
	if (call->nr_buffers)
		call->buffers[0].head = sizeof(long);
	return rrctl_call_run(call);
}

/* Only the call itself tells a set's size, and only to user memory. */
static long count_semaphores(struct rrctl_call *call)
{
	struct rrctl_scratch *scratch = &call->thread->scratch;
	bool was_mapped = scratch->file;
	struct semid64_ds __user *status = rrctl_scratch_reserve(scratch, sizeof(*status));
	struct pt_regs regs = { .di = call->args[0], .dx = IPC_STAT, .r10 = (unsigned long)status };
	long count;

	if (!status)
		return -ENOMEM;
	count = rrctl_run_with(call, &regs);
	if (!count && get_user(count, &status->sem_nsems))
		count = -EFAULT;
	if (!was_mapped)
		rrctl_scratch_deinit(scratch);
	return count;
}

static long get_all_semaphores(struct rrctl_call *call)
{
	long count;

	if (rrctl_process_is_stopped(call->thread->process))
		return rrctl_call_run(call);
	count = count_semaphores(call);
	if (count < 0)
		return rrctl_call_run_irrevocable(call);
	return rrctl_run_filling(call, 3, count * sizeof(short));
}

long rrctl_handle_semctl(struct rrctl_call *call)
{
	switch ((int)call->args[2]) {
	case IPC_STAT:
	case SEM_STAT:
	case SEM_STAT_ANY:
		return rrctl_run_filling(call, 3, sizeof(struct semid64_ds));
	case IPC_INFO:
	case SEM_INFO:
		return rrctl_run_filling(call, 3, sizeof(struct seminfo));
	case GETALL:
		return get_all_semaphores(call);
	case IPC_SET:
	case IPC_RMID:
	case GETPID:
	case GETVAL:
	case GETNCNT:
	case GETZCNT:
	case SETVAL:
	case SETALL:
		return rrctl_call_run(call);
	default:
		return rrctl_call_run_irrevocable(call);
	}
}
