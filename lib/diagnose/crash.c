// SPDX-License-Identifier: GPL-2.0-or-later
/* crash.c - tells what kind of crash it was, and goes back to its cause. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "diagnose/trail.h"
#include "epoch/names.h"

#define CANARY_OFFSET 0x28
#define CANARY_CHECK_STEPS 8
#define OVERWRITES_MAX 32
/* A fault this close to the stack pointer is the stack's end. */
#define STACK_BELOW 4096
#define STACK_ABOVE (1 << 16)

/* Goes back to the write that first spoilt a slot, which held the canary or else a return address. */
static int blame_overwrite(struct rrctl_trail *trail, struct rrctl_defect *finding, uint64_t slot,
			   const uint64_t *canary)
{
	const struct rrctl_watch watch = { slot, sizeof(uint64_t), RRCTL_WATCH_CHANGE };
	struct rrctl_instant earliest;
	size_t count = 0;

	finding->has_addr = true;
	finding->addr = slot;
	while (count < OVERWRITES_MAX) {
		int found = rrctl_trail_find_write(trail, watch);
		uint64_t value = found > 0 ? rrctl_trail_read(trail, slot, watch.size) : 0;

		if (found < 0)
			return -1;
		if (!found ||
		    (trail->view.standing == RRCTL_AT_INSTRUCTION && trail->has_instruction &&
		     trail->instruction.info.mnemonic == ZYDIS_MNEMONIC_CALL))
			break;
		earliest = trail->view.instant;
		count++;
		if (canary ? value == *canary : rrctl_trail_allows(trail, value, PROT_EXEC))
			break;
	}
	if (!count)
		return rrctl_defect_show(finding, RRCTL_ROLE_ACCESS, NULL, trail->pass->error,
					 "the recording has no write over it");
	if (rrctl_trail_seek(trail, earliest) ||
	    rrctl_trail_show(trail, finding, RRCTL_ROLE_ACCESS, "overwritten"))
		return -1;
	rrctl_defect_blame_last(finding);
	return 0;
}

static int explain_return(struct rrctl_trail *trail)
{
	uint64_t slot = trail->thread.regs[RRCTL_RSP];
	struct rrctl_defect *finding =
		rrctl_defects_add(trail->pass->diagnosis, RRCTL_FOUND_SMASHED_STACK,
				  "the return address at %#" PRIx64 " has become %#" PRIx64, slot,
				  rrctl_trail_read(trail, slot, sizeof(slot)));

	return rrctl_trail_show(trail, finding, RRCTL_ROLE_CRASH, "returns to it") ?:
		       blame_overwrite(trail, finding, slot, NULL);
}

static const ZydisDecodedOperand *find_stack_word(const struct rrctl_trail *trail)
{
	for (size_t i = 0;
	     trail->has_instruction && i < trail->instruction.info.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &trail->instruction.operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 64 &&
		    (operand->mem.base == ZYDIS_REGISTER_RSP ||
		     operand->mem.base == ZYDIS_REGISTER_RBP))
			return operand;
	}
	return NULL;
}

/* The protector's check read the slot just before the call that ends at @back. */
static int explain_canary(struct rrctl_trail *trail, uint64_t back)
{
	const uint64_t calls[] = { back - 6, back - 5 };
	uint64_t canary =
		rrctl_trail_read(trail, trail->thread.fs_base + CANARY_OFFSET, sizeof(canary));
	struct rrctl_defect *finding =
		rrctl_defects_add(trail->pass->diagnosis, RRCTL_FOUND_SMASHED_STACK,
				  "the stack protector's canary has been overwritten");
	int found;

	if (rrctl_trail_show(trail, finding, RRCTL_ROLE_CRASH, "aborts"))
		return -1;
	found = rrctl_trail_move(trail,
				 &(struct rrctl_motion){ .backwards = true,
							 .only = trail->thread.tid,
							 .breakpoints = calls,
							 .nr_breakpoints = ARRAY_SIZE(calls) });
	for (size_t i = 0; found > 0 && i < CANARY_CHECK_STEPS; i++) {
		found = rrctl_trail_step_back(trail);
		if (found > 0 && find_stack_word(trail))
			return blame_overwrite(trail, finding,
					       rrctl_trail_address(trail, find_stack_word(trail)),
					       &canary);
	}
	return found < 0 ? -1 : 0;
}

static struct rrctl_defect *add_pointer(struct rrctl_trail *trail, int signal, const char *use,
					uint64_t addr)
{
	enum rrctl_defect_kind kind =
		addr < RRCTL_NULL_END ? RRCTL_FOUND_NULL_POINTER : RRCTL_FOUND_WILD_POINTER;
	const char *why =
		rrctl_trail_allows(trail, addr, 0) ? "does not allow that" : "is not mapped";
	struct rrctl_defect *finding;

	/* The pointer may well be good. */
	if (signal == SIGBUS && trail->view.about_signal.code == BUS_ADRERR) {
		kind = RRCTL_FOUND_CRASH;
		why = "is past the end of a mapped file, or could not be paged in";
	}
	finding = rrctl_defects_add(trail->pass->diagnosis, kind, "%s: %s 0x%" PRIx64 ", which %s",
				    rrctl_signal_name(signal).text, use, addr, why);
	finding->has_addr = true;
	finding->addr = addr;
	return finding;
}

/* The instruction at hand leads to @target, where there is no code. */
static int explain_branch(struct rrctl_trail *trail, int signal, uint64_t target)
{
	struct rrctl_defect *finding;

	if (trail->instruction.info.mnemonic == ZYDIS_MNEMONIC_RET)
		return explain_return(trail);
	finding = add_pointer(trail, signal, "a jump to", target);
	if (rrctl_trail_show(trail, finding, RRCTL_ROLE_CRASH, "crashes"))
		return -1;
	return rrctl_is_near_branch(&trail->instruction.info) ?
		       rrctl_origin_of_value(trail, finding, trail->instruction.operands) :
		       0;
}

static int explain_plainly(struct rrctl_trail *trail, enum rrctl_defect_kind kind)
{
	const struct rrctl_pass *pass = trail->pass;
	struct rrctl_name name = rrctl_signal_name(trail->view.signal);
	struct rrctl_defect *finding;

	if (kind == RRCTL_FOUND_STACK_OVERFLOW)
		finding = rrctl_defects_add(pass->diagnosis, kind, "%s: the stack is used up",
					    name.text);
	else if (trail->view.signal == SIGABRT && pass->last_words[0])
		finding = rrctl_defects_add(pass->diagnosis, kind, "%s; the last on stderr was: %s",
					    name.text, pass->last_words);
	else
		finding = rrctl_defects_add(pass->diagnosis, kind, "%s%s", name.text,
					    trail->view.about_signal.code > 0 ? "" :
										", which was sent");
	if (rrctl_trail_show(trail, finding, RRCTL_ROLE_CRASH, "crashes"))
		return -1;
	if (trail->view.signal == SIGFPE && trail->view.about_signal.code > 0 &&
	    trail->has_instruction &&
	    (trail->instruction.info.mnemonic == ZYDIS_MNEMONIC_DIV ||
	     trail->instruction.info.mnemonic == ZYDIS_MNEMONIC_IDIV))
		return rrctl_origin_of_value(trail, finding, trail->instruction.operands);
	return 0;
}

/* A general protection fault comes without an address. */
static const ZydisDecodedOperand *find_faulting(const struct rrctl_trail *trail)
{
	const struct rrctl_signal *signal = &trail->view.about_signal;

	for (size_t i = 0; i < trail->instruction.info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &trail->instruction.operands[i];
		uint64_t addr;

		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
			continue;
		addr = rrctl_trail_address(trail, operand);
		if (signal->code == SI_KERNEL ? !rrctl_trail_allows(trail, addr, PROT_READ) :
						signal->addr - addr < operand->size / 8U)
			return operand;
	}
	return NULL;
}

static int explain_fault(struct rrctl_trail *trail)
{
	const struct rrctl_signal about = trail->view.about_signal;
	const ZydisDecodedOperand *operand = trail->instruction.operands;
	uint64_t rip = trail->thread.regs[RRCTL_RIP];
	int signal = trail->view.signal;
	struct rrctl_defect *finding;

	if (!rrctl_trail_allows(trail, rip, PROT_EXEC)) {
		struct rrctl_instant crash = trail->view.instant;
		int found = rrctl_trail_step_back(trail);

		if (found > 0 && trail->has_instruction)
			return explain_branch(trail, signal, rip);
		return found < 0 || rrctl_trail_seek(trail, crash) ?
			       -1 :
			       explain_plainly(trail, RRCTL_FOUND_CRASH);
	}
	if (!trail->has_instruction)
		return explain_plainly(trail, RRCTL_FOUND_CRASH);
	if (about.addr + STACK_BELOW - trail->thread.regs[RRCTL_RSP] < STACK_BELOW + STACK_ABOVE &&
	    !rrctl_trail_allows(trail, trail->thread.regs[RRCTL_RSP] - sizeof(rip), PROT_WRITE))
		return explain_plainly(trail, RRCTL_FOUND_STACK_OVERFLOW);
	if (find_faulting(trail)) {
		operand = find_faulting(trail);
		finding = add_pointer(
			trail, signal,
			operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? "a write to" :
									     "a read of",
			about.code == SI_KERNEL ? rrctl_trail_address(trail, operand) : about.addr);
		return rrctl_trail_show(trail, finding, RRCTL_ROLE_CRASH, "crashes") ?:
			       rrctl_origin_of_address(trail, finding, operand);
	}
	/* A branch to an address that is not canonical faults before it is taken. */
	if (about.code != SI_KERNEL || !rrctl_is_near_branch(&trail->instruction.info))
		return explain_plainly(trail, RRCTL_FOUND_CRASH);
	return explain_branch(
		trail, signal,
		operand->type == ZYDIS_OPERAND_TYPE_MEMORY ?
			rrctl_trail_read(trail, rrctl_trail_address(trail, operand), sizeof(rip)) :
			rrctl_trail_register(trail, operand->reg.value));
}

static int explain_signal(struct rrctl_trail *trail)
{
	struct rrctl_sighting sighting __cleanup_sighting = {};
	int signal = trail->view.signal, found;

	if ((signal == SIGSEGV || signal == SIGBUS) && trail->view.about_signal.code > 0)
		return explain_fault(trail);
	found = rrctl_trail_sight(trail, &sighting) ?:
			rrctl_sighting_find(&sighting, "__stack_chk_fail*");
	if (found < 0)
		return -1;
	if (found && (size_t)found < rrctl_buffer_count(&sighting.addrs, uint64_t))
		return explain_canary(trail, ((uint64_t *)sighting.addrs.data)[found] + 1);
	return explain_plainly(trail, RRCTL_FOUND_CRASH);
}

int rrctl_explain_crash(struct rrctl_pass *pass)
{
	struct rrctl_trail trail __cleanup_trail = { .pass = pass };
	struct rrctl_when when = { .kind = RRCTL_WHEN_CRASH };
	int found = 1;

	if (!pass->crash.is_first)
		when = (struct rrctl_when){ .kind = RRCTL_WHEN_EVENT, .value = pass->crash.event };
	if (rrctl_trail_begin(&trail, when))
		return -1;
	if (trail.view.signal != pass->crash.signal)
		found = rrctl_trail_move(
			&trail, &(struct rrctl_motion){ .signals = BIT(pass->crash.signal - 1) });
	return found > 0 ? explain_signal(&trail) : found;
}
