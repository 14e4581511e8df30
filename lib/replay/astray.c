// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * astray.c - reconciles the two ways in which a branch to a non-canonical address faults.
 *
 * A real CPU faults at the branch. QEMU and the translator take it, and fault at its target. The
 * tracee is moved to the side that was recorded, and is then compared as usual.
 */
#include "replay/engine.h"
#include "replay/replayer.h"

#define WORD sizeof(uint64_t)

struct branch {
	uint64_t target;
	uint64_t sp;   /* afterwards */
	uint64_t back; /* what a call pushes, or 0 */
};

static bool is_canonical(uint64_t addr)
{
	return addr + BIT(47) < BIT(48);
}

/* Returns false unless @regs are at an indirect branch. */
static bool evaluate(struct rrctl_replayer *replayer, const struct user_regs_struct *regs,
		     struct branch *branch)
{
	struct rrctl_space *space = &replayer->space;
	uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	struct rrctl_instruction instruction;
	const ZydisDecodedInstruction *info = &instruction.info;
	uint64_t source = regs->rsp;

	if (!rrctl_decode(&instruction, code,
			  rrctl_space_read(space, regs->rip, code, sizeof(code))) ||
	    !rrctl_is_near_branch(info) || info->raw.imm[0].is_relative)
		return false;
	*branch = (struct branch){ .sp = regs->rsp };
	if (info->mnemonic == ZYDIS_MNEMONIC_CALL) {
		branch->sp -= WORD;
		branch->back = regs->rip + info->length;
	}
	if (info->mnemonic != ZYDIS_MNEMONIC_RET &&
	    instruction.operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER) {
		branch->target = rrctl_intercept_register(regs, instruction.operands[0].reg.value);
		return true;
	}
	if (info->mnemonic == ZYDIS_MNEMONIC_RET)
		branch->sp += WORD + info->raw.imm[0].value.u;
	else
		source = rrctl_intercept_address(regs, &instruction);
	return rrctl_space_read(space, source, &branch->target, WORD) == WORD;
}

static void take(struct rrctl_replayer *replayer, const __u64 *recorded)
{
	struct user_regs_struct *regs = &replayer->tracee.regs;
	struct branch branch;

	if (!evaluate(replayer, regs, &branch) || branch.target != recorded[RRCTL_RIP] ||
	    (branch.back &&
	     rrctl_space_write(&replayer->space, branch.sp, &branch.back, WORD) != WORD))
		return;
	regs->rip = branch.target;
	regs->rsp = branch.sp;
}

static int undo(struct rrctl_replayer *replayer, const __u64 *recorded)
{
	struct user_regs_struct *regs = &replayer->tracee.regs, before = *regs;
	uint64_t covered = rrctl_cache_slots(&replayer->translator->cache)->covered, pushed = 0;
	struct branch branch;
	siginfo_t signal;

	before.rip = recorded[RRCTL_RIP];
	before.rsp = recorded[RRCTL_RSP];
	if (!evaluate(replayer, &before, &branch) || branch.target != regs->rip ||
	    branch.sp != regs->rsp)
		return 0;
	if (branch.back && (rrctl_space_read(&replayer->space, branch.sp, &pushed, WORD) != WORD ||
			    pushed != branch.back))
		return 0;
	*regs = before;
	if (!branch.back)
		return 0;
	/* Whether such a call has written to the stack is the CPU's own affair. */
	rrctl_space_write(&replayer->space, branch.sp, &covered, WORD);
	return rrctl_tracee_step(&replayer->tracee, &signal) < 0 ? -1 : 0;
}

int rrctl_astray_reconcile(struct rrctl_replayer *replayer, struct rrctl_arrival *arrival,
			   const __u64 *recorded)
{
	if (arrival->kind != RRCTL_POINT_FAULT || replayer->event_kind != RRCTL_POINT_FAULT ||
	    is_canonical(arrival->regs[RRCTL_RIP]) == is_canonical(recorded[RRCTL_RIP]))
		return 0;
	if (is_canonical(arrival->regs[RRCTL_RIP]))
		take(replayer, recorded);
	else if (replayer->translating && undo(replayer, recorded))
		return -1;
	rrctl_tracee_get_regs(&replayer->tracee, arrival->regs);
	return 0;
}
