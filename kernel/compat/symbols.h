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
#include <linux/fdtable.h>
#include <linux/fs_struct.h>
#include <linux/ftrace.h>
#include <linux/file.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/mmu_context.h>
#include <linux/pagewalk.h>
#include <linux/pid.h>
#include <linux/pipe_fs_i.h>
#include <linux/ptrace.h>
#include <linux/rmap.h>
#include <linux/sched/mm.h>
#include <linux/security.h>
#include <linux/shmem_fs.h>
#include <linux/static_call.h>
#include <linux/task_work.h>
#include <linux/version.h>

/* It needs struct file. */
#include <linux/eventpoll.h>

/* asm/tlbflush.h hides this from modules. An end of -1 stands for everything. */
void flush_tlb_mm_range(struct mm_struct *mm, unsigned long start, unsigned long end,
			unsigned int stride_shift, bool freed_tables);

/* Its header is private to arch/x86/kernel/fpu. */
int copy_uabi_from_kernel_to_xstate(struct fpstate *fpstate, const void *kbuf, u32 *pkru);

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

/*
 * What a task keeps on behalf of its address space: "mm: convert mm's rss stats into percpu_counter"
 * removed one thing in 6.2, and "sched: Introduce per-memory-map concurrency ID" added one in 6.3.
 */
#if defined(SPLIT_RSS_COUNTING) && LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
#define RRCTL_SWITCH_IMPORTS(import) import(sync_mm_rss)
#define rrctl_before_mm_switch() rrctl_import(sync_mm_rss)(current->mm)
#define rrctl_after_mm_switch() ((void)0)
#elif defined(CONFIG_SCHED_MM_CID)
#define RRCTL_SWITCH_IMPORTS(import) \
	import(sched_mm_cid_before_execve) import(sched_mm_cid_after_execve)
#define rrctl_before_mm_switch() rrctl_import(sched_mm_cid_before_execve)(current)
#define rrctl_after_mm_switch() rrctl_import(sched_mm_cid_after_execve)(current)
#else
#define RRCTL_SWITCH_IMPORTS(import)
#define rrctl_before_mm_switch() ((void)0)
#define rrctl_after_mm_switch() ((void)0)
#endif

/* "mm/mglru: add CONFIG_LRU_GEN_WALKS_MMU", in 6.8. */
#if defined(CONFIG_LRU_GEN_WALKS_MMU) || \
	(defined(CONFIG_LRU_GEN) && LINUX_VERSION_CODE < KERNEL_VERSION(6, 8, 0))
#define RRCTL_LRU_IMPORT(import) import(lru_gen_add_mm)
#define rrctl_lru_gen_add_mm(mm) rrctl_import(lru_gen_add_mm)(mm)
#else
#define RRCTL_LRU_IMPORT(import)
#define rrctl_lru_gen_add_mm(mm) ((void)0)
#endif

/* "file: s/close_fd_get_file()/file_close_fd()/g", in 6.8. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 8, 0)
#define RRCTL_CLOSE_IMPORT(import) import(file_close_fd)
#define rrctl_file_close_fd(fd) rrctl_import(file_close_fd)(fd)
#else
#define RRCTL_CLOSE_IMPORT(import) import(close_fd_get_file)
#define rrctl_file_close_fd(fd) rrctl_import(close_fd_get_file)(fd)
#endif

#ifdef CONFIG_MEMCG
#define RRCTL_MEMCG_IMPORT(import) import(memcg_page_state)
#else
#define RRCTL_MEMCG_IMPORT(import)
#endif

/* clang-format off */
#define RRCTL_IMPORTS(import)			\
	RRCTL_SWITCH_IMPORTS(import)		\
	RRCTL_CLOSE_IMPORT(import)		\
	RRCTL_LRU_IMPORT(import)		\
	RRCTL_MEMCG_IMPORT(import)		\
	RRCTL_PTE_IMPORT(import)		\
	RRCTL_ENTRY_IMPORT(import)		\
	import(__set_task_comm)			\
	import(_install_special_mapping)	\
	import(access_remote_vm)		\
	import(anon_vma_clone)			\
	import(anon_vma_fork)			\
	import(copy_page_range)			\
	import(copy_uabi_from_kernel_to_xstate)	\
	import(create_pipe_files)		\
	import(do_epoll_ctl)			\
	import(fget_task)			\
	import(flush_tlb_mm_range)		\
	import(fpu_sync_fpstate)		\
	import(ftrace_location)			\
	import(get_mm_exe_file)			\
	import(insert_vm_struct)		\
	import(membarrier_update_current_mm)	\
	import(mm_alloc)			\
	import(pidfd_get_pid)			\
	import(ptrace_may_access)		\
	import(put_files_struct)		\
	import(replace_fd)			\
	import(security_capable)		\
	import(set_close_on_exec)		\
	import(set_fs_pwd)			\
	import(set_mm_exe_file)			\
	import(shmem_kernel_file_setup)		\
	import(switch_mm_irqs_off)		\
	import(task_call_func)			\
	import(task_work_add)			\
	import(vm_area_alloc)			\
	import(vm_area_free)			\
	import(vm_stat_account)			\
	import(wake_up_state)			\
	import(walk_page_range)			\
	import(x64_sys_call)			\
	import(xstateregs_get)			\
	import(zap_page_range_single)
/* clang-format on */

#define RRCTL_DECLARE_IMPORT(name) DECLARE_STATIC_CALL(rrctl_import_##name, name);
RRCTL_IMPORTS(RRCTL_DECLARE_IMPORT)

#define rrctl_import(name) static_call(rrctl_import_##name)

int rrctl_symbols_init(void);
unsigned long rrctl_symbols_find(const char *name);

#endif /* RRCTL_COMPAT_SYMBOLS_H */
