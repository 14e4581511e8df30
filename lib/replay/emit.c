// SPDX-License-Identifier: GPL-2.0-or-later
/* emit.c - appends machine code to the cache. */
#include "replay/emit.h"

const int rrctl_register_numbers[RRCTL_NR_REGS] = {
	[RRCTL_RAX] = 0,  [RRCTL_RCX] = 1,  [RRCTL_RDX] = 2,	 [RRCTL_RBX] = 3,  [RRCTL_RSP] = 4,
	[RRCTL_RBP] = 5,  [RRCTL_RSI] = 6,  [RRCTL_RDI] = 7,	 [RRCTL_R8] = 8,   [RRCTL_R9] = 9,
	[RRCTL_R10] = 10, [RRCTL_R11] = 11, [RRCTL_R12] = 12,	 [RRCTL_R13] = 13, [RRCTL_R14] = 14,
	[RRCTL_R15] = 15, [RRCTL_RIP] = -1, [RRCTL_RFLAGS] = -1,
};

void rrctl_emit_bytes(struct rrctl_emitter *emitter, const void *bytes, size_t size)
{
	struct rrctl_cache *cache = emitter->cache;

	if (size > RRCTL_ANNEX_CODE_BYTES - cache->used) {
		rrctl_error_set(cache->error, RRCTL_FAILED, "a translated block is too large");
		cache->failed = true;
		return;
	}
	memcpy(cache->memory + cache->used, bytes, size);
	cache->used += size;
}

void rrctl_emit_u32(struct rrctl_emitter *emitter, uint32_t value)
{
	rrctl_emit_bytes(emitter, &value, sizeof(value));
}

void rrctl_emit_u64(struct rrctl_emitter *emitter, uint64_t value)
{
	rrctl_emit_bytes(emitter, &value, sizeof(value));
}

/* The padding must not be run. */
void rrctl_emit_align(struct rrctl_emitter *emitter, unsigned int unit)
{
	for (unsigned int left = -emitter->cache->used % unit; left; left--)
		rrctl_emit(emitter, RRCTL_INT3);
}

/* The last 32 bits of an instruction that refers to @offset. */
void rrctl_emit_distance(struct rrctl_emitter *emitter, uint32_t offset)
{
	rrctl_emit_u32(emitter, offset - (emitter->cache->used + sizeof(uint32_t)));
}

/* An instruction on a 64-bit register and the annex's memory. */
void rrctl_emit_slot(struct rrctl_emitter *emitter, uint8_t opcode, unsigned int reg,
		     uint32_t offset)
{
	rrctl_emit(emitter, X86_REX_W | (reg >> 3) << 2, opcode, X86_MODRM(0, reg, 5));
	rrctl_emit_distance(emitter, offset);
}

void rrctl_emit_constant(struct rrctl_emitter *emitter, unsigned int reg, uint64_t value)
{
	bool wide = value > UINT32_MAX;

	if (wide || reg >> 3)
		rrctl_emit(emitter, (wide ? X86_REX_W : X86_REX) | reg >> 3);
	rrctl_emit(emitter, 0xb8 | (reg & 7));
	rrctl_emit_bytes(emitter, &value, wide ? sizeof(uint64_t) : sizeof(uint32_t));
}

void rrctl_emit_spill(struct rrctl_emitter *emitter, unsigned int reg)
{
	rrctl_emit_slot(emitter, X86_STORE, reg, RRCTL_CACHE_SLOT(registers[reg]));
	emitter->spilled |= BIT(reg);
}

void rrctl_emit_unspill(struct rrctl_emitter *emitter, unsigned int reg)
{
	rrctl_emit_slot(emitter, X86_LOAD, reg, RRCTL_CACHE_SLOT(registers[reg]));
	emitter->spilled &= ~BIT(reg);
}

/* Takes rax, to keep the arithmetic flags in. */
void rrctl_emit_save_flags(struct rrctl_emitter *emitter)
{
	rrctl_emit_spill(emitter, X86_RAX);
	rrctl_emit(emitter, 0x9f, 0x0f, 0x90, 0xc0); /* lahf; seto al */
}

void rrctl_emit_restore_flags(struct rrctl_emitter *emitter)
{
	rrctl_emit(emitter, 0x04, 0x7f, 0x9e); /* add al, 127, which overflows if al is 1; sahf */
	rrctl_emit_unspill(emitter, X86_RAX);
}

/* Returns the jump's end, for rrctl_emit_land() if @offset is not known yet. */
uint32_t rrctl_emit_jump(struct rrctl_emitter *emitter, enum x86_condition condition,
			 uint32_t offset)
{
	if (condition == X86_ALWAYS)
		rrctl_emit(emitter, 0xe9);
	else
		rrctl_emit(emitter, 0x0f, 0x80 | condition);
	rrctl_emit_distance(emitter, offset);
	return emitter->cache->used;
}

/* Makes the instruction that ends at @end refer to what is emitted next. */
void rrctl_emit_land(struct rrctl_emitter *emitter, uint32_t end)
{
	uint32_t distance = emitter->cache->used - end;

	memcpy(emitter->cache->memory + end - sizeof(distance), &distance, sizeof(distance));
}

/* From here on, the program stands before the instruction at hand. */
void rrctl_emit_mark(struct rrctl_emitter *emitter, enum rrctl_mark_kind kind)
{
	struct rrctl_mark mark = {
		.offset = emitter->cache->used,
		.addr = emitter->addr,
		.uncounted = emitter->pending - emitter->counted,
		.spilled = emitter->spilled,
		.kind = kind,
		.phase = kind == RRCTL_MARK_SPLIT ? RRCTL_PHASE_REPEAT : emitter->phase,
		.tool = emitter->tool,
	};

	rrctl_cache_add_mark(emitter->cache, &mark);
}

void rrctl_emit_stop(struct rrctl_emitter *emitter, enum rrctl_mark_kind kind)
{
	rrctl_emit_mark(emitter, kind);
	rrctl_emit(emitter, RRCTL_INT3);
	rrctl_emit_mark(emitter, RRCTL_MARK_PLAIN);
}

void rrctl_emit_add(struct rrctl_emitter *emitter, uint32_t slot, int32_t amount)
{
	rrctl_emit_spill(emitter, X86_R11);
	rrctl_emit_slot(emitter, X86_LOAD, X86_R11, slot);
	rrctl_emit(emitter, 0x4d, X86_LEA, X86_MODRM(2, X86_R11, X86_R11));
	rrctl_emit_u32(emitter, amount);
	rrctl_emit_slot(emitter, X86_STORE, X86_R11, slot);
	rrctl_emit_unspill(emitter, X86_R11);
}

/* Counts are added up while translating, and reach their slot only before a branch. */
void rrctl_emit_settle(struct rrctl_emitter *emitter)
{
	if (emitter->pending)
		rrctl_emit_add(emitter, RRCTL_CACHE_SLOT(count), emitter->pending);
	emitter->pending = 0;
}
