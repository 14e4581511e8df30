// SPDX-License-Identifier: GPL-2.0
/* features.c - names what ties a process to the address space that it has now. */
#include "rollback/features.h"

#include <linux/sched/signal.h>
#include <linux/userfaultfd_k.h>

#include "compat/mm.h"
#include "compat/sched.h"
#include "descriptors.h"
#include "thread.h"

static int refuse(struct rrctl_findings *findings, const char *name)
{
	return name ? rrctl_findings_refuse(findings, RRCTL_OBSTACLE_FEATURE, 0, 0, name) : 0;
}

static const char *feature_of_task(const struct task_struct *task)
{
#ifdef CONFIG_IO_URING
	if (READ_ONCE(task->io_uring))
		return "io_uring";
#endif
#ifdef CONFIG_X86_USER_SHADOW_STACK
	if (READ_ONCE(task->thread.features))
		return "a shadow stack";
#endif
	return NULL;
}

/* Whether its threads can leave that at all, even for a while. */
int rrctl_features_check_threads(struct rrctl_process *process, struct rrctl_findings *findings)
{
	struct rrctl_thread *thread;
	const char *name = NULL;

	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling)
		name = name ?: feature_of_task(thread->task);
	spin_unlock(&process->threads_lock);
	return refuse(findings, name);
}

static const char *feature_of_group(struct task_struct *member)
{
	struct task_struct *task;
	const char *name = NULL;

	rcu_read_lock();
	if (!pid_alive(member))
		goto out;
	for_each_thread(member, task) {
		const void *files = READ_ONCE(task->files), *fs = READ_ONCE(task->fs);

		if (READ_ONCE(task->flags) & PF_EXITING)
			continue;
		if (task->flags & RRCTL_PF_WORKER)
			name = "worker threads of the kernel's";
		else if ((files != READ_ONCE(member->files) || fs != READ_ONCE(member->fs)) &&
			 !(READ_ONCE(member->flags) & PF_EXITING))
			name = "a thread with descriptors or a directory of its own";
	}
out:
	rcu_read_unlock();
	return name;
}

static const char *feature_of_space(const struct rrctl_process *process, struct mm_struct *mm)
{
	if (READ_ONCE(process->nr_lodgers) || test_bit(MMF_MULTIPROCESS, &mm->flags))
		return RRCTL_FEATURE_LODGERS;
#ifdef CONFIG_AIO
	if (rcu_access_pointer(mm->ioctx_table))
		return "asynchronous I/O";
#endif
#ifdef CONFIG_MODIFY_LDT_SYSCALL
	if (READ_ONCE(mm->context.ldt))
		return "a local descriptor table";
#endif
	if (rrctl_mm_masks_addresses(mm))
		return "linear address masking";
	/* Virtual machines and other devices are known by what they have mapped. */
	return atomic64_read(&mm->pinned_vm) ? "memory that is pinned for a device" : NULL;
}

int rrctl_features_check_mapping(vm_flags_t flags, struct rrctl_findings *findings)
{
	if (flags & VM_SHADOW_STACK)
		return refuse(findings, "a shadow stack");
	return refuse(findings, flags & __VM_UFFD_FLAGS ? "userfaultfd" : NULL);
}

static vm_flags_t flags_of_all_mappings(void)
{
	VMA_ITERATOR(iterator, current->mm, 0);
	struct vm_area_struct *vma;
	vm_flags_t flags = 0;

	mmap_read_lock(current->mm);
	for_each_vma(iterator, vma)
		flags |= vma->vm_flags;
	mmap_read_unlock(current->mm);
	return flags;
}

/* Whether it can do without it for good. */
int rrctl_features_check_process(struct rrctl_process *process, struct rrctl_findings *findings)
{
	struct task_struct *task = rrctl_process_get_task(process);
	const char *name;

	if (!task)
		return -EOWNERDEAD;
	name = feature_of_group(task) ?: feature_of_space(process, current->mm);
	/* Closing and opening its files could wait for one of its own threads, which are all ours. */
	if (!name && rrctl_descriptors_serve_fuse(task))
		name = "a FUSE device";
	put_task_struct(task);
	return rrctl_features_check_threads(process, findings) ?:
		       refuse(findings, name)		       ?:
		       rrctl_features_check_mapping(flags_of_all_mappings(), findings);
}
