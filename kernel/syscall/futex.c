// SPDX-License-Identifier: GPL-2.0
/* futex.c - the futex call, some of whose operations write to the futex. */
#include <uapi/linux/futex.h>

#include "point.h"
#include "syscall/handlers.h"

/*
 * The kernel marks a priority-inheriting futex as contended before it sleeps, and must do so in
 * place. Whoever gets the token next logs the word, before its own code can see it.
 */
static long run_locking(struct rrctl_call *call, u32 __user *word)
{
	struct rrctl_thread *thread = call->thread;
	long ret;

	/* The kernel writes to it whenever it likes, and only the token keeps others from seeing that. */
	rrctl_governor_retreat(thread, RRCTL_SERIAL_CONTENDED);
	if (rrctl_point_hold(thread))
		thread->process->unlogged_futex = word;
	rrctl_thread_may_pass(thread);
	ret = rrctl_call_run_unlogged(call);
	if (rrctl_point_hold(thread)) {
		thread->process->unlogged_futex = NULL;
		rrctl_log_memory(thread->process->log, word, sizeof(*word));
	}
	return ret;
}

long rrctl_handle_futex(struct rrctl_call *call)
{
	switch ((int)call->args[1] & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
		call->waits = true;
		break;
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
		return run_locking(call, (u32 __user *)call->args[0]);
	case FUTEX_WAIT_REQUEUE_PI:
		return run_locking(call, (u32 __user *)call->args[4]);
	case FUTEX_TRYLOCK_PI:
	case FUTEX_UNLOCK_PI:
		rrctl_call_fills(call, 0, RRCTL_UPDATED, sizeof(u32));
		break;
	case FUTEX_WAKE_OP:
	case FUTEX_CMP_REQUEUE_PI:
		rrctl_call_fills(call, 4, RRCTL_UPDATED, sizeof(u32));
		break;
	case FUTEX_WAKE:
	case FUTEX_WAKE_BITSET:
	case FUTEX_REQUEUE:
	case FUTEX_CMP_REQUEUE:
		break;
	default:
		call->waits = true;
		call->undescribed = true;
	}
	return rrctl_call_run(call);
}
