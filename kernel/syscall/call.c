// SPDX-License-Identifier: GPL-2.0
/* call.c - runs a system call that has been described, and logs what it did. */
#include "syscall/call.h"

#include <linux/nospec.h>
#include <linux/slab.h>

#include "compat/symbols.h"
#include "epoch.h"
#include "parallel/claims.h"
#include "point.h"
#include "pt.h"
#include "rollback/confinement.h"
#include "rollback/ledger.h"
#include "syscall/handlers.h"
#include "syscall/output.h"
#include "syscall/table.h"

/* A call that seems to take longer than this was interrupted. */
#define SAMPLE_MAX_NS (200 * NSEC_PER_USEC)
#define UNFINISHED_MAX SZ_4M

static __always_inline long invoke(const struct pt_regs *regs, unsigned int nr)
{
	if (nr >= NR_syscalls)
		return -ENOSYS;
	return rrctl_import(x64_sys_call)(regs, array_index_nospec(nr, NR_syscalls));
}

/* A call of our own, on the thread's behalf, which no tracer or filter sees. */
long rrctl_call_invoke_with(unsigned int nr, const struct pt_regs *regs)
{
	return invoke(regs, nr);
}

long rrctl_call_invoke(unsigned int nr, unsigned long arg0, unsigned long arg1, unsigned long arg2)
{
	return rrctl_call_invoke_with(nr, &(struct pt_regs){ .di = arg0, .si = arg1, .dx = arg2 });
}

/* It has every page meanwhile, unless it may pass. The caller does the logging. */
long rrctl_call_run_unlogged(struct rrctl_call *call)
{
	bool may_pass = call->thread->may_pass;

	rrctl_point_hold_pages(call->thread);
	WRITE_ONCE(call->thread->may_pass, may_pass);
	return invoke(call->regs, call->nr);
}

long rrctl_call_run_irrevocable(struct rrctl_call *call)
{
	struct rrctl_thread *thread = call->thread;
	struct rrctl_process *process = thread->process;
	struct rrctl_confinement before;
	bool is_confined_anew;
	long ret;

	if (call->target.has_turn)
		rrctl_output_end_turn(call);
	if (!rrctl_point_hold_all(thread))
		return invoke(call->regs, call->nr);
	rrctl_epoch_close_here(process, RRCTL_END_CALL, call->nr);
	rrctl_sharing_publish(process, 0, TASK_SIZE_MAX);
	atomic_inc(&process->irrevocable_calls);
	rrctl_history_note_call(process->history, call->nr);
	rrctl_confinement_get(&before, current);
	if (call->waits)
		rrctl_thread_may_pass(thread);
	ret = invoke(call->regs, call->nr);
	if (!rrctl_point_hold(thread)) {
		atomic_dec(&process->irrevocable_calls);
		return ret;
	}

	/* If others ran meanwhile, they opened an epoch. */
	rrctl_epoch_close(process, NULL, RRCTL_END_RETURN, call->nr);
	atomic_dec(&process->irrevocable_calls);
	is_confined_anew = !rrctl_confinement_is(&before, current);
	rrctl_ledger_note_irrevocable(process->ledger, call->nr, ret, is_confined_anew);
	if (is_confined_anew)
		rrctl_pt_forget(process);
	if (process->started)
		rrctl_process_may_go_on(process);
	return ret;
}

/* The bytes that a result counts, unless they only say what is ready or allowed; and secrets. */
static bool is_payload(const struct rrctl_call *call, const struct rrctl_buffer *buffer)
{
	switch (call->first_nr) {
	case __NR_epoll_wait:
	case __NR_epoll_pwait:
	case __NR_epoll_pwait2:
	case __NR_sched_getaffinity:
		return false;
	case __NR_keyctl:
	case __NR_ptrace:
		return true;
	default:
		return buffer->fill == RRCTL_COUNTED || buffer->fill == RRCTL_VECTOR;
	}
}

static __always_inline void log_stored(struct rrctl_log *log, const struct rrctl_call *call,
				       const struct rrctl_buffer *buffer, void __user *addr,
				       size_t size)
{
	if (unlikely(!rrctl_log_takes_data(log)) && is_payload(call, buffer))
		rrctl_log_payload(log, addr, size);
	else
		rrctl_log_memory(log, addr, size);
}

static __always_inline void log_part(struct rrctl_log *log, const struct rrctl_call *call,
				     const struct rrctl_buffer *buffer, void __user *addr,
				     size_t size)
{
	log_stored(log, call, buffer, addr, size);
	/* Direct I/O sets no dirty bit. */
	if (unlikely(buffer->miscounted))
		rrctl_sharing_note_stored(call->thread->process, (unsigned long)addr, size);
}

static __always_inline void log_buffer(struct rrctl_log *log, const struct rrctl_call *call,
				       const struct rrctl_buffer *buffer, size_t size)
{
	if (buffer->fill != RRCTL_VECTOR) {
		log_part(log, call, buffer, buffer->addr, size);
		return;
	}
	for (unsigned int i = 0; i < call->nr_parts && size; i++) {
		size_t part = min(size, call->parts[i].iov_len);

		log_part(log, call, buffer, call->parts[i].iov_base, part);
		size -= part;
	}
}

/* The call has returned: takes the token back, and lets the process see the results. */
static __always_inline long finish(struct rrctl_call *call, long ret)
{
	bool faulted = false;
	struct rrctl_log *log;

	if (unlikely(call->target.has_turn))
		rrctl_output_end_turn(call);
	call->result = ret;
	smp_store_release(&call->returned, true); /* for a checkpoint, while this waits */
	if (rrctl_point_hold(call->thread))
		rrctl_claim_results(call, ret);
	log = rrctl_point_log(call->thread);
	call->unfinished = false;
	for (unsigned int i = 0; i < call->nr_buffers; i++) {
		const struct rrctl_buffer *buffer = &call->buffers[i];
		ssize_t size = rrctl_buffer_written(buffer, call->faulted ? -EFAULT : ret);

		if (buffer->scratch)
			size = rrctl_scratch_land(call, buffer, ret, &faulted);
		if (likely(!call->origin.file) || !rrctl_reference_log(log, call, size))
			log_buffer(log, call, buffer, size);
	}
	if (call->sends && ret > 0)
		rrctl_output_log_sent(log, call, ret);
	call->restartable = ret == -ERESTART_RESTARTBLOCK;
	return faulted ? -EFAULT : ret;
}

static noinline long run_redirected(struct rrctl_call *call)
{
	struct pt_regs regs = *call->regs;
	long ret;

	if (rrctl_scratch_redirect(call, &regs))
		return rrctl_call_run_irrevocable(call);
	rrctl_thread_may_pass(call->thread);
	ret = finish(call, invoke(&regs, call->nr));
	if (!call->restartable)
		rrctl_scratch_trim(&call->thread->scratch);
	return ret;
}

/* Times our part before and after the call, and takes the wrapper to cost as much as the first. */
static noinline long run_sampled(struct rrctl_call *call)
{
	struct rrctl_thread *thread = call->thread;
	u64 cost_ns = 2 * (ktime_get_mono_fast_ns() - max(thread->point_ns, thread->resumed_ns));
	long ret = invoke(call->regs, call->nr);
	u64 returned_ns = ktime_get_mono_fast_ns();

	ret = finish(call, ret);
	cost_ns += ktime_get_mono_fast_ns() - max(returned_ns, thread->resumed_ns);
	if (rrctl_point_hold(thread))
		rrctl_process_add_cost(thread->process, min_t(u64, cost_ns, SAMPLE_MAX_NS)
								<< RRCTL_SAMPLE_BITS);
	return ret;
}

long rrctl_call_run(struct rrctl_call *call)
{
	struct rrctl_thread *thread = call->thread;
	struct rrctl_process *process = thread->process;

	if (unlikely(call->undescribed))
		return rrctl_call_run_irrevocable(call);
	if (call->sends)
		rrctl_output_prepare(call, call->args[0]);
	if (call->waits) {
		if (call->nr_buffers && rrctl_process_has_company(process) &&
		    !rrctl_process_is_stopped(process))
			return run_redirected(call);
		call->unfinished = true;
		rrctl_thread_may_pass(thread);
	} else {
		rrctl_claim_buffers(call);
	}
	if (unlikely(rrctl_call_is_sampled(process->events)))
		return run_sampled(call);
	return finish(call, invoke(call->regs, call->nr));
}

/* Goes on with the interrupted call, whose description is still here. */
long rrctl_handle_restart(struct rrctl_call *call)
{
	if (!call->restartable) {
		call->nr_buffers = 0;
		call->waits = true;
		return rrctl_call_run_irrevocable(call);
	}
	call->unfinished = true;
	rrctl_thread_may_pass(call->thread);
	return finish(call, invoke(call->regs, call->nr));
}

/*
 * For an errand, which is about to take a checkpoint beside this call. Logs whatever that may have
 * written so far. Returns false if that is too much, or is not known.
 */
bool rrctl_call_log_unfinished(struct rrctl_log *log, const struct rrctl_call *call)
{
	unsigned int nr_parts = READ_ONCE(call->nr_parts);

	if (!READ_ONCE(call->unfinished))
		return true;
	if (call->nr == __NR_recvmmsg)
		return false;
	for (unsigned int i = 0; i < READ_ONCE(call->nr_buffers); i++) {
		const struct rrctl_buffer *buffer = &call->buffers[i];

		/* A longer vector is freed without the token, should the recording stop. */
		if (buffer->size > UNFINISHED_MAX ||
		    (buffer->fill == RRCTL_VECTOR && nr_parts > UIO_FASTIOV))
			return false;
		if (buffer->fill != RRCTL_VECTOR)
			log_stored(log, call, buffer, buffer->addr, buffer->size);
		for (unsigned int j = 0; buffer->fill == RRCTL_VECTOR && j < nr_parts; j++)
			rrctl_log_payload(log, call->few_parts[j].iov_base,
					  call->few_parts[j].iov_len);
	}
	return true;
}

void rrctl_call_deinit(struct rrctl_call *call)
{
	if (unlikely(call->parts != call->few_parts))
		kfree(call->parts);
	call->parts = call->few_parts;
}

long rrctl_call_make(struct rrctl_call *call, struct pt_regs *regs, unsigned int nr)
{
	rrctl_call_deinit(call);
	call->regs = regs;
	call->nr = nr;
	call->faulted = false;
	if (likely(nr != __NR_restart_syscall)) {
		call->first_nr = nr;
		call->args[0] = regs->di;
		call->args[1] = regs->si;
		call->args[2] = regs->dx;
		call->args[3] = regs->r10;
		call->args[4] = regs->r8;
		call->args[5] = regs->r9;
		call->nr_buffers = 0;
		call->nr_parts = 0;
		call->sends = false;
		call->undescribed = false;
		call->restartable = false;
	}
	return rrctl_table_dispatch(call);
}
