// SPDX-License-Identifier: GPL-2.0
/*
 * vdso.c - sends the vDSO's functions to real system calls, since their inputs cannot be logged.
 *
 * In the process's private copy of the image, each function begins with a jump to a stub in the
 * padding at the end. A jump is one aligned store, so it can be undone while threads run; the
 * stubs stay, for those that are inside one.
 */
#include "vdso.h"

#include <asm/unistd.h>
#include <asm/vdso.h>
#include <linux/highmem.h>
#include <linux/time.h>
#include <vdso/datapage.h>

#include "compat/mm.h"

#define STUB_SIZE sizeof(u64)
#define STUBS_SIZE (RRCTL_NR_VDSO * STUB_SIZE)
#define STUB_CALL_END 7
#define JUMP_SIZE 5

/* mov $nr, %eax; syscall; ret */
#define CALL_STUB(nr) (0xc3050f00000000b8ULL | (u64)(nr) << 8)
/* mov $-ENOSYS, %rax; ret. The C library then makes the system call itself. */
#define ENOSYS_STUB (0xc300000000c0c748ULL | (u64)(u32)-ENOSYS << 24)

static const u64 stubs[RRCTL_NR_VDSO] = {
	[RRCTL_VDSO_CLOCK_GETTIME] = CALL_STUB(__NR_clock_gettime),
	[RRCTL_VDSO_CLOCK_GETRES] = CALL_STUB(__NR_clock_getres),
	[RRCTL_VDSO_GETTIMEOFDAY] = CALL_STUB(__NR_gettimeofday),
	[RRCTL_VDSO_TIME] = CALL_STUB(__NR_time),
	[RRCTL_VDSO_GETCPU] = CALL_STUB(__NR_getcpu),
	[RRCTL_VDSO_GETRANDOM] = ENOSYS_STUB,
};

static size_t stub_offset(const struct vdso_image *image, enum rrctl_vdso_function function)
{
	return image->size - STUBS_SIZE + function * STUB_SIZE;
}

/* Stores a word in @mm's vDSO, unless the process has unmapped or replaced that. */
static int store(struct mm_struct *mm, size_t offset, u64 value)
{
	struct vm_area_struct *vma;
	struct page *page;
	unsigned long addr;
	long ret = 0;
	u64 *words;

	if (mmap_read_lock_killable(mm))
		return -EINTR;
	addr = (unsigned long)mm->context.vdso + offset;
	vma = vma_lookup(mm, addr);
	if (vma && !vma->vm_file && !vma_is_anonymous(vma))
		ret = get_user_pages_remote(mm, addr, 1, FOLL_FORCE | FOLL_WRITE, &page, NULL);
	if (ret == 1) {
		words = kmap_local_page(page);
		WRITE_ONCE(words[offset_in_page(addr) / sizeof(u64)], value);
		kunmap_local(words);
		set_page_dirty_lock(page);
		put_page(page);
	}
	mmap_read_unlock(mm);
	return ret == 1 ? 0 : -EFAULT;
}

static int redirect(struct rrctl_vdso_patch *patch, enum rrctl_vdso_function function, u32 offset)
{
	const struct vdso_image *image = current->mm->context.vdso_image;
	size_t stub = stub_offset(image, function);
	u64 original, jump;
	int err;

	if (!IS_ALIGNED(offset, sizeof(u64)) || offset >= image->size - STUBS_SIZE)
		return -EINVAL;
	original = *(const u64 *)(image->data + offset);
	jump = 0xe9 | (u64)(u32)(stub - (offset + JUMP_SIZE)) << 8;
	jump |= original & GENMASK_ULL(63, 8 * JUMP_SIZE);

	err = store(current->mm, stub, stubs[function]) ?: store(current->mm, offset, jump);
	if (!err) {
		patch->offsets[function] = offset;
		patch->originals[function] = original;
	}
	return err;
}

/* No thread may be under a patch. */
int rrctl_vdso_redirect(struct rrctl_vdso *vdso, const u32 *offsets)
{
	const struct vdso_image *image = current->mm->context.vdso_image;
	int err = 0;

	mutex_lock(&vdso->lock);
	if (image && memchr_inv(image->data + stub_offset(image, 0), 0, STUBS_SIZE))
		err = -ENOSPC;
	for (unsigned int i = 0; image && i < RRCTL_NR_VDSO && !err; i++) {
		if (offsets[i])
			err = redirect(&vdso->patch, i, offsets[i]);
	}
	mutex_unlock(&vdso->lock);
	return err;
}

/* @vdso is a new process's, which nobody else can reach yet. */
void rrctl_vdso_inherit(struct rrctl_vdso *vdso, struct rrctl_vdso *parent)
{
	mutex_lock(&parent->lock);
	vdso->patch = parent->patch;
	mutex_unlock(&parent->lock);
}

/* An exec has replaced the address space. */
void rrctl_vdso_forget(struct rrctl_vdso *vdso)
{
	mutex_lock(&vdso->lock);
	vdso->patch = (struct rrctl_vdso_patch){};
	mutex_unlock(&vdso->lock);
}

/* If this fails, the stubs go on working, as ordinary system calls. */
static void undo(const struct rrctl_vdso_patch *patch, struct mm_struct *mm)
{
	for (unsigned int i = 0; i < RRCTL_NR_VDSO; i++) {
		if (patch->offsets[i])
			store(mm, patch->offsets[i], patch->originals[i]);
	}
}

void rrctl_vdso_restore(struct rrctl_vdso *vdso)
{
	mutex_lock(&vdso->lock);
	undo(&vdso->patch, current->mm);
	vdso->patch = (struct rrctl_vdso_patch){};
	mutex_unlock(&vdso->lock);
}

/* @child has the address space or a copy of it, and has yet to run. */
void rrctl_vdso_restore_child(struct rrctl_vdso *vdso, struct task_struct *child)
{
	mutex_lock(&vdso->lock);
	undo(&vdso->patch, child->mm);
	mutex_unlock(&vdso->lock);
}

/* How far @addr is into the stubs; STUBS_SIZE or more if it is elsewhere. */
static unsigned long offset_in_stubs(unsigned long addr)
{
	const struct vdso_image *image = current->mm->context.vdso_image;

	if (!image)
		return STUBS_SIZE;
	return addr - (unsigned long)current->mm->context.vdso - stub_offset(image, 0);
}

/* Returns how far @addr is into a function's first instructions, or else -1. */
static int offset_in_entry(const u32 *offsets, unsigned long addr)
{
	unsigned long offset = addr - (unsigned long)current->mm->context.vdso;

	for (unsigned int i = 0; i < RRCTL_NR_VDSO; i++) {
		if (offsets[i] && offset - offsets[i] < JUMP_SIZE)
			return offset - offsets[i];
	}
	return -1;
}

bool rrctl_vdso_is_under_patch(const u32 *offsets, unsigned long addr)
{
	return offset_in_entry(offsets, addr) > 0;
}

/* Whether @addr is in code that no thread can enter once the vDSO is redirected. */
bool rrctl_vdso_is_original_code(const u32 *offsets, unsigned long addr)
{
	const struct vdso_image *image = current->mm->context.vdso_image;

	return image && addr - (unsigned long)current->mm->context.vdso < stub_offset(image, 0) &&
	       offset_in_entry(offsets, addr);
}

bool rrctl_vdso_is_about_to_call(const struct pt_regs *regs)
{
	unsigned long offset = offset_in_stubs(regs->ip);

	return offset < STUBS_SIZE && offset % STUB_SIZE < STUB_CALL_END;
}

/*
 * Whether this call is one that the real vDSO would have answered without the kernel, and which
 * seccomp, ptrace and audit therefore must not see. A program that jumps into a stub with other
 * arguments gets the usual checks.
 */
bool rrctl_vdso_made_call(const struct pt_regs *regs)
{
	u32 clock = regs->di;

	if (likely(offset_in_stubs(regs->ip - STUB_CALL_END) >= STUBS_SIZE))
		return false;
	switch (regs->orig_ax) {
	case __NR_clock_gettime:
	case __NR_clock_getres:
		return clock < MAX_CLOCKS && (BIT(clock) & (VDSO_HRES | VDSO_COARSE | VDSO_RAW));
	case __NR_gettimeofday:
	case __NR_time:
	case __NR_getcpu:
		return true;
	default:
		return false;
	}
}
