// SPDX-License-Identifier: GPL-2.0-or-later
/* intercept.c - makes this CPU act as the recorded one, where the two would differ. */
#include <sys/mman.h>

#include "replay/replayer.h"

/* The longest instruction that is looked for; a change to code may have completed one. */
#define REACH 16
#define XSAVE_ALIGNMENT 64
#define FXSAVE_ALIGNMENT 16

static int place_breakpoints(struct rrctl_replayer *replayer, uint64_t start, uint64_t end)
{
	const struct rrctl_span *code = rrctl_ranges_from(&replayer->space.mapped, start);
	uint8_t *window = replayer->window;

	start = max_u64(code->start, start - min_u64(start, REACH));
	while (start < end) {
		uint64_t base = max_u64(code->start, start - min_u64(start, RRCTL_DECODE_CONTEXT));
		size_t to = min_u64(end - base, RRCTL_WINDOW_BYTES), first;
		size_t size =
			rrctl_space_read(&replayer->space, base, window,
					 min_u64(to + RRCTL_DECODE_CONTEXT, code->end - base));

		if (size < to)
			return rrctl_fail(replayer->error, "cannot read the replay's code: %m");
		for (size_t at = start - base;
		     (at = rrctl_decode_find(window, size, at, to, replayer->intercepted, &first)) <
		     to;
		     at++) {
			uint64_t site = base + first;

			if (!rrctl_space_is_volatile(&replayer->space, site, site + 1) &&
			    rrctl_space_add_site(&replayer->space, site, window[first]))
				return -1;
		}
		start = base + to;
	}
	return 0;
}

/* Code that the program can write to is left alone: it could see or overwrite a breakpoint. */
int rrctl_intercept_new_code(struct rrctl_replayer *replayer)
{
	struct rrctl_space *space = &replayer->space;
	struct rrctl_span changed, span;

	rrctl_for_each_span(changed, &space->unscanned, 0, RRCTL_ADDRESS_END) {
		rrctl_for_each_span(span, &space->mapped, changed.start, changed.end) {
			uint64_t addr = ALIGN_DOWN(span.start, RRCTL_PAGE_SIZE), end;

			if ((span.prot & (PROT_EXEC | PROT_WRITE)) != PROT_EXEC)
				continue;
			for (; addr < span.end; addr = end) {
				if (rrctl_space_next_touched(space, addr,
							     ALIGN_UP(span.end, RRCTL_PAGE_SIZE),
							     &addr))
					return -1;
				end = min_u64(addr + RRCTL_WINDOW_BYTES, span.end);
				if (addr < end &&
				    place_breakpoints(replayer, max_u64(addr, span.start), end))
					return -1;
			}
		}
	}
	space->unscanned.spans.size = 0;
	return 0;
}

uint64_t rrctl_intercept_register(const struct user_regs_struct *regs, ZydisRegister reg)
{
	const uint64_t by_number[] = { regs->rax, regs->rcx, regs->rdx, regs->rbx,
				       regs->rsp, regs->rbp, regs->rsi, regs->rdi,
				       regs->r8,  regs->r9,  regs->r10, regs->r11,
				       regs->r12, regs->r13, regs->r14, regs->r15 };

	return reg == ZYDIS_REGISTER_NONE ? 0 : by_number[ZydisRegisterGetId(reg) & 15];
}

/* Of its first operand. */
uint64_t rrctl_intercept_address(const struct user_regs_struct *regs,
				 const struct rrctl_instruction *instruction)
{
	const ZydisDecodedOperandMem *memory = &instruction->operands[0].mem;
	uint64_t addr =
		memory->disp.value + rrctl_intercept_register(regs, memory->index) * memory->scale;

	if (memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP)
		addr += regs->rip + instruction->info.length;
	else
		addr += rrctl_intercept_register(regs, memory->base);
	if (instruction->info.address_width == 32)
		addr = (uint32_t)addr;
	if (memory->segment == ZYDIS_REGISTER_FS)
		return addr + regs->fs_base;
	return memory->segment == ZYDIS_REGISTER_GS ? addr + regs->gs_base : addr;
}

static uint64_t component_mask(const struct user_regs_struct *regs)
{
	return regs->rdx << 32 | (uint32_t)regs->rax;
}

static bool is_aligned(uint64_t addr, enum rrctl_xsave_form form)
{
	return !(addr % (form == RRCTL_FORM_FXSAVE ? FXSAVE_ALIGNMENT : XSAVE_ALIGNMENT));
}

static bool save(struct rrctl_replayer *replayer, struct rrctl_thread *thread, uint64_t addr,
		 enum rrctl_xsave_form form)
{
	uint64_t mask = component_mask(&replayer->tracee.regs);
	size_t size = rrctl_xsave_store_size(&replayer->recorded_layout, form, mask);

	if (!is_aligned(addr, form) ||
	    !rrctl_space_allows(&replayer->space, addr, size, PROT_WRITE) ||
	    rrctl_space_read(&replayer->space, addr, replayer->window, size) != size)
		return false;
	rrctl_xsave_store(&replayer->recorded_layout, thread->xsave, form, mask, replayer->window);
	return rrctl_space_write(&replayer->space, addr, replayer->window, size) == size;
}

static bool restore(struct rrctl_replayer *replayer, struct rrctl_thread *thread, uint64_t addr,
		    enum rrctl_xsave_form form)
{
	const struct rrctl_xsave_layout *layout = &replayer->recorded_layout;
	size_t size;

	if (!is_aligned(addr, form) ||
	    !rrctl_space_allows(&replayer->space, addr, RRCTL_XSAVE_LEGACY_SIZE, PROT_READ))
		return false;
	size = rrctl_space_read(&replayer->space, addr, replayer->window, layout->size);
	return rrctl_xsave_load(layout, thread->xsave, form, component_mask(&replayer->tracee.regs),
				replayer->window, size);
}

static bool xgetbv(struct rrctl_replayer *replayer, struct rrctl_thread *thread)
{
	struct user_regs_struct *regs = &replayer->tracee.regs;
	uint64_t value = rrctl_cpu_head(&replayer->recording->cpu)->xcr0;

	if ((uint32_t)regs->rcx > 1)
		return false;
	if ((uint32_t)regs->rcx)
		value = rrctl_xsave_in_use(&replayer->recorded_layout, thread->xsave);
	regs->rax = (uint32_t)value;
	regs->rdx = value >> 32;
	return true;
}

static bool access_pkru(struct rrctl_replayer *replayer, struct rrctl_thread *thread, bool write)
{
	uint32_t *pkru = rrctl_xsave_pkru(&replayer->recorded_layout, thread->xsave);
	struct user_regs_struct *regs = &replayer->tracee.regs;

	if (!pkru || (uint32_t)regs->rcx || (write && (uint32_t)regs->rdx))
		return false;
	if (write) {
		*pkru = regs->rax;
	} else {
		regs->rax = *pkru;
		regs->rdx = 0;
	}
	return true;
}

/* The thread is not loaded, so its image is the truth. */
static bool emulate_on_image(struct rrctl_replayer *replayer, struct rrctl_thread *thread,
			     const struct rrctl_instruction *instruction)
{
	const struct user_regs_struct *regs = &replayer->tracee.regs;

	switch (instruction->info.mnemonic) {
	case ZYDIS_MNEMONIC_XGETBV:
		return xgetbv(replayer, thread);
	case ZYDIS_MNEMONIC_RDPKRU:
	case ZYDIS_MNEMONIC_WRPKRU:
		return access_pkru(replayer, thread,
				   instruction->info.mnemonic == ZYDIS_MNEMONIC_WRPKRU);
	case ZYDIS_MNEMONIC_FXSAVE:
	case ZYDIS_MNEMONIC_FXSAVE64:
		return save(replayer, thread, rrctl_intercept_address(regs, instruction),
			    RRCTL_FORM_FXSAVE);
	case ZYDIS_MNEMONIC_XSAVE:
	case ZYDIS_MNEMONIC_XSAVE64:
		return save(replayer, thread, rrctl_intercept_address(regs, instruction),
			    RRCTL_FORM_XSAVE);
	case ZYDIS_MNEMONIC_XSAVEOPT:
	case ZYDIS_MNEMONIC_XSAVEOPT64:
		return save(replayer, thread, rrctl_intercept_address(regs, instruction),
			    RRCTL_FORM_XSAVEOPT);
	case ZYDIS_MNEMONIC_XSAVEC:
	case ZYDIS_MNEMONIC_XSAVEC64:
		return save(replayer, thread, rrctl_intercept_address(regs, instruction),
			    RRCTL_FORM_XSAVEC);
	case ZYDIS_MNEMONIC_FXRSTOR:
	case ZYDIS_MNEMONIC_FXRSTOR64:
		return restore(replayer, thread, rrctl_intercept_address(regs, instruction),
			       RRCTL_FORM_FXSAVE);
	case ZYDIS_MNEMONIC_XRSTOR:
	case ZYDIS_MNEMONIC_XRSTOR64:
		return restore(replayer, thread, rrctl_intercept_address(regs, instruction),
			       RRCTL_FORM_XSAVE);
	default:
		return false;
	}
}

static void cpuid(struct rrctl_replayer *replayer, const struct rrctl_thread *thread)
{
	struct user_regs_struct *regs = &replayer->tracee.regs;
	struct rrctl_cpuid answer =
		rrctl_cpu_cpuid(&replayer->recording->cpu, thread->cpu, regs->rax, regs->rcx);

	regs->rax = answer.eax;
	regs->rbx = answer.ebx;
	regs->rcx = answer.ecx;
	regs->rdx = answer.edx;
}

/* Does the instruction that the tracee stands at. Returns 1, 0 if it would fault, or -1. */
int rrctl_intercept_emulate(struct rrctl_replayer *replayer, struct rrctl_thread *thread,
			    const struct rrctl_instruction *instruction)
{
	bool done = true;

	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_CPUID) {
		cpuid(replayer, thread);
	} else {
		if (rrctl_threads_unload(replayer))
			return -1;
		done = emulate_on_image(replayer, thread, instruction);
		if (rrctl_threads_load(replayer, thread))
			return -1;
	}
	if (done)
		replayer->tracee.regs.rip += instruction->info.length;
	return done;
}
