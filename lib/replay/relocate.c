// SPDX-License-Identifier: GPL-2.0-or-later
/* relocate.c - copies an instruction that does not branch, so that it works from the cache. */
#include "replay/emit.h"

bool rrctl_is_rip_relative(const ZydisDecodedInstruction *info)
{
	return (info->attributes & ZYDIS_ATTRIB_HAS_MODRM) && !info->raw.modrm.mod &&
	       info->raw.modrm.rm == 5 && info->raw.disp.size;
}

/* What the instruction at hand means by a displacement from the instruction pointer. */
uint64_t rrctl_relocate_address(const struct rrctl_emitter *emitter, int64_t distance)
{
	const ZydisDecodedInstruction *info = &emitter->instruction->info;
	uint64_t addr = emitter->addr + info->length + distance;

	return info->address_width == 32 ? (uint32_t)addr : addr;
}

/* Bits that would extend a base and an index. They may be set although there is neither. */
struct extension {
	bool base;
	bool index;
};

static struct extension extension_of(const ZydisDecodedInstruction *info)
{
	switch (info->encoding) {
	case ZYDIS_INSTRUCTION_ENCODING_VEX:
		return (struct extension){ !info->raw.vex.B, !info->raw.vex.X };
	case ZYDIS_INSTRUCTION_ENCODING_EVEX:
		return (struct extension){ !info->raw.evex.B, !info->raw.evex.X };
	case ZYDIS_INSTRUCTION_ENCODING_XOP:
		return (struct extension){ !info->raw.xop.B, !info->raw.xop.X };
	default:
		return (struct extension){ info->raw.rex.B, info->raw.rex.X };
	}
}

static uint32_t registers_used(const struct rrctl_instruction *instruction)
{
	uint32_t used = 0;

	for (size_t i = 0; i < instruction->info.operand_count; i++) {
		ZydisRegister whole;

		if (instruction->operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;
		whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
							 instruction->operands[i].reg.value);
		if (ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64)
			used |= BIT(whole - ZYDIS_REGISTER_RAX);
	}
	return used;
}

/* No instruction uses more than four of the six that need no further byte as a base. */
static unsigned int pick_base(const struct rrctl_instruction *instruction)
{
	uint32_t taken = registers_used(instruction) | 0x101 * (BIT(X86_RSP) | BIT(X86_RBP));
	unsigned int reg = extension_of(&instruction->info).base ? 15 : X86_RDI;

	while (taken & BIT(reg))
		reg--;
	return reg;
}

static void copy_with_operand(struct rrctl_emitter *emitter, unsigned int mod, unsigned int rm,
			      uint32_t displacement)
{
	const ZydisDecodedInstruction *info = &emitter->instruction->info;
	size_t rest = info->raw.disp.offset + sizeof(displacement);

	rrctl_emit_bytes(emitter, emitter->source, info->raw.modrm.offset);
	rrctl_emit(emitter, X86_MODRM(mod, info->raw.modrm.reg, rm));
	if (rm == X86_RSP)
		rrctl_emit(emitter, 0x25); /* neither base nor index */
	rrctl_emit_u32(emitter, displacement);
	rrctl_emit_bytes(emitter, emitter->source + rest, info->length - rest);
}

static bool is_plain_move(const ZydisDecodedInstruction *info)
{
	return (info->opcode == X86_LOAD || info->opcode == X86_STORE) &&
	       info->mnemonic == ZYDIS_MNEMONIC_MOV && info->operand_width >= 32 &&
	       info->raw.prefix_count == !!(info->attributes & ZYDIS_ATTRIB_HAS_REX);
}

/* The accumulator alone can be moved from and to an address of 64 bits. */
static void move_accumulator(struct rrctl_emitter *emitter, uint64_t addr)
{
	const ZydisDecodedInstruction *info = &emitter->instruction->info;

	if (info->operand_width == 64)
		rrctl_emit(emitter, X86_REX_W);
	rrctl_emit(emitter, info->opcode == X86_LOAD ? 0xa1 : 0xa3);
	rrctl_emit_u64(emitter, addr);
}

static void copy_with_base(struct rrctl_emitter *emitter, uint64_t addr)
{
	unsigned int base = pick_base(emitter->instruction);

	rrctl_emit_spill(emitter, base);
	rrctl_emit_mark(emitter, RRCTL_MARK_PLAIN);
	rrctl_emit_constant(emitter, base, addr);
	copy_with_operand(emitter, 2, base, 0);
	rrctl_emit_unspill(emitter, base);
}

void rrctl_relocate(struct rrctl_emitter *emitter)
{
	const ZydisDecodedInstruction *info = &emitter->instruction->info;
	uint64_t addr = rrctl_relocate_address(emitter, info->raw.disp.value);
	unsigned int reg = info->raw.rex.R << 3 | info->raw.modrm.reg;

	if (!rrctl_is_rip_relative(info))
		rrctl_emit_bytes(emitter, emitter->source, info->length);
	else if (info->mnemonic == ZYDIS_MNEMONIC_LEA && info->operand_width >= 32)
		rrctl_emit_constant(emitter, reg,
				    info->operand_width == 32 ? (uint32_t)addr : addr);
	else if (addr <= INT32_MAX && !extension_of(info).index &&
		 info->length < ZYDIS_MAX_INSTRUCTION_LENGTH)
		copy_with_operand(emitter, 0, X86_RSP, addr);
	else if (is_plain_move(info) && reg == X86_RAX)
		move_accumulator(emitter, addr);
	else
		copy_with_base(emitter, addr);
}
