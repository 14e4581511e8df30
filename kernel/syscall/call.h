/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SYSCALL_CALL_H
#define RRCTL_SYSCALL_CALL_H

#include <asm/unistd.h>
#include <linux/hash.h>
#include <linux/ptrace.h>
#include <linux/socket.h>
#include <linux/uio.h>

#include "syscall/output.h"
#include "syscall/reference.h"
#include "syscall/scratch.h"

#define RRCTL_CALL_BUFFERS 4
/* One call in 64 is timed. */
#define RRCTL_SAMPLE_BITS 6

struct rrctl_log;
struct rrctl_thread;

/* How much of a buffer a call writes. See linux/rrctl_calls.h. */
enum rrctl_fill {
	RRCTL_FILLED,
	RRCTL_UPDATED,
	RRCTL_COUNTED,
	RRCTL_VECTOR,
};

/* Memory that a call may write. */
struct rrctl_buffer {
	void __user *addr;
	size_t size; /* for a vector, of all its parts */
	enum rrctl_fill fill;
	unsigned int unit; /* of a counted one */
	u8 head;	   /* bytes that come before the counted ones */
	bool miscounted;   /* the result does not say which bytes were written */
	/* The pointer to it is argument number @place, or at that offset in the first buffer. */
	bool nested;
	unsigned int place;
	void __user *scratch; /* where the kernel is told that it is, or NULL */
};

/* The call that a thread is making, or that it made last. */
struct rrctl_call {
	struct rrctl_thread *thread;
	struct pt_regs *regs;
	unsigned int nr;
	unsigned long args[6];
	bool waits;
	bool plain;	  /* of the registers, it changes only rax */
	bool undescribed; /* the buffers below are not the whole truth */
	bool restartable; /* restart_syscall would write to the same buffers */
	bool unfinished;  /* it is writing straight to those, perhaps without the token */
	bool faulted;	  /* a store failed, so the result may not count those before it */
	bool returned;	  /* with @result; read by whoever holds the token meanwhile */
	long result;
	unsigned int first_nr; /* what a restart_syscall goes on with */
	unsigned int nr_buffers;
	struct rrctl_buffer buffers[RRCTL_CALL_BUFFERS];
	struct rrctl_origin origin;

	/* Its one vector, which is either written or sent. */
	bool sends;
	struct rrctl_target target;
	unsigned int nr_parts;
	struct iovec *parts;
	struct iovec few_parts[UIO_FASTIOV];
};

void rrctl_call_deinit(struct rrctl_call *call);
long rrctl_call_make(struct rrctl_call *call, struct pt_regs *regs, unsigned int nr);
long rrctl_call_invoke_with(unsigned int nr, const struct pt_regs *regs);
long rrctl_call_invoke(unsigned int nr, unsigned long arg0, unsigned long arg1, unsigned long arg2);

/* A handler describes the call with these, and then runs it in one of the ways below. */
void rrctl_call_fills(struct rrctl_call *call, unsigned int arg, enum rrctl_fill fill, size_t size);
void rrctl_call_counts(struct rrctl_call *call, unsigned int arg, size_t count, unsigned int unit);
void rrctl_call_fills_sized(struct rrctl_call *call, unsigned int arg, unsigned int size_arg,
			    size_t max_size);
void rrctl_call_updates_sized(struct rrctl_call *call, unsigned int arg, unsigned int size_arg);
void rrctl_call_fills_nested(struct rrctl_call *call, size_t offset, void __user *addr,
			     size_t size);
void rrctl_call_scatters(struct rrctl_call *call, bool nested, unsigned int place,
			 const void __user *vector, size_t count);
void rrctl_call_sends(struct rrctl_call *call, const void __user *addr, size_t size);
void rrctl_call_gathers(struct rrctl_call *call, const void __user *vector, size_t count);

long rrctl_call_run(struct rrctl_call *call);
long rrctl_call_run_irrevocable(struct rrctl_call *call);
long rrctl_call_run_unlogged(struct rrctl_call *call);
bool rrctl_call_log_unfinished(struct rrctl_log *log, const struct rrctl_call *call);
void rrctl_call_log_clone(struct rrctl_call *call);

static inline bool rrctl_call_is_sampled(u64 event)
{
	return !hash_64(event, RRCTL_SAMPLE_BITS);
}

/* Until a call has a result, it has this one. */
static inline bool rrctl_call_is_under_way(const struct pt_regs *regs)
{
	return (int)regs->orig_ax >= 0 && regs->ax == -ENOSYS;
}

static inline bool rrctl_call_waits_for_all(const struct pt_regs *regs)
{
	return (regs->orig_ax == __NR_recvfrom && (regs->r10 & MSG_WAITALL)) ||
	       (regs->orig_ax == __NR_recvmsg && (regs->dx & MSG_WAITALL));
}

static inline void rrctl_call_forget_restart(struct rrctl_call *call)
{
	call->restartable = false;
}

/* Whether its call's result does not say how much of it was written. */
static inline bool rrctl_buffer_is_compared(const struct rrctl_buffer *buffer)
{
	return buffer->fill == RRCTL_FILLED || buffer->fill == RRCTL_UPDATED || buffer->miscounted;
}

/* How much of @buffer a call with this result may have written. */
static inline size_t rrctl_buffer_written(const struct rrctl_buffer *buffer, long ret)
{
	if (buffer->fill == RRCTL_UPDATED || ret == -EFAULT)
		return buffer->size;
	if (ret < 0)
		return 0;
	if (buffer->fill == RRCTL_FILLED || buffer->miscounted)
		return buffer->size;
	return min(buffer->size, buffer->head + (size_t)ret * buffer->unit);
}

#endif /* RRCTL_SYSCALL_CALL_H */
