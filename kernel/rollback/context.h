/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_CONTEXT_H
#define RRCTL_ROLLBACK_CONTEXT_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/ptrace.h>
#include <linux/signal_types.h>

#include "rollback/confinement.h"
#include "rollback/openings.h"

struct rrctl_process;

/* What the kernel knew of one thread. */
struct rrctl_thread_context {
	pid_t tid;	     /* as its process sees it */
	struct pt_regs regs; /* to go on with: a call under way is made again */
	struct restart_block restart;
	sigset_t blocked;
	stack_t signal_stack;
	struct robust_list_head __user *robust_list;
	int __user *clear_child_tid;
	struct rseq __user *rseq;
	u32 rseq_size;
	u32 rseq_signature;
	char name[TASK_COMM_LEN];
	const struct cred *cred; /* a reference, so that its address means the same later */
	struct rrctl_confinement confinement;
};

/* What a rollback needs beside a checkpoint's memory and vector registers. It is never exported. */
struct rrctl_context {
	struct kref refs;
	struct list_head in_process;
	bool is_complete; /* it has been taken */

	/* Constant. */
	u64 exec_id;
	bool has_lodgers;
	unsigned long brk;
	unsigned long default_vm_flags;
	u16 allocated_keys;
	s16 execute_only_key;
	int umask;
	struct k_sigaction actions[_NSIG];
	size_t nr_threads;
	struct rrctl_thread_context *threads; /* in the checkpoint's order */

	struct mutex lock; /* guards the paths in the rest; outside a checkpoint's locks */
	struct path directory;
	struct rrctl_openings descriptors;
	struct rrctl_openings shared;
};

struct rrctl_context *rrctl_context_create(struct rrctl_process *process);
void rrctl_contexts_visit(struct rrctl_process *process,
			  void (*visit)(struct rrctl_context *, void *), void *argument);
void rrctl_contexts_let_go(struct rrctl_process *process);

/* Each of these accepts NULL. */
void rrctl_context_hold_shared(struct rrctl_context *context, const struct rrctl_layout *layout);
void rrctl_context_put(struct rrctl_context *context);
size_t rrctl_context_bytes(const struct rrctl_context *context);
bool rrctl_context_relieve(struct rrctl_context *context);

#endif /* RRCTL_ROLLBACK_CONTEXT_H */
