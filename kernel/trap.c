// SPDX-License-Identifier: GPL-2.0
/*
 * trap.c - makes RDTSC, and CPUID where the CPU can, fault; then runs and logs them, unseen.
 * Likewise the instructions that sites.c has made fault.
 */
#include <asm/prctl.h>
#include <asm/trapnr.h>
#include <linux/mm.h>
#include <linux/prctl.h>
#include <linux/random.h>

#include "hooks.h"
#include "point.h"
#include "rollback/loan.h"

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
	CPUID,
	RDRAND,
	RDSEED,
	RDPID,
};

struct decoded {
	enum instruction instruction;
	unsigned int length;
	unsigned int reg;  /* the destination, as the instruction numbers it */
	unsigned int size; /* of that, in bytes */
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

/* @code has @prefixes bytes before the opcode. */
static void decode_random(struct decoded *decoded, const u8 *code, unsigned int prefixes)
{
	u8 rex = prefixes && (code[prefixes - 1] & 0xf0) == 0x40 ? code[prefixes - 1] : 0;
	u8 modrm = code[prefixes + 2];

	if (modrm < 0xf0)
		return;
	decoded->reg = (modrm & 7) | (rex & 1) << 3;
	decoded->size = rex & 8 ? 8 : memchr(code, 0x66, prefixes) ? 2 : 4;
	if (!memchr(code, 0xf3, prefixes)) {
		decoded->instruction = modrm < 0xf8 ? RDRAND : RDSEED;
	} else if (modrm >= 0xf8) {
		decoded->instruction = RDPID;
		decoded->size = 8;
	}
}

static struct decoded decode(struct pt_regs *regs)
{
	u8 code[INSTRUCTION_MAX + 3] = {};
	struct decoded decoded = {};
	unsigned int i = 0;

	/* The slow way also reads execute-only memory, and stops at the end of a mapping. */
	if (copy_from_user(code, (void __user *)regs->ip, INSTRUCTION_MAX))
		access_process_vm(current, regs->ip, code, INSTRUCTION_MAX, FOLL_FORCE);
	while (i < INSTRUCTION_MAX && is_ignored_prefix(code[i], user_64bit_mode(regs)))
		i++;

	decoded.length = i + 3;
	/* Another thread may have put the first byte back meanwhile. */
	if ((code[i] == RRCTL_SITE_TRAP || code[i] == 0x0f) && code[i + 1] == 0xc7) {
		decode_random(&decoded, code, i);
	} else if (code[i] == 0x0f && code[i + 1] == 0x01 && code[i + 2] == 0xf9) {
		decoded.instruction = RDTSCP;
	} else if (code[i] == 0x0f && (code[i + 1] == 0x31 || code[i + 1] == 0xa2)) {
		decoded.instruction = code[i + 1] == 0x31 ? RDTSC : CPUID;
		decoded.length = i + 2;
	}
	return decoded;
}

static bool is_ours(const struct rrctl_cpu *state, enum instruction instruction)
{
	switch (instruction) {
	case RDTSC:
	case RDTSCP:
		return !state->own_tsc_trap;
	case CPUID:
		return !state->own_cpuid_trap;
	default:
		return instruction != OTHER;
	}
}

static void emulate_random(struct pt_regs *regs, const struct decoded *decoded)
{
	unsigned long *by_number[] = { &regs->ax,  &regs->cx,  &regs->dx,  &regs->bx,
				       &regs->sp,  &regs->bp,  &regs->si,  &regs->di,
				       &regs->r8,  &regs->r9,  &regs->r10, &regs->r11,
				       &regs->r12, &regs->r13, &regs->r14, &regs->r15 };
	unsigned long *reg = by_number[decoded->reg];
	u64 value;

	if (decoded->instruction == RDPID) {
		unsigned int cpu = raw_smp_processor_id();

		*reg = cpu_to_node(cpu) << VDSO_CPUNODE_BITS | cpu;
		return;
	}
	value = get_random_u64() & GENMASK_ULL(8 * decoded->size - 1, 0);
	*reg = decoded->size == 2 ? (*reg & ~0xffffUL) | value : value;
	regs->flags &=
		~(X86_EFLAGS_OF | X86_EFLAGS_SF | X86_EFLAGS_ZF | X86_EFLAGS_AF | X86_EFLAGS_PF);
	regs->flags |= X86_EFLAGS_CF;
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
static void emulate_cpuid(struct pt_regs *regs, bool hide)
{
	u32 leaf = regs->ax, subleaf = regs->cx, ax, bx, cx, dx;

	cpuid_count(leaf, subleaf, &ax, &bx, &cx, &dx);
	if (hide && leaf == 1) {
		cx &= ~LEAF1_ECX_RDRAND;
	} else if (hide && leaf == 7 && subleaf == 0) {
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
	enum rrctl_rights rights = thread->runner.rights;
	struct decoded decoded = {};
	enum rrctl_point kind;

	if (unlikely(thread->abroad))
		return rrctl_loan_catch_trap(thread, trap, addr);
	if (trap == X86_TRAP_GP && (thread->cpu.armed || thread->stray)) {
		/* Its segment may not read code. */
		if (rights == RRCTL_LANE_RIGHTS)
			rrctl_lane_set_rights(thread, RRCTL_ALL_RIGHTS);
		decoded = decode(regs);
	}
	if (thread->stray && decoded.instruction >= RDRAND) {
		emulate_random(regs, &decoded);
		regs->ip += decoded.length;
		return true;
	}
	if (thread->stray || !is_ours(&thread->cpu, decoded.instruction)) {
		rrctl_lane_set_rights(thread, rights);
		return rrctl_original(fixup_vdso_exception)(regs, trap, error_code, addr);
	}
	if (decoded.instruction >= RDRAND)
		kind = RRCTL_POINT_RANDOM;
	else
		kind = decoded.instruction == CPUID ? RRCTL_POINT_CPUID : RRCTL_POINT_RDTSC;

	rrctl_thread_enter(thread);
	rrctl_point_begin(thread, regs, kind);
	rrctl_point_mark(regs);
	if (kind == RRCTL_POINT_RANDOM)
		emulate_random(regs, &decoded);
	else if (kind == RRCTL_POINT_CPUID)
		emulate_cpuid(regs, thread->process->tree->options.at_exec);
	else
		emulate_rdtsc(regs, decoded.instruction == RDTSCP);
	regs->ip += decoded.length;
	regs->flags &= ~X86_EFLAGS_RF;
	rrctl_point_end(thread, regs);
	rrctl_thread_return(thread);
	return true;
}
