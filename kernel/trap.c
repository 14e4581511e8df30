// SPDX-License-Identifier: GPL-2.0
/* trap.c - makes RDTSC, and CPUID where the CPU can, fault; then runs and logs them, unseen. */
#include <asm/prctl.h>
#include <asm/trapnr.h>
#include <linux/mm.h>
#include <linux/prctl.h>

#include "hooks.h"
#include "point.h"

#define INSTRUCTION_MAX 15

#define LEAF1_ECX_RDRAND BIT(30)
#define LEAF7_EBX_HLE BIT(4)
#define LEAF7_EBX_RTM BIT(11)
#define LEAF7_EBX_RDSEED BIT(18)
#define LEAF7_ECX_WAITPKG BIT(5)
#define LEAF7_ECX_RDPID BIT(22)

enum instruction {
	OTHER,
	RDTSC,
	RDTSCP,
	CPUID
};

static void set_traps(bool tsc, bool cpuid)
{
	rrctl_call_invoke(__NR_prctl, PR_SET_TSC, tsc ? PR_TSC_SIGSEGV : PR_TSC_ENABLE, 0);
	if (boot_cpu_has(X86_FEATURE_CPUID_FAULT))
		rrctl_call_invoke(__NR_arch_prctl, ARCH_SET_CPUID, !cpuid, 0);
}

void rrctl_cpu_arm(struct rrctl_thread *thread)
{
	struct rrctl_cpu *state = &thread->cpu;

	if (state->armed)
		return;
	state->own_tsc_trap = test_thread_flag(TIF_NOTSC);
	state->own_cpuid_trap = test_thread_flag(TIF_NOCPUID);
	state->armed = true;
	set_traps(true, true);
}

void rrctl_cpu_disarm(struct rrctl_thread *thread)
{
	struct rrctl_cpu *state = &thread->cpu;

	if (!state->armed)
		return;
	state->armed = false;
	set_traps(state->own_tsc_trap, state->own_cpuid_trap);
}

/* @child has yet to run; the context switch will apply its flags. */
void rrctl_cpu_disarm_child(struct rrctl_thread *parent, struct task_struct *child)
{
	if (!parent->cpu.armed)
		return;
	update_tsk_thread_flag(child, TIF_NOTSC, parent->cpu.own_tsc_trap);
	update_tsk_thread_flag(child, TIF_NOCPUID, parent->cpu.own_cpuid_trap);
}

static bool is_ignored_prefix(u8 byte, bool long_mode)
{
	static const u8 legacy[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3 };

	return memchr(legacy, byte, sizeof(legacy)) || (long_mode && (byte & 0xf0) == 0x40);
}

static enum instruction decode(struct pt_regs *regs, unsigned int *length)
{
	u8 code[INSTRUCTION_MAX + 3] = {};
	unsigned int i = 0;

	/* The slow way also reads execute-only memory, and stops at the end of a mapping. */
	if (copy_from_user(code, (void __user *)regs->ip, INSTRUCTION_MAX))
		access_process_vm(current, regs->ip, code, INSTRUCTION_MAX, FOLL_FORCE);
	while (i < INSTRUCTION_MAX && is_ignored_prefix(code[i], user_64bit_mode(regs)))
		i++;

	*length = i + 2;
	if (code[i] != 0x0f)
		return OTHER;
	if (code[i + 1] == 0x31)
		return RDTSC;
	if (code[i + 1] == 0xa2)
		return CPUID;
	*length = i + 3;
	return code[i + 1] == 0x01 && code[i + 2] == 0xf9 ? RDTSCP : OTHER;
}

static void emulate_rdtsc(struct pt_regs *regs, bool with_cpu)
{
	u32 low, high, aux;

	if (with_cpu) {
		asm volatile("rdtscp" : "=a"(low), "=d"(high), "=c"(aux));
		regs->cx = aux;
	} else {
		asm volatile("rdtsc" : "=a"(low), "=d"(high));
	}
	regs->ax = low;
	regs->dx = high;
}

/* Hides the instructions whose results can be neither trapped nor repeated. */
static void emulate_cpuid(struct pt_regs *regs)
{
	u32 leaf = regs->ax, subleaf = regs->cx, ax, bx, cx, dx;

	cpuid_count(leaf, subleaf, &ax, &bx, &cx, &dx);
	if (leaf == 1) {
		cx &= ~LEAF1_ECX_RDRAND;
	} else if (leaf == 7 && subleaf == 0) {
		bx &= ~(LEAF7_EBX_HLE | LEAF7_EBX_RTM | LEAF7_EBX_RDSEED);
		cx &= ~(LEAF7_ECX_WAITPKG | LEAF7_ECX_RDPID);
	}
	regs->ax = ax;
	regs->bx = bx;
	regs->cx = cx;
	regs->dx = dx;
}

/* The kernel's last step before a general protection fault in user mode becomes SIGSEGV. */
bool rrctl_wrap_fixup_vdso_exception(struct pt_regs *regs, int trap, unsigned long error_code,
				     unsigned long addr)
{
	struct rrctl_thread *thread = rrctl_thread_current();
	enum instruction instruction = OTHER;
	unsigned int length;

	if (trap == X86_TRAP_GP && thread->cpu.armed)
		instruction = decode(regs, &length);
	if (instruction == OTHER ||
	    (instruction == CPUID ? thread->cpu.own_cpuid_trap : thread->cpu.own_tsc_trap))
		return rrctl_original(fixup_vdso_exception)(regs, trap, error_code, addr);

	rrctl_thread_enter(thread);
	rrctl_point_begin(thread, regs,
			  instruction == CPUID ? RRCTL_POINT_CPUID : RRCTL_POINT_RDTSC);
	rrctl_point_mark(regs);
	if (instruction == CPUID)
		emulate_cpuid(regs);
	else
		emulate_rdtsc(regs, instruction == RDTSCP);
	regs->ip += length;
	regs->flags &= ~X86_EFLAGS_RF;
	rrctl_point_end(thread, regs);
	rrctl_thread_return(thread);
	return true;
}
