/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SYSCALL_SCRATCH_H
#define RRCTL_SYSCALL_SCRATCH_H

#include <linux/mm_types.h>
#include <linux/ptrace.h>

struct iovec;
struct rrctl_buffer;
struct rrctl_call;

/* A thread's own. It is mapped at the first need, and left out of logs and checkpoints. */
struct rrctl_scratch {
	struct file *file;
	unsigned long start;
	size_t size;
	void *bounce; /* two pages */
};

void rrctl_scratch_deinit(struct rrctl_scratch *scratch);
void rrctl_scratch_trim(struct rrctl_scratch *scratch);
bool rrctl_scratch_owns(const struct vm_area_struct *vma);
int rrctl_scratch_redirect(struct rrctl_call *call, struct pt_regs *regs);
void rrctl_scratch_release_restart(struct rrctl_call *call);
size_t rrctl_scratch_land(struct rrctl_call *call, const struct rrctl_buffer *buffer, long ret,
			  bool *faulted);

void __user *rrctl_scratch_reserve(struct rrctl_scratch *scratch, size_t size);
bool rrctl_scratch_can_land(const void __user *addr, size_t size);
bool rrctl_scratch_copy(struct rrctl_scratch *scratch, void __user *to, const void __user *from,
			size_t size);
bool rrctl_scratch_scatter(struct rrctl_scratch *scratch, const struct iovec *parts,
			   const void __user *from, size_t size);

#endif /* RRCTL_SYSCALL_SCRATCH_H */
