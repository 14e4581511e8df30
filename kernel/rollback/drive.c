// SPDX-License-Identifier: GPL-2.0
/* drive.c - runs a borrowed thread for its borrower. It completes no call and takes no signal. */
#include <asm/trapnr.h>
#include <linux/file.h>
#include <linux/hw_breakpoint.h>
#include <linux/mman.h>
#include <linux/shmem_fs.h>
#include <linux/uaccess.h>

#include "hooks.h"
#include "rollback/loan.h"
#include "signal.h"
#include "thread.h"

#define RUN_MAX (HZ / 10)
#define MAP_FLAGS (MAP_SHARED | MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS | MAP_NORESERVE)

static void stop(struct rrctl_thread *thread, enum rrctl_drive_stop reason)
{
	thread->abroad->drive.stop = reason;
	set_thread_flag(TIF_NOTIFY_SIGNAL);
}

/* Returns true, for the kernel to skip the call. */
bool rrctl_loan_catch_call(struct rrctl_thread *thread)
{
	current->syscall_dispatch.on_dispatch = true; /* skips the exit work */
	/* After int $0x80, our own calls would be taken for 32-bit ones. */
	current_thread_info()->status &= ~TS_COMPAT;
	stop(thread, RRCTL_DRIVE_AT_CALL);
	return true;
}

/* Returns true, for the kernel to send no signal. */
bool rrctl_loan_catch_trap(struct rrctl_thread *thread, int trap, unsigned long addr)
{
	thread->abroad->drive.trap = trap;
	thread->abroad->drive.addr = addr;
	stop(thread, RRCTL_DRIVE_AT_TRAP);
	return true;
}

#ifdef CONFIG_X86_VSYSCALL_EMULATION
/* The emulation asks the process's seccomp filter, which may end the thread on the spot. */
bool rrctl_wrap_emulate_vsyscall(unsigned long error_code, struct pt_regs *regs, unsigned long addr)
{
	return !rrctl_thread_current()->abroad &&
	       rrctl_original(emulate_vsyscall)(error_code, regs, addr);
}
#endif

static void catch_breakpoint(struct perf_event *event, struct perf_sample_data *data,
			     struct pt_regs *regs)
{
	struct rrctl_thread *thread = rrctl_thread_current();

	if (thread && thread->abroad)
		stop(thread, RRCTL_DRIVE_AT_BREAKPOINT);
}

static int start(struct rrctl_thread *thread, void *context)
{
	struct rrctl_loan *loan = context;
	struct rrctl_drive *drive = &loan->drive;
	struct pt_regs *regs = current_pt_regs();

	if (rrctl_cpu_load_bases(drive->fs_base, drive->gs_base))
		return -EINVAL;
	rrctl_cpu_set_regs(regs, drive->regs);
	if (drive->action == RRCTL_DRIVE_STEP)
		regs->flags |= X86_EFLAGS_TF;
	drive->stop = RRCTL_DRIVE_INTERRUPTED;
	loan->is_running = true;
	return 0;
}

/* The thread is back from user mode. */
void rrctl_loan_note_stop(struct rrctl_thread *thread, struct pt_regs *regs)
{
	struct rrctl_loan *loan = thread->abroad;
	struct rrctl_drive *drive = &loan->drive;

	/* A few emulations, such as that of SIDT, force a signal without asking. */
	if (rrctl_signal_discard_fault(loan->home.pending, loan->home.actions, loan->home.blocked))
		rrctl_loan_catch_trap(thread, X86_TRAP_GP, 0);
	if (drive->action == RRCTL_DRIVE_STEP && !(drive->regs[RRCTL_RFLAGS] & X86_EFLAGS_TF))
		regs->flags &= ~X86_EFLAGS_TF;
	rrctl_cpu_get_regs(drive->regs, regs);
	if (drive->stop == RRCTL_DRIVE_AT_CALL)
		drive->regs[RRCTL_RAX] = regs->orig_ax;
	current_save_fsgs();
	drive->fs_base = current->thread.fsbase;
	drive->gs_base = current->thread.gsbase;
	loan->is_running = false;
	complete(&loan->stopped);
}

static int run(struct rrctl_loan *loan)
{
	int err = rrctl_summons_order(loan->thread, start, loan);

	while (!err && !wait_for_completion_timeout(&loan->stopped, RUN_MAX))
		rrctl_summons_interrupt(loan->thread);
	return err;
}

static int make_call(struct rrctl_thread *thread, void *context)
{
	struct rrctl_loan *loan = context;
	u64 *values = loan->drive.regs;
	struct pt_regs regs;

	rrctl_cpu_set_regs(&regs, values);
	values[RRCTL_RAX] =
		loan->file ? vm_mmap(loan->file, regs.di, regs.si, regs.dx, regs.r10, regs.r9) :
			     rrctl_call_invoke_with(regs.ax, &regs);
	return 0;
}

static int map(struct rrctl_loan *loan)
{
	const u64 *regs = loan->drive.regs;
	int err = -EINVAL;

	if (regs[RRCTL_R10] & ~MAP_FLAGS)
		return -EINVAL;
	if (regs[RRCTL_R10] & MAP_ANONYMOUS)
		return rrctl_summons_order(loan->thread, make_call, loan);
	loan->file = fget(regs[RRCTL_R8]);
	if (!loan->file)
		return -EBADF;
	if (shmem_mapping(loan->file->f_mapping))
		err = rrctl_summons_order(loan->thread, make_call, loan);
	fput(loan->file);
	loan->file = NULL;
	return err;
}

static int call(struct rrctl_loan *loan)
{
	switch (loan->drive.regs[RRCTL_RAX]) {
	case __NR_mmap:
		return map(loan);
	case __NR_munmap:
	case __NR_mprotect:
	case __NR_mremap:
		return rrctl_summons_order(loan->thread, make_call, loan);
	default:
		return -EINVAL;
	}
}

void rrctl_loan_clear_breakpoint(struct rrctl_loan *loan)
{
	lockdep_assert_held(&loan->lock);
	unregister_hw_breakpoint(loan->breakpoint);
	loan->breakpoint = NULL;
}

static int set_breakpoint(struct rrctl_loan *loan, u64 addr)
{
	struct perf_event_attr attributes = {};
	struct perf_event *event;

	rrctl_loan_clear_breakpoint(loan);
	if (!addr || addr >= TASK_SIZE_MAX)
		return addr ? -EINVAL : 0;
	ptrace_breakpoint_init(&attributes);
	attributes.bp_addr = addr;
	attributes.bp_len = sizeof(long);
	attributes.bp_type = HW_BREAKPOINT_X;
	event = register_user_hw_breakpoint(&attributes, catch_breakpoint, NULL,
					    loan->thread->task);
	if (!IS_ERR(event))
		loan->breakpoint = event;
	return PTR_ERR_OR_ZERO(event);
}

static int save_xsave(struct rrctl_thread *thread, void *state)
{
	rrctl_cpu_save_extended();
	rrctl_cpu_get_state(thread, state, SIZE_MAX);
	return 0;
}

static int load_xsave(struct rrctl_thread *thread, void *image)
{
	return rrctl_cpu_load_xsave(image);
}

static int act(struct rrctl_loan *loan)
{
	switch (loan->drive.action) {
	case RRCTL_DRIVE_RUN:
	case RRCTL_DRIVE_STEP:
		return run(loan);
	case RRCTL_DRIVE_CALL:
		return call(loan);
	case RRCTL_DRIVE_BREAK:
		return set_breakpoint(loan, loan->drive.addr);
	case RRCTL_DRIVE_GET_XSAVE:
		return rrctl_summons_order(loan->thread, save_xsave, loan->state);
	case RRCTL_DRIVE_SET_XSAVE:
		return rrctl_summons_order(loan->thread, load_xsave, loan->state + 1);
	default:
		return -EINVAL;
	}
}

static int drive_locked(struct rrctl_loan *loan, struct rrctl_drive *drive)
{
	int err;

	if (!loan->thread || READ_ONCE(loan->is_returned))
		return -EOWNERDEAD;
	/* The device may have changed hands. */
	if (!rrctl_access_task(loan->thread->task))
		return -EPERM;
	WRITE_ONCE(loan->driven_at, jiffies);
	loan->drive = *drive;
	err = act(loan);
	*drive = loan->drive;
	drive->traps_cpuid = test_tsk_thread_flag(loan->thread->task, TIF_NOCPUID);
	drive->cpu_ns = READ_ONCE(loan->thread->task->se.sum_exec_runtime);
	return err;
}

static int fetch_image(struct rrctl_loan *loan, const struct rrctl_drive *drive)
{
	if (drive->size > loan->xsave_room)
		return -EINVAL;
	memset(loan->state + 1, 0, loan->xsave_room);
	return copy_from_user(loan->state + 1, u64_to_user_ptr(drive->addr), drive->size) ?
		       -EFAULT :
		       0;
}

static int deliver_image(const struct rrctl_loan *loan, struct rrctl_drive *drive)
{
	drive->size = min_t(u64, drive->size, loan->state->xsave_size);
	return copy_to_user(u64_to_user_ptr(drive->addr), loan->state + 1, drive->size) ? -EFAULT :
											  0;
}

/* Serves RRCTL_IOC_DRIVE. A fault may last for ever, so none is taken under the loan's lock. */
long rrctl_loan_drive(struct rrctl_loan *loan, struct rrctl_drive __user *argument)
{
	struct rrctl_drive drive;
	int err;

	if (copy_from_user(&drive, argument, sizeof(drive)))
		return -EFAULT;
	err = drive.action == RRCTL_DRIVE_SET_XSAVE ? fetch_image(loan, &drive) : 0;
	if (err)
		return err;
	mutex_lock(&loan->lock);
	err = drive_locked(loan, &drive);
	mutex_unlock(&loan->lock);
	if (!err && drive.action == RRCTL_DRIVE_GET_XSAVE)
		err = deliver_image(loan, &drive);
	return err ?: copy_to_user(argument, &drive, sizeof(drive)) ? -EFAULT : 0;
}
