// SPDX-License-Identifier: GPL-2.0
/*
 * sites.c - makes RDRAND, RDSEED and RDPID fault, where CPUID cannot be trapped to hide them.
 *
 * Telling instructions from data is for user space, which is asked once about each file. One byte of
 * each is then replaced in the process's private copy of the page, and trap.c does the rest. The same
 * answer says whether the file's code could see the keys of a parallel run.
 */
#include "sites.h"

#include <linux/file.h>
#include <linux/slab.h>

#include "compat/symbols.h"
#include "gfp.h"
#include "point.h"

#define PATIENCE (10 * HZ)
/* Files without sites can be asked about again. The others are needed to undo the changes. */
#define EMPTY_FILES_MAX 4096
#define ALL_SITES_MAX (64 * RRCTL_SITES_MAX)

#define OPCODE_ESCAPE 0x0f
#define OPCODE_RANDOM 0xc7

struct rrctl_code {
	struct hlist_node node;
	struct rrctl_file_info info;
	u32 count;
	u64 offsets[];
};

/* A private, executable and read-only mapping of a file. */
struct text {
	unsigned long start;
	unsigned long end;
	u64 offset;
	struct file *file;
};

void rrctl_sites_init(struct rrctl_sites_table *table)
{
	mutex_init(&table->asking);
	mutex_init(&table->lock);
	hash_init(table->files);
	init_waitqueue_head(&table->changed);
}

static void forget(struct rrctl_sites_table *table, bool all)
{
	struct hlist_node *next;
	struct rrctl_code *code;
	unsigned int bucket;

	hash_for_each_safe(table->files, bucket, next, code, node) {
		if (all || !code->count) {
			hash_del(&code->node);
			kfree(code);
		}
	}
	table->nr_empty = 0;
}

void rrctl_sites_deinit(struct rrctl_sites_table *table)
{
	forget(table, true);
}

void rrctl_sites_finish(struct rrctl_sites_table *table)
{
	WRITE_ONCE(table->finished, true);
	wake_up_all(&table->changed);
}

/* The client has gone, or has once failed to answer: nobody is to wait for it again. */
void rrctl_sites_abandon(struct rrctl_sites_table *table)
{
	WRITE_ONCE(table->abandoned, true);
	wake_up_all(&table->changed);
}

static bool is_version(const struct rrctl_code *code, const struct rrctl_file_info *info)
{
	return !memcmp(&code->info, info, sizeof(*info));
}

static bool is_known(struct rrctl_sites_table *table, const struct rrctl_file_info *info)
{
	struct rrctl_code *code;

	mutex_lock(&table->lock);
	hash_for_each_possible(table->files, code, node, info->inode) {
		if (is_version(code, info))
			break;
	}
	mutex_unlock(&table->lock);
	return code;
}

static void remember(struct rrctl_sites_table *table, struct rrctl_code *code)
{
	lockdep_assert_held(&table->lock);
	if (table->nr_sites + code->count > ALL_SITES_MAX)
		code->count = 0;
	if (!code->count && table->nr_empty++ == EMPTY_FILES_MAX)
		forget(table, false);
	WRITE_ONCE(table->nr_sites, table->nr_sites + code->count);
	hash_add(table->files, &code->node, code->info.inode);
}

static void ask(struct rrctl_thread *thread, struct rrctl_file *file)
{
	struct rrctl_sites_table *table = &thread->process->tree->sites;
	struct rrctl_code *code;

	mutex_lock(&table->lock);
	WRITE_ONCE(table->question_taken, false);
	WRITE_ONCE(table->question, file->reopened);
	mutex_unlock(&table->lock);
	wake_up_all(&table->changed);
	if (!wait_event_killable_timeout(table->changed,
					 READ_ONCE(table->answer) || READ_ONCE(table->abandoned) ||
						 rrctl_process_is_stopped(thread->process),
					 PATIENCE))
		rrctl_sites_abandon(table);

	mutex_lock(&table->lock);
	code = table->answer;
	WRITE_ONCE(table->answer, NULL);
	WRITE_ONCE(table->question, NULL);
	if (code) {
		code->info = file->info;
		remember(table, code);
	}
	mutex_unlock(&table->lock);
}

static void learn(struct rrctl_thread *thread, struct file *mapped)
{
	struct rrctl_tree *tree = thread->process->tree;
	struct rrctl_file_info info = rrctl_file_describe(mapped);
	struct rrctl_file *file;

	if (READ_ONCE(tree->sites.abandoned) || is_known(&tree->sites, &info))
		return;
	file = rrctl_file_get(&tree->files, mapped);
	WRITE_ONCE(thread->throttled, true);
	if (file && !mutex_lock_killable(&tree->sites.asking)) {
		if (!is_known(&tree->sites, &info))
			ask(thread, file);
		mutex_unlock(&tree->sites.asking);
	}
	WRITE_ONCE(thread->throttled, false);
	rrctl_file_put(file);
}

/* Finds the next, from @text's end on. Its file has to be put. */
static bool next_text(struct mm_struct *mm, struct text *text, unsigned long end, bool as_armed)
{
	VMA_ITERATOR(iterator, mm, text->end);
	vm_flags_t flags = as_armed ? VM_EXEC | VM_WRITE | VM_MAYSHARE : VM_MAYSHARE;
	struct vm_area_struct *vma;

	if (text->end >= end)
		return false;
	mmap_read_lock(mm);
	for_each_vma_range(iterator, vma, end) {
		if (!vma->vm_file || !S_ISREG(file_inode(vma->vm_file)->i_mode) ||
		    (vma->vm_flags & flags) != (flags & VM_EXEC))
			continue;
		text->start = max(text->end, vma->vm_start);
		text->end = min(end, vma->vm_end);
		text->offset = (vma->vm_pgoff << PAGE_SHIFT) + (text->start - vma->vm_start);
		text->file = get_file(vma->vm_file);
		break;
	}
	mmap_read_unlock(mm);
	return vma;
}

/* It is no data of the process's, so every log takes it. */
static void log_byte(struct rrctl_log *log, unsigned long addr, u8 byte)
{
	u64 body[] = { addr, byte };

	rrctl_log_append(log, RRCTL_LOG_WRITE, 0, 0, body, sizeof(*body) + sizeof(byte));
}

static void replace(struct mm_struct *mm, const struct text *text, const struct rrctl_code *code,
		    u8 old, u8 new, struct rrctl_log *log)
{
	for (u32 i = 0; i < code->count; i++) {
		u64 distance = code->offsets[i] - text->offset;
		unsigned long addr = text->start + distance;
		u8 bytes[2];

		if (distance < text->end - text->start &&
		    rrctl_import(access_remote_vm)(mm, addr, bytes, 2, FOLL_FORCE) == 2 &&
		    bytes[0] == old && bytes[1] == OPCODE_RANDOM &&
		    rrctl_import(access_remote_vm)(mm, addr, &new, 1, FOLL_FORCE | FOLL_WRITE) == 1)
			log_byte(log, addr, new);
	}
}

/* A program that has been running has already asked CPUID. */
static bool need_traps(const struct rrctl_options *options)
{
	return !options->at_exec || !boot_cpu_has(X86_FEATURE_CPUID_FAULT);
}

static bool are_wanted(const struct rrctl_tree *tree)
{
	const struct rrctl_options *options = &tree->options;
	bool may_use_keys =
		cpu_feature_enabled(X86_FEATURE_OSPKE) && !options->serial && !options->sync;

	return options->finds_sites && (need_traps(options) || may_use_keys);
}

static void arm(struct rrctl_process *process, const struct text *text,
		const struct rrctl_code *code)
{
	if (need_traps(&process->tree->options))
		replace(current->mm, text, code, OPCODE_ESCAPE, RRCTL_SITE_TRAP, process->log);
	if (code->count && code->offsets[code->count - 1] == RRCTL_SITE_SEES_KEYS)
		WRITE_ONCE(process->lanes.governor.uses_rights, true);
}

/* Asks about all that @mm has mapped, so that its process will not have to wait for the answers. */
void rrctl_sites_learn(struct rrctl_thread *visitor, struct mm_struct *mm)
{
	struct text text = {};

	if (!are_wanted(visitor->process->tree))
		return;
	for (; next_text(mm, &text, TASK_SIZE_MAX, true); fput(text.file))
		learn(visitor, text.file);
}

void rrctl_sites_note_armed(struct rrctl_process *process, struct mm_struct *mm)
{
	mmgrab(mm);
	mutex_lock(&process->tree->sites.lock);
	swap(process->armed_mm, mm);
	mutex_unlock(&process->tree->sites.lock);
	if (mm)
		mmdrop(mm);
}

/* For code that has just been mapped and logged. The caller holds the token. */
void rrctl_sites_arm(struct rrctl_thread *thread, unsigned long start, unsigned long end)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_sites_table *table = &process->tree->sites;
	struct text text = { .end = start };

	if (!process->present || !are_wanted(process->tree))
		return;
	rrctl_sites_note_armed(process, current->mm);
	for (; next_text(current->mm, &text, end, true); fput(text.file)) {
		struct rrctl_file_info info = rrctl_file_describe(text.file);
		struct rrctl_code *code;

		learn(thread, text.file);
		mutex_lock(&table->lock);
		hash_for_each_possible(table->files, code, node, info.inode) {
			/* Once it has stopped, a thread may have left for good. */
			if (is_version(code, &info) && !rrctl_process_is_stopped(process))
				arm(process, &text, code);
		}
		mutex_unlock(&table->lock);
	}
}

/* What an exec has made is left alone, or the client could change a privileged program's code. */
static void disarm(struct rrctl_process *process, struct mm_struct *mm)
{
	struct rrctl_sites_table *table = &process->tree->sites;
	struct text text = {};

	lockdep_assert_held(&table->lock);
	for (; table->nr_sites && process->armed_mm == current->mm &&
	       next_text(mm, &text, TASK_SIZE_MAX, false);
	     fput(text.file)) {
		struct rrctl_file_info info = rrctl_file_describe(text.file);
		struct rrctl_code *code;

		/* Whatever its version: the file may have been touched since. */
		hash_for_each_possible(table->files, code, node, info.inode) {
			if (code->info.inode == info.inode && code->info.device == info.device)
				replace(mm, &text, code, RRCTL_SITE_TRAP, OPCODE_ESCAPE, NULL);
		}
	}
}

/* @mm, the current one or a child's copy of it, is about to go on unrecorded. */
void rrctl_sites_disarm(struct rrctl_process *process, struct mm_struct *mm)
{
	mutex_lock(&process->tree->sites.lock);
	if (!process->is_superseded || mm != current->mm)
		disarm(process, mm);
	mutex_unlock(&process->tree->sites.lock);
}

/* For the last time: a later recording is about to change the same bytes in the same way. */
void rrctl_sites_supersede(struct rrctl_process *earlier)
{
	mutex_lock(&earlier->tree->sites.lock);
	if (!earlier->is_superseded)
		disarm(earlier, current->mm);
	WRITE_ONCE(earlier->is_superseded, true);
	mutex_unlock(&earlier->tree->sites.lock);
}

static bool has_question(struct rrctl_sites_table *table)
{
	return READ_ONCE(table->question) && !READ_ONCE(table->question_taken);
}

/* Serves RRCTL_IOC_CODE. */
long rrctl_sites_take_question(struct rrctl_sites_table *table)
{
	int fd = -EAGAIN;

	while (fd == -EAGAIN) {
		if (wait_event_interruptible(table->changed,
					     has_question(table) || READ_ONCE(table->finished)))
			return -ERESTARTSYS;
		if (READ_ONCE(table->finished))
			return -ENODATA;
		mutex_lock(&table->lock);
		if (has_question(table))
			fd = get_unused_fd_flags(O_CLOEXEC);
		if (fd >= 0) {
			fd_install(fd, get_file(table->question));
			WRITE_ONCE(table->question_taken, true);
		}
		mutex_unlock(&table->lock);
	}
	return fd;
}

/* Serves RRCTL_IOC_SITES. */
long rrctl_sites_answer(struct rrctl_sites_table *table, const struct rrctl_sites __user *argument)
{
	struct rrctl_sites request;
	struct rrctl_code *code;
	int err = 0;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if (request.reserved || request.count > RRCTL_SITES_MAX)
		return -EINVAL;
	code = kmalloc(struct_size(code, offsets, request.count), GFP_KERNEL_ACCOUNT);
	if (!code)
		return -ENOMEM;
	code->count = request.count;
	if (copy_from_user(code->offsets, u64_to_user_ptr(request.offsets),
			   flex_array_size(code, offsets, request.count)))
		err = -EFAULT;

	mutex_lock(&table->lock);
	if (!err && (!table->question || !table->question_taken || table->answer))
		err = -ENOENT;
	if (!err)
		WRITE_ONCE(table->answer, code);
	mutex_unlock(&table->lock);
	if (err)
		kfree(code);
	wake_up_all(&table->changed);
	return err;
}
