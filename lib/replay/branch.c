// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * branch.c - translates jumps, calls and returns. The stack holds the program's own addresses.
 *
 * An indirect branch spills rax and rcx, puts its target in rax, and jumps through the table into
 * a chain of entries. Each entry knows one target, and the last is followed by an int3.
 */
#include "replay/emit.h"

#define JRCXZ 0xe3
#define JUMP_SIZE 5

void rrctl_branch_to(struct rrctl_emitter *emitter, enum x86_condition condition, uint64_t addr)
{
	struct rrctl_cache *cache = emitter->cache;
	uint32_t to = rrctl_cache_find(cache, addr);

	if (!emitter->target) {
		rrctl_emit_jump(emitter, condition, RRCTL_CACHE_TRAPS + to);
		return;
	}
	rrctl_cache_link(cache, emitter->target, rrctl_emit_jump(emitter, condition, 0), to);
	if (!rrctl_cache_target(cache, to)->code)
		rrctl_cache_want(cache, to);
}

void rrctl_branch_add_entry(struct rrctl_cache *cache, uint32_t index)
{
	struct rrctl_target *target = rrctl_cache_target(cache, index);
	uint64_t *first = &rrctl_cache_table(cache)[target->addr % RRCTL_BUCKETS];
	struct rrctl_emitter emitter = { .cache = cache, .addr = target->addr };
	uint32_t next = *first - cache->base;

	*first = cache->base + cache->used;
	target->in_table = true;
	rrctl_emit_mark(&emitter, RRCTL_MARK_PLAIN);
	if (target->addr <= INT32_MAX) {
		rrctl_emit(&emitter, X86_REX_W, X86_LEA, X86_MODRM(2, X86_RCX, X86_RAX));
		rrctl_emit_u32(&emitter, -target->addr);
	} else {
		rrctl_emit_constant(&emitter, X86_RCX, -target->addr);
		rrctl_emit(&emitter, X86_REX_W, X86_LEA, 0x0c, 0x01); /* rcx, [rcx + rax] */
	}
	rrctl_emit(&emitter, JRCXZ, JUMP_SIZE);
	rrctl_emit_jump(&emitter, X86_ALWAYS, next);
	rrctl_emit_unspill(&emitter, X86_RAX);
	rrctl_emit_unspill(&emitter, X86_RCX);
	rrctl_cache_link(cache, 0, rrctl_emit_jump(&emitter, X86_ALWAYS, 0), index);
}

/* The table is aligned to its size, so that no addition is needed to index it. */
static void look_up(struct rrctl_emitter *emitter)
{
	rrctl_emit_spill(emitter, X86_RCX);
	rrctl_emit_constant(emitter, X86_RCX, emitter->cache->base / sizeof(uint64_t));
	rrctl_emit(emitter, 0x66, 0x89, 0xc1);		   /* mov cx, ax */
	rrctl_emit(emitter, 0xff, 0x24, 0xcd, 0, 0, 0, 0); /* jmp [rcx * 8] */
}

/* Turns the branch into a move to rax, with the same operand. */
static void load_target(struct rrctl_emitter *emitter)
{
	const ZydisDecodedInstruction *info = &emitter->instruction->info;
	size_t rest = info->raw.modrm.offset + 1;

	if (info->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS)
		rrctl_emit(emitter, 0x64);
	if (info->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS)
		rrctl_emit(emitter, 0x65);
	if (rrctl_is_rip_relative(info)) {
		rrctl_emit(emitter, X86_REX_W, 0xa1);
		rrctl_emit_u64(emitter, rrctl_relocate_address(emitter, info->raw.disp.value));
		return;
	}
	if (info->address_width == 32)
		rrctl_emit(emitter, 0x67);
	rrctl_emit(emitter, X86_REX_W | info->raw.rex.X << 1 | info->raw.rex.B, X86_LOAD,
		   X86_MODRM(info->raw.modrm.mod, X86_RAX, info->raw.modrm.rm));
	rrctl_emit_bytes(emitter, emitter->source + rest, info->length - rest);
}

/* For astray.c. rax has been spilled. */
static void keep_covered(struct rrctl_emitter *emitter)
{
	rrctl_emit(emitter, X86_REX_W, X86_LOAD, 0x44, 0x24, 0xf8); /* rax, [rsp - 8] */
	rrctl_emit_slot(emitter, X86_STORE, X86_RAX, RRCTL_CACHE_SLOT(covered));
	rrctl_emit_slot(emitter, X86_LOAD, X86_RAX, RRCTL_CACHE_SLOT(registers[X86_RAX]));
}

static void pop_target(struct rrctl_emitter *emitter)
{
	const ZydisDecodedInstruction *info = &emitter->instruction->info;

	rrctl_emit(emitter, 0x58); /* pop rax */
	if (info->raw.imm[0].size) {
		rrctl_emit(emitter, X86_REX_W, X86_LEA, 0xa4, 0x24); /* rsp, [rsp + ...] */
		rrctl_emit_u32(emitter, info->raw.imm[0].value.u);
	}
}

/* Returns the end of a push that still needs its operand, or 0. */
static uint32_t push_return(struct rrctl_emitter *emitter, uint64_t addr)
{
	if (addr <= INT32_MAX) {
		rrctl_emit(emitter, 0x68);
		rrctl_emit_u32(emitter, addr);
		return 0;
	}
	rrctl_emit(emitter, 0xff, 0x35, 0, 0, 0, 0);
	return emitter->cache->used;
}

static void expect_return(struct rrctl_emitter *emitter, uint64_t addr, uint32_t push)
{
	uint32_t index = rrctl_cache_find(emitter->cache, addr);

	rrctl_cache_target(emitter->cache, index)->indirect = true;
	rrctl_cache_want(emitter->cache, index);
	if (push) {
		rrctl_emit_align(emitter, sizeof(addr));
		rrctl_emit_land(emitter, push);
		rrctl_emit_u64(emitter, addr);
	}
}

static void branch_if(struct rrctl_emitter *emitter, uint64_t addr)
{
	const ZydisDecodedInstruction *info = &emitter->instruction->info;

	if (info->opcode < 0xe0) {
		rrctl_branch_to(emitter, info->opcode % 16, addr);
		return;
	}
	/* JRCXZ and the LOOPs have no long form: they skip a jump that skips the real one. */
	if (info->address_width == 32)
		rrctl_emit(emitter, 0x67);
	rrctl_emit(emitter, info->opcode, 2, 0xeb, JUMP_SIZE);
	rrctl_branch_to(emitter, X86_ALWAYS, addr);
}

/* The instruction at hand is a near branch. */
void rrctl_branch_translate(struct rrctl_emitter *emitter)
{
	const ZydisDecodedInstruction *info = &emitter->instruction->info;
	uint64_t next = emitter->addr + info->length, to = next + info->raw.imm[0].value.s;
	bool direct = info->raw.imm[0].is_relative, call = info->mnemonic == ZYDIS_MNEMONIC_CALL;
	uint32_t push = 0;

	rrctl_emit_settle(emitter);
	if (info->meta.category == ZYDIS_CATEGORY_COND_BR) {
		rrctl_journal_write(emitter, RRCTL_BRANCH_CONDITIONAL, to);
		if (emitter->counts_down)
			rrctl_emit_add(emitter, RRCTL_CACHE_SLOT(countdown), -1);
		branch_if(emitter, to);
		return;
	}
	if (!direct)
		rrctl_emit_spill(emitter, X86_RAX);
	rrctl_emit_mark(emitter, RRCTL_MARK_PLAIN);
	if (call && !direct)
		keep_covered(emitter);
	if (info->mnemonic == ZYDIS_MNEMONIC_RET)
		pop_target(emitter);
	else if (!direct)
		load_target(emitter);
	if (call)
		push = push_return(emitter, next);
	rrctl_journal_write(emitter, rrctl_branch_kind_of(info), to);
	if (direct)
		rrctl_branch_to(emitter, X86_ALWAYS, to);
	else
		look_up(emitter);
	if (call)
		expect_return(emitter, next, push);
}
