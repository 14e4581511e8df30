// SPDX-License-Identifier: GPL-2.0
/*
 * step.c - has a thread finish an instruction that a page fault may have left half done.
 *
 * A gather, a scatter or an XSAVE can be, and under QEMU any vector store that spans two pages.
 * Replay never passes through such a state, so it must not become a point.
 */
#include "step.h"

#include <asm/debugreg.h>
#include <linux/kdebug.h>
#include <linux/uaccess.h>

#include "thread.h"

#define INSTRUCTION_MAX 15

static bool is_prefix(u8 byte)
{
	return (byte & 0xf0) == 0x40 || (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 ||
	       byte == 0xf2 || byte == 0xf3;
}

static bool is_string(u8 opcode)
{
	return (opcode >= 0xa4 && opcode <= 0xa7) || (opcode >= 0xaa && opcode <= 0xaf);
}

/* It errs on the wide side. No instruction that it takes for wide can see the trap flag. */
enum rrctl_breadth rrctl_step_breadth(const struct pt_regs *regs)
{
	u8 code[INSTRUCTION_MAX + 3] = {};
	const u8 *opcode = code;

	if (copy_from_user(code, (const void __user *)regs->ip, INSTRUCTION_MAX) == INSTRUCTION_MAX)
		return RRCTL_NARROW;
	while (opcode < code + INSTRUCTION_MAX - 1 && is_prefix(*opcode))
		opcode++;
	if (is_string(*opcode))
		return RRCTL_REPEATED;
	/* EVEX, the VEX row of the gathers, and the rows of XSAVE and XRSTOR. */
	if (*opcode == 0x62 || (*opcode == 0xc4 && (opcode[3] & 0xfc) == 0x90) ||
	    (*opcode == 0x0f && (opcode[1] == 0xae || opcode[1] == 0xc7)))
		return RRCTL_SCATTERED;
	/* The rest of VEX and SSE, and the x87. */
	if ((*opcode & 0xfe) == 0xc4 || (*opcode & 0xf8) == 0xd8 ||
	    (*opcode == 0x0f &&
	     ((opcode[1] >= 0x10 && opcode[1] <= 0x2f) || opcode[1] == 0x7f || opcode[1] > 0xc7)))
		return RRCTL_WIDE;
	return RRCTL_NARROW;
}

static unsigned long count_faults(void)
{
	return current->min_flt + current->maj_flt;
}

/* Between two points. Returns whether the thread is to run; it is kicked after one instruction. */
bool rrctl_step_if_midway(struct rrctl_step *step, struct pt_regs *regs)
{
	bool is_clean = step->is_done || step->faults == count_faults();

	rrctl_step_cancel(step);
	if (is_clean || current->ptrace || (regs->flags & X86_EFLAGS_TF) ||
	    rrctl_step_breadth(regs) < RRCTL_WIDE)
		return false;
	step->is_pending = true;
	regs->flags |= X86_EFLAGS_TF;
	return true;
}

/* Before anything can see the thread's flags. */
void rrctl_step_cancel(struct rrctl_step *step)
{
	if (step->is_pending)
		current_pt_regs()->flags &= ~X86_EFLAGS_TF;
	step->is_pending = false;
	step->is_done = false;
}

static int catch_step(struct notifier_block *block, unsigned long event, void *data)
{
	const struct die_args *trap = data;
	struct rrctl_thread *thread;
	struct rrctl_step *step;

	if (event != DIE_DEBUG || !user_mode(trap->regs) ||
	    !(*(unsigned long *)trap->err & DR_STEP))
		return NOTIFY_DONE;
	thread = rrctl_thread_current();
	step = thread ? &thread->preemption.step : NULL;
	if (!step || !step->is_pending)
		return NOTIFY_DONE;
	trap->regs->flags &= ~X86_EFLAGS_TF;
	*step = (struct rrctl_step){ .is_done = true, .faults = count_faults() };
	rrctl_thread_kick(thread);
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = catch_step };

int __init rrctl_steps_init(void)
{
	return register_die_notifier(&notifier);
}

void rrctl_steps_deinit(void)
{
	unregister_die_notifier(&notifier);
}
