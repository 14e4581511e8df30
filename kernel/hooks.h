/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel functions that recorded threads call through us.
 *
 * For each name there is rrctl_wrap_<name>(), which runs in its place, on recorded threads only,
 * and reaches the kernel's own with rrctl_original(<name>). The last three run on every task, and
 * have to put the module.
 */
#ifndef RRCTL_HOOKS_H
#define RRCTL_HOOKS_H

#include <linux/fs.h>
#include <linux/oom.h>
#include <linux/sched.h>
#include <linux/signal_types.h>
#include <linux/static_call.h>

/* clang-format off */
#ifdef CONFIG_X86_VSYSCALL_EMULATION
#define RRCTL_VSYSCALL_HOOK(hook)							\
	hook(bool, emulate_vsyscall, unsigned long error_code, struct pt_regs *regs,	\
	     unsigned long addr)
#else
#define RRCTL_VSYSCALL_HOOK(hook)
#endif

#define RRCTL_HOOKS(hook)								\
	RRCTL_VSYSCALL_HOOK(hook)							\
	hook(bool, syscall_user_dispatch, struct pt_regs *regs)				\
	hook(void, arch_do_signal_or_restart, struct pt_regs *regs)			\
	hook(bool, get_signal, struct ksignal *ksig)					\
	hook(void, do_coredump, const kernel_siginfo_t *info)				\
	hook(bool, fixup_vdso_exception, struct pt_regs *regs, int trap,		\
	     unsigned long error_code, unsigned long addr)				\
	hook(int, fixup_exception, struct pt_regs *regs, int trap,			\
	     unsigned long error_code, unsigned long addr)				\
	hook(void, __rseq_handle_notify_resume, struct ksignal *ksig, struct pt_regs *regs) \
	hook(void, wake_up_new_task, struct task_struct *child)				\
	hook(struct pid *, alloc_pid, struct pid_namespace *ns, pid_t *ids, size_t count) \
	hook(void, exit_mm_release, struct task_struct *task, struct mm_struct *mm)	\
	hook(int, do_truncate, void *idmap, struct dentry *dentry, loff_t length,	\
	     unsigned int time_attributes, struct file *file)				\
	hook(long, __x64_sys_process_vm_writev, const struct pt_regs *regs)		\
	hook(bool, out_of_memory, struct oom_control *control)				\
	hook(void, __bad_area_nosemaphore, struct pt_regs *regs, unsigned long error,	\
	     unsigned long addr, u32 key, int code)
/* clang-format on */

#define RRCTL_DECLARE_HOOK(type, name, ...)  \
	type rrctl_wrap_##name(__VA_ARGS__); \
	DECLARE_STATIC_CALL(rrctl_original_##name, rrctl_wrap_##name);
RRCTL_HOOKS(RRCTL_DECLARE_HOOK)

#define rrctl_original(name) static_call(rrctl_original_##name)

int rrctl_hooks_init(void);
void rrctl_hooks_deinit(void);

#endif /* RRCTL_HOOKS_H */
