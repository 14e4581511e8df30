/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Functions that the kernel does not export.
 *
 * They are called only through static calls, which are direct: most of them lack ENDBR, so a call
 * through a pointer would fault on a CPU with indirect branch tracking.
 */
#ifndef RRCTL_COMPAT_SYMBOLS_H
#define RRCTL_COMPAT_SYMBOLS_H

#include <asm/fpu/api.h>
#include <asm/fpu/regset.h>
#include <asm/syscall.h>
#include <linux/entry-common.h>
#include <linux/ftrace.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/pagewalk.h>
#include <linux/pid.h>
#include <linux/ptrace.h>
#include <linux/rmap.h>
#include <linux/sched/mm.h>
#include <linux/security.h>
#include <linux/shmem_fs.h>
#include <linux/static_call.h>
#include <linux/task_work.h>
#include <linux/version.h>

/* asm/tlbflush.h hides this from modules. An end of -1 stands for everything. */
void flush_tlb_mm_range(struct mm_struct *mm, unsigned long start, unsigned long end,
			unsigned int stride_shift, bool freed_tables);

/* "entry: Move syscall_enter_from_user_mode() to header file", in 6.8. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 8, 0)
#define RRCTL_ENTRY_IMPORT(import) import(syscall_trace_enter)
#define rrctl_entry_checks(regs, nr) \
	rrctl_import(syscall_trace_enter)(regs, nr, READ_ONCE(current_thread_info()->syscall_work))
#else
#define RRCTL_ENTRY_IMPORT(import) import(syscall_enter_from_user_mode_work)
#define rrctl_entry_checks(regs, nr) rrctl_import(syscall_enter_from_user_mode_work)(regs, nr)
#endif

/* "mm/pgtable: allow pte_offset_map[_lock]() to fail", in 6.5. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 5, 0)
#define RRCTL_PTE_IMPORT(import) import(__pte_offset_map_lock)
#define rrctl_pte_try_map_lock(entries, mm, pmd, addr, lock)                                \
	__cond_lock(RCU, __cond_lock(lock, (entries) = rrctl_import(__pte_offset_map_lock)( \
						   mm, pmd, addr, &(lock))))
#else
#define RRCTL_PTE_IMPORT(import)
#define rrctl_pte_try_map_lock(entries, mm, pmd, addr, lock) \
	((entries) = pte_offset_map_lock(mm, pmd, addr, &(lock)), true)
#endif

/* clang-format off */
#define RRCTL_IMPORTS(import)		\
	RRCTL_PTE_IMPORT(import)	\
	RRCTL_ENTRY_IMPORT(import)	\
	import(access_remote_vm)	\
	import(anon_vma_fork)		\
	import(copy_page_range)		\
	import(fget_task)		\
	import(flush_tlb_mm_range)	\
	import(fpu_sync_fpstate)	\
	import(ftrace_location)		\
	import(insert_vm_struct)	\
	import(mm_alloc)		\
	import(pidfd_get_pid)		\
	import(ptrace_may_access)	\
	import(security_capable)	\
	import(shmem_kernel_file_setup)	\
	import(task_call_func)		\
	import(task_work_add)		\
	import(vm_area_alloc)		\
	import(vm_area_free)		\
	import(walk_page_range)		\
	import(x64_sys_call)		\
	import(xstateregs_get)		\
	import(zap_page_range_single)
/* clang-format on */

#define RRCTL_DECLARE_IMPORT(name) DECLARE_STATIC_CALL(rrctl_import_##name, name);
RRCTL_IMPORTS(RRCTL_DECLARE_IMPORT)

#define rrctl_import(name) static_call(rrctl_import_##name)

int rrctl_symbols_init(void);
unsigned long rrctl_symbols_find(const char *name);

#endif /* RRCTL_COMPAT_SYMBOLS_H */
