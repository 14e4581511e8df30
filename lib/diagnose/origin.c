// SPDX-License-Identifier: GPL-2.0-or-later
/* origin.c - follows a bad value back through registers and memory, to where it was made. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "diagnose/trail.h"
#include "epoch/names.h"

#define HOPS_MAX 64
#define WORD sizeof(uint64_t)

/* Where the value is: in memory if there is no register. */
struct whereabouts {
	ZydisRegister reg;
	uint64_t addr; /* or the offset in that */
	uint64_t size;
};

struct chase {
	struct rrctl_trail *trail;
	struct rrctl_defect *finding;
	struct whereabouts at;
};

/* What each hop returns, besides -1. */
enum {
	ENDS,
	GOES_ON
};

static int show(struct chase *chase, enum rrctl_role role, const char *text)
{
	if (rrctl_trail_show(chase->trail, chase->finding, role, text))
		return -1;
	rrctl_defect_merge_last(chase->finding);
	return role == RRCTL_ROLE_COPY ? GOES_ON : ENDS;
}

static int give_up(struct chase *chase, const char *text)
{
	return rrctl_defect_show(chase->finding, RRCTL_ROLE_ORIGIN, NULL, chase->trail->pass->error,
				 "%s", text);
}

static int follow_register(struct chase *chase, ZydisRegister reg, uint64_t offset)
{
	chase->at.reg = reg;
	chase->at.addr = offset;
	return GOES_ON;
}

/* The value is, or comes from, what is at @offset in the operand. */
static int follow(struct chase *chase, const ZydisDecodedOperand *operand, uint64_t offset)
{
	uint64_t size = operand->size / 8;

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE || offset >= size)
		return show(chase, RRCTL_ROLE_ORIGIN, "the value is a constant from here");
	chase->at.size = min_u64(chase->at.size, size - offset);
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return follow_register(chase, operand->reg.value, offset);
	return follow_register(chase, ZYDIS_REGISTER_NONE,
			       rrctl_trail_address(chase->trail, operand) + offset);
}

static uint64_t value_of(const struct rrctl_trail *trail, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return rrctl_trail_register(trail, operand->reg.value);
	return rrctl_trail_read(trail, rrctl_trail_address(trail, operand), operand->size / 8);
}

/* Of the two terms of a bad address: a good pointer is not to blame, but what was added to it. */
static bool blames_second(const struct rrctl_trail *trail, uint64_t first, uint64_t second)
{
	if (rrctl_trail_allows(trail, first, PROT_READ))
		return true;
	if (rrctl_trail_allows(trail, second, PROT_READ))
		return false;
	return first + second < RRCTL_NULL_END ? second < first : second > first;
}

static int follow_address(struct chase *chase, const ZydisDecodedOperand *operand)
{
	const struct rrctl_trail *trail = chase->trail;
	ZydisRegister base = operand->mem.base, index = operand->mem.index;

	chase->at.size = WORD;
	if (index &&
	    (!base || blames_second(trail, rrctl_trail_register(trail, base),
				    rrctl_trail_register(trail, index) * operand->mem.scale)))
		return follow_register(chase, index, 0);
	if (!base || base == ZYDIS_REGISTER_RIP || base == ZYDIS_REGISTER_RSP)
		return show(chase, RRCTL_ROLE_ORIGIN, "the address is taken here");
	return follow_register(chase, base, 0);
}

/* Whether the last operand goes to the first as it is. */
static bool is_move(const ZydisDecodedInstruction *info)
{
	static const ZydisMnemonic moves[] = {
		ZYDIS_MNEMONIC_MOV,	  ZYDIS_MNEMONIC_MOVZX,	  ZYDIS_MNEMONIC_MOVSX,
		ZYDIS_MNEMONIC_MOVSXD,	  ZYDIS_MNEMONIC_MOVNTI,  ZYDIS_MNEMONIC_MOVD,
		ZYDIS_MNEMONIC_VMOVD,	  ZYDIS_MNEMONIC_MOVQ,	  ZYDIS_MNEMONIC_VMOVQ,
		ZYDIS_MNEMONIC_MOVAPS,	  ZYDIS_MNEMONIC_VMOVAPS, ZYDIS_MNEMONIC_MOVUPS,
		ZYDIS_MNEMONIC_VMOVUPS,	  ZYDIS_MNEMONIC_MOVDQA,  ZYDIS_MNEMONIC_VMOVDQA,
		ZYDIS_MNEMONIC_MOVDQU,	  ZYDIS_MNEMONIC_VMOVDQU, ZYDIS_MNEMONIC_VMOVDQA64,
		ZYDIS_MNEMONIC_VMOVDQU64, ZYDIS_MNEMONIC_MOVNTDQ, ZYDIS_MNEMONIC_VMOVNTDQ,
	};

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		if (info->mnemonic == moves[i])
			return true;
	}
	return false;
}

static int meet_system_call(struct chase *chase)
{
	char text[128];

	snprintf(text, sizeof(text), "the value is the result of %s",
		 rrctl_call_name(chase->trail->thread.regs[RRCTL_RAX]).text);
	return show(chase, RRCTL_ROLE_ORIGIN, text);
}

/* The instruction at hand is about to leave @value in the register. */
static int meet_assignment(struct chase *chase, uint64_t value)
{
	const struct rrctl_trail *trail = chase->trail;
	const ZydisDecodedInstruction *info = &trail->instruction.info;
	const ZydisDecodedOperand *target = trail->instruction.operands;
	const ZydisDecodedOperand *source = target + max_u64(info->operand_count_visible, 1) - 1;
	uint64_t offset = chase->at.addr;

	if (is_move(info) && target->size >= 32)
		return follow(chase, source, offset);
	if (info->meta.category == ZYDIS_CATEGORY_CMOV)
		return follow(chase, value_of(trail, target) == value ? target : source, offset);
	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_POP:
		return follow_register(chase, ZYDIS_REGISTER_NONE, trail->thread.regs[RRCTL_RSP]);
	case ZYDIS_MNEMONIC_LEAVE:
		return follow_register(chase, ZYDIS_REGISTER_NONE, trail->thread.regs[RRCTL_RBP]);
	case ZYDIS_MNEMONIC_LEA:
		return follow_address(chase, source);
	case ZYDIS_MNEMONIC_ADD:
		if (source->type != ZYDIS_OPERAND_TYPE_IMMEDIATE &&
		    blames_second(trail, value_of(trail, target), value_of(trail, source)))
			return follow(chase, source, 0);
		/* A good pointer that has been moved out of its mapping is made here. */
		if (!rrctl_trail_allows(trail, value_of(trail, target), PROT_READ))
			return GOES_ON;
		break;
	case ZYDIS_MNEMONIC_CDQE:
		return GOES_ON;
	case ZYDIS_MNEMONIC_PUNPCKLQDQ:
	case ZYDIS_MNEMONIC_MOVHPS:
		return offset < WORD ? GOES_ON : follow(chase, source, offset - WORD);
	case ZYDIS_MNEMONIC_SYSCALL:
		return meet_system_call(chase);
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_PXOR:
		if (source->type == target->type && source->reg.value == target->reg.value)
			return show(chase, RRCTL_ROLE_ORIGIN, "the value is a constant from here");
		break;
	default:
		break;
	}
	return show(chase, RRCTL_ROLE_ORIGIN, "the value is made here");
}

/* The instruction at hand is about to write to the value's place. */
static int meet_store(struct chase *chase)
{
	const struct rrctl_trail *trail = chase->trail;
	const ZydisDecodedInstruction *info = &trail->instruction.info;
	const ZydisDecodedOperand *target = trail->instruction.operands;
	bool is_string = info->meta.category == ZYDIS_CATEGORY_STRINGOP;
	uint64_t offset;

	if (info->mnemonic == ZYDIS_MNEMONIC_PUSH)
		return follow(chase, target, 0);
	if (target->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    !(is_move(info) || (is_string && target[1].type == ZYDIS_OPERAND_TYPE_MEMORY)))
		return show(chase, RRCTL_ROLE_ORIGIN, "the value is written here");
	offset = chase->at.addr - rrctl_trail_address(trail, target);
	if (!is_string &&
	    (offset >= target->size / 8U || offset + chase->at.size > target->size / 8U))
		return show(chase, RRCTL_ROLE_ORIGIN, "part of the value is overwritten here");
	if (show(chase, RRCTL_ROLE_COPY, "the value is stored here") < 0)
		return -1;
	if (is_string)
		return follow_register(chase, ZYDIS_REGISTER_NONE,
				       trail->thread.regs[RRCTL_RSI] + offset);
	return follow(chase, target + info->operand_count_visible - 1, offset);
}

static int hop_in_memory(struct chase *chase)
{
	struct rrctl_trail *trail = chase->trail;
	struct whereabouts *at = &chase->at;
	int found = rrctl_trail_find_write(
		trail, (struct rrctl_watch){ at->addr, at->size, RRCTL_WATCH_WRITE });
	char text[128];

	if (found < 0)
		return -1;
	if (found && trail->view.standing == RRCTL_AT_INSTRUCTION && trail->has_instruction)
		return meet_store(chase);
	if (!found) {
		snprintf(text, sizeof(text),
			 "the value has been at %#" PRIx64 " since the program's recording began",
			 at->addr);
		return give_up(chase, text);
	}
	snprintf(text, sizeof(text),
		 rrctl_trail_allows(trail, at->addr, 0) ?
			 "the kernel writes the value to %#" PRIx64 " here" :
			 "nothing has written to %#" PRIx64 " since it was mapped here",
		 at->addr);
	return show(chase, RRCTL_ROLE_ORIGIN, text);
}

static int hop_in_register(struct chase *chase)
{
	uint64_t value = rrctl_trail_register(chase->trail, chase->at.reg);
	int found = rrctl_trail_find_assignment(chase->trail, chase->at.reg);
	char text[128];

	if (found)
		return found < 0 ? -1 : meet_assignment(chase, value);
	snprintf(text, sizeof(text), "the value's trail is lost in %s",
		 ZydisRegisterGetString(chase->at.reg));
	return give_up(chase, text);
}

static int pursue(struct chase *chase, int state)
{
	for (size_t hops = 0; state == GOES_ON; hops++) {
		if (hops == HOPS_MAX)
			return give_up(chase,
				       "the value's trail goes on further than it was followed");
		state = chase->at.reg ? hop_in_register(chase) : hop_in_memory(chase);
	}
	return state;
}

int rrctl_origin_of_address(struct rrctl_trail *trail, struct rrctl_defect *finding,
			    const ZydisDecodedOperand *operand)
{
	struct chase chase = { trail, finding, {} };

	return pursue(&chase, follow_address(&chase, operand));
}

int rrctl_origin_of_value(struct rrctl_trail *trail, struct rrctl_defect *finding,
			  const ZydisDecodedOperand *operand)
{
	struct chase chase = { trail, finding, { .size = WORD } };

	return pursue(&chase, follow(&chase, operand, 0));
}
