// SPDX-License-Identifier: GPL-2.0
/*
 * scratch.c - keeps what a waiting call writes out of sight until its thread has the token again.
 *
 * The call is given buffers in a mapping of ours. Those whose result says how much was written are
 * copied out that far. The others start as a copy of the program's, with a second copy behind
 * them, and only the bytes that came to differ are copied out: the rest may belong to another
 * thread by then.
 */
#include "syscall/scratch.h"

#include <linux/file.h>
#include <linux/mman.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat/mm.h"
#include "compat/symbols.h"
#include "gfp.h"
#include "thread.h"

#define MIN_SIZE SZ_128K
/* The pages that a call has filled count against the process, so a larger area does not stay. */
#define KEPT_SIZE SZ_2M
/* More could get it killed. */
#define FILLED_MAX SZ_32M
#define ALIGNMENT 64

/* Its address marks our files, whose private data shmem does not use. */
static char marker;

bool rrctl_scratch_owns(const struct vm_area_struct *vma)
{
	return vma->vm_file && vma->vm_file->private_data == &marker;
}

/* The program may have unmapped it, or put something else there. */
static bool is_intact(const struct rrctl_scratch *scratch)
{
	struct vm_area_struct *vma = vma_lookup(current->mm, scratch->start);

	mmap_assert_locked(current->mm);
	return scratch->file && vma && vma->vm_file == scratch->file &&
	       (vma->vm_flags & VM_WRITE) && vma->vm_end - scratch->start == scratch->size;
}

static void unmap(struct rrctl_scratch *scratch)
{
	bool intact = false;

	if (!scratch->file)
		return;
	if (current->mm) {
		mmap_read_lock(current->mm);
		intact = is_intact(scratch);
		mmap_read_unlock(current->mm);
	}
	if (intact)
		vm_munmap(scratch->start, scratch->size);
	fput(scratch->file);
	scratch->file = NULL;
}

static unsigned long set_default_flags(unsigned long flags)
{
	mmap_write_lock(current->mm);
	swap(current->mm->def_flags, flags);
	mmap_write_unlock(current->mm);
	return flags;
}

static int map(struct rrctl_scratch *scratch, size_t size)
{
	struct vm_area_struct *vma;
	unsigned long start, default_flags;
	struct file *file;

	size = roundup_pow_of_two(max_t(size_t, size, MIN_SIZE));
	file = rrctl_import(shmem_kernel_file_setup)("rrctl", size, VM_NORESERVE);
	if (IS_ERR(file))
		return PTR_ERR(file);
	file->private_data = &marker;
	/* mlockall(MCL_FUTURE) would fill it all. No other thread can map anything meanwhile. */
	default_flags = set_default_flags(current->mm->def_flags & ~(VM_LOCKED | VM_LOCKONFAULT));
	start = vm_mmap(file, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, 0);
	set_default_flags(default_flags);
	if (IS_ERR_VALUE(start)) {
		fput(file);
		return start;
	}

	mmap_write_lock(current->mm);
	vma = vma_lookup(current->mm, start);
	if (vma && vma->vm_file == file)
		vm_flags_set(vma, VM_DONTCOPY | VM_DONTDUMP | VM_DONTEXPAND);
	mmap_write_unlock(current->mm);
	scratch->file = file;
	scratch->start = start;
	scratch->size = size;
	return 0;
}

void rrctl_scratch_trim(struct rrctl_scratch *scratch)
{
	if (scratch->size > KEPT_SIZE)
		unmap(scratch);
}

void rrctl_scratch_deinit(struct rrctl_scratch *scratch)
{
	unmap(scratch);
	kfree(scratch->bounce);
	scratch->bounce = NULL;
}

/* The caller holds the mmap lock. */
bool rrctl_scratch_can_land(const void __user *addr, size_t size)
{
	unsigned long next = (unsigned long)addr, end = next + size;

	while (next < end) {
		struct vm_area_struct *vma = find_vma(current->mm, next);

		if (!vma || !(vma->vm_flags & VM_WRITE))
			return false;
		if (next < vma->vm_start && !(vma->vm_flags & VM_GROWSDOWN))
			return false;
		next = vma->vm_end;
	}
	return end >= (unsigned long)addr;
}

static bool buffer_is_writable(const struct rrctl_call *call, const struct rrctl_buffer *buffer)
{
	if (buffer->fill != RRCTL_VECTOR)
		return rrctl_scratch_can_land(buffer->addr, buffer->size);
	for (unsigned int i = 0; i < call->nr_parts; i++) {
		if (!rrctl_scratch_can_land(call->parts[i].iov_base, call->parts[i].iov_len))
			return false;
	}
	return true;
}

/* A vector comes first, and its parts follow without gaps. */
static size_t data_offset(const struct rrctl_call *call, const struct rrctl_buffer *buffer)
{
	return buffer->fill == RRCTL_VECTOR ? call->nr_parts * sizeof(struct iovec) : 0;
}

static size_t room_for(const struct rrctl_call *call, const struct rrctl_buffer *buffer)
{
	size_t size = rrctl_buffer_is_compared(buffer) ? 2 * buffer->size : buffer->size;

	return ALIGN(data_offset(call, buffer) + size, ALIGNMENT);
}

static int grow(struct rrctl_scratch *scratch, size_t size, bool intact)
{
	if (!scratch->bounce)
		scratch->bounce = kmalloc(2 * PAGE_SIZE, RRCTL_GFP);
	if (!scratch->bounce)
		return -ENOMEM;
	if (intact && size <= scratch->size)
		return 0;
	unmap(scratch);
	return map(scratch, size);
}

/* For a handler that lays the area out by itself. Returns NULL if there is no room. */
void __user *rrctl_scratch_reserve(struct rrctl_scratch *scratch, size_t size)
{
	bool intact;

	mmap_read_lock(current->mm);
	intact = is_intact(scratch);
	mmap_read_unlock(current->mm);
	return grow(scratch, size, intact) ? NULL : (void __user *)scratch->start;
}

/* A socket or a pipe hands over only what it has, however large the buffer. */
static bool may_be_filled(const struct rrctl_call *call)
{
	struct file *file;
	umode_t mode;

	if (rrctl_buffer_is_compared(call->buffers) || rrctl_call_waits_for_all(call->regs) ||
	    call->nr == __NR_process_vm_readv)
		return true;
	file = fget(call->args[0]);
	if (!file)
		return false;
	mode = file_inode(file)->i_mode;
	fput(file);
	return S_ISREG(mode) || S_ISBLK(mode) || S_ISCHR(mode);
}

/* A call with a bad buffer must meet the fault itself, or it would consume its input. */
static int prepare(struct rrctl_call *call)
{
	struct rrctl_scratch *scratch = &call->thread->scratch;
	bool writable = true, intact;
	size_t size = 0;

	mmap_read_lock(current->mm);
	for (unsigned int i = 0; i < call->nr_buffers; i++) {
		writable &= buffer_is_writable(call, &call->buffers[i]);
		size += room_for(call, &call->buffers[i]);
	}
	intact = is_intact(scratch);
	mmap_read_unlock(current->mm);
	if (size > FILLED_MAX && may_be_filled(call))
		return -E2BIG;
	return writable ? grow(scratch, size, intact) : -EFAULT;
}

bool rrctl_scratch_copy(struct rrctl_scratch *scratch, void __user *to, const void __user *from,
			size_t size)
{
	for (size_t done = 0; done < size; done += PAGE_SIZE) {
		size_t step = min(size - done, PAGE_SIZE);

		if (copy_from_user(scratch->bounce, from + done, step) ||
		    copy_to_user(to + done, scratch->bounce, step))
			return false;
	}
	return true;
}

static bool lay_out_vector(const struct rrctl_call *call, struct iovec __user *vector)
{
	void __user *next = vector + call->nr_parts;

	for (unsigned int i = 0; i < call->nr_parts; i++) {
		struct iovec part = { next, call->parts[i].iov_len };

		if (copy_to_user(vector + i, &part, sizeof(part)))
			return false;
		next += part.iov_len;
	}
	return true;
}

/* A plain buffer is treated as a vector of one part, which is kept in @single. */
static const struct iovec *parts_of(const struct rrctl_call *call,
				    const struct rrctl_buffer *buffer, struct iovec *single)
{
	*single = (struct iovec){ buffer->addr, buffer->size };
	return buffer->fill == RRCTL_VECTOR ? call->parts : single;
}

static bool lay_out_copies(struct rrctl_call *call, const struct rrctl_buffer *buffer)
{
	struct rrctl_scratch *scratch = &call->thread->scratch;
	void __user *data = buffer->scratch + data_offset(call, buffer);
	struct iovec single;
	const struct iovec *part = parts_of(call, buffer, &single);

	for (size_t done = 0; done < buffer->size; done += part++->iov_len) {
		if (!rrctl_scratch_copy(scratch, data + done, part->iov_base, part->iov_len))
			return false;
	}
	return rrctl_scratch_copy(scratch, data + buffer->size, data, buffer->size);
}

static bool lay_out(struct rrctl_call *call, const struct rrctl_buffer *buffer,
		    struct pt_regs *regs)
{
	unsigned long *args[] = {
		&regs->di, &regs->si, &regs->dx, &regs->r10, &regs->r8, &regs->r9
	};
	unsigned long pointer = (unsigned long)buffer->scratch;
	const struct rrctl_buffer *first = call->buffers;

	if (buffer->fill == RRCTL_VECTOR && !lay_out_vector(call, buffer->scratch))
		return false;
	if (rrctl_buffer_is_compared(buffer) && !lay_out_copies(call, buffer))
		return false;

	if (!buffer->nested) {
		*args[buffer->place] = pointer;
		return true;
	}
	/* In both copies, so that it is not taken for the kernel's doing. */
	return !put_user(pointer, (unsigned long __user *)(first->scratch + buffer->place)) &&
	       !put_user(pointer,
			 (unsigned long __user *)(first->scratch + first->size + buffer->place));
}

/* Points the call's arguments in @regs at the scratch area. */
int rrctl_scratch_redirect(struct rrctl_call *call, struct pt_regs *regs)
{
	int err = prepare(call);
	void __user *next;

	if (err)
		return err;
	next = (void __user *)call->thread->scratch.start;
	for (unsigned int i = 0; i < call->nr_buffers; i++) {
		struct rrctl_buffer *buffer = &call->buffers[i];

		buffer->scratch = next;
		if (!lay_out(call, buffer, regs))
			return -EFAULT;
		next += room_for(call, buffer);
	}
	return 0;
}

/* Should the interrupted call go on, it will do so without us, and needs the program's buffer. */
void rrctl_scratch_release_restart(struct rrctl_call *call)
{
	struct restart_block *restart = &current->restart_block;
	const struct rrctl_buffer *buffer = call->buffers;

	if (call->restartable && call->nr_buffers && buffer->scratch) {
		if (call->first_nr == __NR_poll && restart->poll.ufds == buffer->scratch)
			restart->poll.ufds = buffer->addr;
		else if (call->first_nr != __NR_poll && restart->nanosleep.rmtp == buffer->scratch)
			restart->nanosleep.rmtp = buffer->addr;
	}
	rrctl_call_forget_restart(call);
}

/* Returns how far into @part the last byte lies in which @first and @second differ, or -EFAULT. */
static ssize_t land_part(struct rrctl_scratch *scratch, const struct iovec *part,
			 const void __user *first, void __user *second)
{
	u8 *now = scratch->bounce, *before = now + PAGE_SIZE;
	size_t extent = 0;

	for (size_t done = 0; done < part->iov_len; done += PAGE_SIZE) {
		size_t step = min(part->iov_len - done, PAGE_SIZE);

		if (copy_from_user(now, first + done, step) ||
		    copy_from_user(before, second + done, step))
			return -EFAULT;
		for (size_t start = 0, end; start < step; start = end + 1) {
			for (end = start; end < step && now[end] != before[end]; end++)
				extent = done + end + 1;
			if (end > start &&
			    copy_to_user(part->iov_base + done + start, now + start, end - start))
				return -EFAULT;
		}
		/* A restarted call goes on from here. */
		if (extent > done && copy_to_user(second + done, now, step))
			return -EFAULT;
	}
	return extent;
}

/* Likewise, for a whole buffer. */
static ssize_t land_changes(struct rrctl_call *call, const struct rrctl_buffer *buffer)
{
	void __user *data = buffer->scratch + data_offset(call, buffer);
	struct iovec single;
	const struct iovec *part = parts_of(call, buffer, &single);
	size_t extent = 0;

	for (size_t done = 0; done < buffer->size; done += part++->iov_len) {
		ssize_t changed = land_part(&call->thread->scratch, part, data + done,
					    data + buffer->size + done);

		if (changed < 0)
			return changed;
		if (changed)
			extent = done + changed;
	}
	return extent;
}

/* @parts have room for at least @size bytes. */
bool rrctl_scratch_scatter(struct rrctl_scratch *scratch, const struct iovec *parts,
			   const void __user *from, size_t size)
{
	for (; size; parts++) {
		size_t step = min(size, parts->iov_len);

		if (!rrctl_scratch_copy(scratch, parts->iov_base, from, step))
			return false;
		from += step;
		size -= step;
	}
	return true;
}

/* Copies the results to the program, and returns how much of @buffer may have changed. */
size_t rrctl_scratch_land(struct rrctl_call *call, const struct rrctl_buffer *buffer, long ret,
			  bool *faulted)
{
	size_t size = ret >= 0 ? rrctl_buffer_written(buffer, ret) : 0;
	struct iovec single;

	if (rrctl_buffer_is_compared(buffer)) {
		ssize_t extent = land_changes(call, buffer);

		*faulted |= extent < 0;
		return extent < 0 ? buffer->size : extent;
	}
	*faulted |= !rrctl_scratch_scatter(&call->thread->scratch, parts_of(call, buffer, &single),
					   buffer->scratch + data_offset(call, buffer), size);
	return size;
}
