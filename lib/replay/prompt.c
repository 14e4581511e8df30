// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * prompt.c - leads translated system calls to the prompter, and keeps its place in the script.
 *
 * That place is in the base of GS while the tracee runs. The verdict rests on it, so there is no
 * prompting while the cache holds any instruction that could read or change that register.
 */
#include <asm/hwcap2.h>
#include <sys/auxv.h>

#include "replay/driver.h"
#include "replay/engine.h"

#define JUMP_SIZE 5

_Static_assert(RRCTL_CACHE_PROMPTER + RRCTL_PROMPTER_FRAME == RRCTL_CACHE_SLOT(frame[6]), "frame");
_Static_assert(RRCTL_CACHE_PROMPTER + RRCTL_PROMPTER_OUTBOX ==
		       RRCTL_ANNEX_BYTES - RRCTL_ANNEX_JOURNAL_BYTES,
	       "the outbox has the journal's place");

static void *part(const struct rrctl_translator *translator, size_t offset)
{
	return translator->cache.memory + RRCTL_CACHE_PROMPTER + offset;
}

bool rrctl_prompt_is_hindered_by(const struct rrctl_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;

	for (size_t i = 0; i < info->operand_count; i++) {
		if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    instruction->operands[i].reg.value == ZYDIS_REGISTER_GS)
			return true;
	}
	for (size_t i = 0; i < info->raw.prefix_count; i++) {
		if (info->raw.prefixes[i].value == 0x65)
			return true;
	}
	return info->mnemonic == ZYDIS_MNEMONIC_RDGSBASE ||
	       info->mnemonic == ZYDIS_MNEMONIC_WRGSBASE || info->mnemonic == ZYDIS_MNEMONIC_LGS;
}

/* Comes right before a SYSCALL, which would overwrite rcx and r11 anyway. */
void rrctl_prompt_emit(struct rrctl_emitter *emitter)
{
	rrctl_emit_constant(emitter, X86_RCX, emitter->addr + emitter->instruction->info.length);
	rrctl_emit_slot(emitter, X86_LEA, X86_R11, emitter->cache->used + 7 + JUMP_SIZE);
	rrctl_emit_jump(emitter, X86_ALWAYS, RRCTL_CACHE_PROMPTER);
}

/* Like rrctl_tracee_run(). */
int rrctl_prompt_run(struct rrctl_translator *translator, siginfo_t *signal)
{
	struct user_regs_struct *regs = &translator->tracee->regs;
	uint64_t *armed = part(translator, RRCTL_PROMPTER_ARMED), gs_base = regs->gs_base;
	int stopped;

	/* After a far branch to 32-bit code, what runs would not be the cache. */
	if (!translator->is_prompted || translator->builder.met_gs ||
	    regs->cs != RRCTL_USER_CODE_SEGMENT)
		return rrctl_tracee_run(translator->tracee, signal);
	*armed = true;
	regs->gs_base = translator->next_cue;
	stopped = rrctl_tracee_run(translator->tracee, signal);
	translator->next_cue = regs->gs_base;
	regs->gs_base = gs_base;
	*armed = false;
	return stopped;
}

void *rrctl_translator_script(struct rrctl_translator *translator)
{
	if (translator->builder.met_gs || !(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE))
		return NULL;
	return part(translator, RRCTL_PROMPTER_SCRIPT);
}

void rrctl_translator_begin_script(struct rrctl_translator *translator, uint64_t flags)
{
	if (!translator->builder.prompts) {
		memcpy(part(translator, 0), rrctl_prompter, rrctl_prompter_end - rrctl_prompter);
		translator->builder.prompts = true;
		translator->cache.base = 0;
	}
	*(uint64_t *)part(translator, RRCTL_PROMPTER_FLAGS) = flags;
	translator->is_prompted = true;
	translator->next_cue = 0;
}

void rrctl_translator_end_script(struct rrctl_translator *translator)
{
	translator->is_prompted = false;
}

uint64_t rrctl_translator_next_cue(const struct rrctl_translator *translator)
{
	return translator->next_cue;
}

const void *rrctl_translator_outbox(const struct rrctl_translator *translator)
{
	return part(translator, RRCTL_PROMPTER_OUTBOX);
}
