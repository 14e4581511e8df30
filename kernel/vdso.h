/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_VDSO_H
#define RRCTL_VDSO_H

#include <linux/mutex.h>
#include <linux/ptrace.h>
#include <linux/rrctl.h>
#include <linux/sizes.h>

/* What has been changed in a process's vDSO. */
struct rrctl_vdso_patch {
	u32 offsets[RRCTL_NR_VDSO]; /* 0 if that function is as it was */
	u64 originals[RRCTL_NR_VDSO];
};

enum rrctl_vdso_state {
	RRCTL_VDSO_ORIGINAL,
	RRCTL_VDSO_DRAINING, /* it is redirected, but a thread was inside it then */
	RRCTL_VDSO_READY,
};

struct rrctl_vdso {
	struct mutex lock; /* guards the patch, since threads leave without the token */
	struct rrctl_vdso_patch patch;
};

int rrctl_vdso_redirect(struct rrctl_vdso *vdso, const u32 *offsets);
void rrctl_vdso_inherit(struct rrctl_vdso *vdso, struct rrctl_vdso *parent);
void rrctl_vdso_forget(struct rrctl_vdso *vdso);
void rrctl_vdso_restore(struct rrctl_vdso *vdso);
void rrctl_vdso_restore_child(struct rrctl_vdso *vdso, struct task_struct *child);
bool rrctl_vdso_is_under_patch(const u32 *offsets, unsigned long addr);
bool rrctl_vdso_is_original_code(const u32 *offsets, unsigned long addr);
bool rrctl_vdso_is_about_to_call(const struct pt_regs *regs);
bool rrctl_vdso_made_call(const struct pt_regs *regs);

/* A quick test, which is false for nearly every other call. */
static inline bool rrctl_vdso_is_near(const struct pt_regs *regs)
{
	return regs->ip - (unsigned long)current->mm->context.vdso < SZ_32K;
}

#endif /* RRCTL_VDSO_H */
