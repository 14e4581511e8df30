// SPDX-License-Identifier: GPL-2.0-or-later
/* trail.c - moves a cursor back to the write of a word or of a register. */
#include "diagnose/trail.h"

#include "replay/emit.h"

/* Each is a stop of the tracee. */
#define STEPS_MAX 30000
#define FIRST_WINDOW 16

static void tell_divergence(void *context, const struct rrctl_divergence *divergence)
{
	const struct rrctl_pass *pass = context;

	pass->diagnosis->caveats |= RRCTL_CAVEAT_DIVERGED;
	if (pass->options->diverged)
		pass->options->diverged(pass->options->context, divergence);
}

/* At the thread that runs. */
static int look(struct rrctl_trail *trail)
{
	uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	const struct rrctl_thread *thread;
	size_t size;

	if (rrctl_cursor_look(trail->cursor, &trail->view))
		return -1;
	thread = rrctl_scene_thread(&trail->view.scene, trail->view.scene.tid);
	trail->thread = thread ? *thread : (struct rrctl_thread){};
	size = rrctl_space_read(trail->view.scene.space, trail->thread.regs[RRCTL_RIP], code,
				sizeof(code));
	trail->has_instruction = rrctl_decode(&trail->instruction, code, size);
	return 0;
}

int rrctl_trail_begin(struct rrctl_trail *trail, struct rrctl_when when)
{
	struct rrctl_pass *pass = trail->pass;
	const struct rrctl_cursor_options options = { .process = pass->options->process,
						      .when = when,
						      .diverged = tell_divergence,
						      .context = pass,
						      .progress = pass->options->progress };

	trail->cursor = rrctl_cursor_create(pass->recording, &options, pass->error);
	return trail->cursor ? look(trail) : -1;
}

void rrctl_trail_deinit(struct rrctl_trail *trail)
{
	rrctl_cursor_destroy(trail->cursor);
}

int rrctl_trail_seek(struct rrctl_trail *trail, struct rrctl_instant instant)
{
	return rrctl_cursor_seek(trail->cursor, instant) ?: look(trail);
}

int rrctl_trail_move(struct rrctl_trail *trail, const struct rrctl_motion *motion)
{
	struct rrctl_halt halt;

	if (rrctl_cursor_move(trail->cursor, motion, &halt) || look(trail))
		return -1;
	return halt.kind < RRCTL_HALT_INTERRUPT;
}

static int step(struct rrctl_trail *trail, uint32_t tid, bool backwards)
{
	trail->steps++;
	return rrctl_trail_move(trail,
				&(struct rrctl_motion){ .backwards = backwards, .stepped = tid });
}

int rrctl_trail_step_back(struct rrctl_trail *trail)
{
	bool has_faulted = trail->view.signal && trail->view.about_signal.code > 0;
	uint64_t rip = trail->thread.regs[RRCTL_RIP];
	uint32_t tid = trail->thread.tid;
	int moved = tid ? step(trail, tid, true) : 0;

	/* An instruction that faults is a step, but has done nothing. */
	if (moved > 0 && has_faulted && trail->thread.regs[RRCTL_RIP] == rip)
		return step(trail, tid, true);
	return moved;
}

int rrctl_trail_find_write(struct rrctl_trail *trail, struct rrctl_watch watch)
{
	if (watch.addr >= RRCTL_ADDRESS_END - watch.size)
		return 0;
	return rrctl_trail_move(
		trail,
		&(struct rrctl_motion){ .backwards = true, .watches = &watch, .nr_watches = 1 });
}

static ZydisRegister whole(ZydisRegister reg)
{
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
}

static bool assigns(const struct rrctl_trail *trail, uint32_t tid, ZydisRegister reg)
{
	const struct rrctl_instruction *instruction = &trail->instruction;

	if (trail->thread.tid != tid || trail->view.standing != RRCTL_AT_INSTRUCTION ||
	    !trail->has_instruction)
		return false;
	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_SYSCALL && reg == ZYDIS_REGISTER_RAX)
		return true;
	for (size_t i = 0; i < instruction->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    whole(operand->reg.value) == reg &&
		    (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			return true;
	}
	return false;
}

/*
 * Steps forwards are much quicker than steps back, so it goes through the last @window ticks. It
 * ends at the last assignment, or else at the thread's first instruction among those.
 */
static int search_window(struct rrctl_trail *trail, uint32_t tid, ZydisRegister reg,
			 uint64_t window)
{
	struct rrctl_instant end = trail->view.instant, start = end, goal = end;
	int moved = 1, found = 0;

	start.tick -= min_u64(start.tick, window);
	if (rrctl_trail_seek(trail, start))
		return -1;
	while (moved > 0 && trail->view.instant.epoch == end.epoch &&
	       trail->view.instant.tick < end.tick) {
		bool is_own = trail->thread.tid == tid && trail->view.standing != RRCTL_AT_EFFECT;

		found |= assigns(trail, tid, reg);
		if (assigns(trail, tid, reg) || (is_own && goal.tick == end.tick))
			goal = trail->view.instant;
		moved = step(trail, tid, false);
	}
	return moved < 0 || rrctl_trail_seek(trail, goal) ? -1 : found;
}

/* The kernel sets registers too, around a signal handler. */
static int confirm(struct rrctl_trail *trail, ZydisRegister reg, uint64_t value)
{
	struct rrctl_instant instant = trail->view.instant;
	bool agrees;

	if (step(trail, trail->thread.tid, false) < 0)
		return -1;
	agrees = rrctl_trail_register(trail, reg) == value;
	return rrctl_trail_seek(trail, instant) ?: agrees;
}

int rrctl_trail_find_assignment(struct rrctl_trail *trail, ZydisRegister reg)
{
	uint64_t value = rrctl_trail_register(trail, reg);
	uint32_t tid = trail->thread.tid;
	int found = 0;

	reg = whole(reg);
	for (uint64_t window = FIRST_WINDOW; !found && trail->steps < STEPS_MAX; window *= 2) {
		int moved = rrctl_trail_step_back(trail);

		if (moved <= 0)
			return moved;
		found = assigns(trail, tid, reg) ? 1 : search_window(trail, tid, reg, window);
	}
	return found > 0 ? confirm(trail, reg, value) : found;
}

uint64_t rrctl_trail_register(const struct rrctl_trail *trail, ZydisRegister reg)
{
	reg = whole(reg);
	for (size_t i = 0; ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_GPR64 && i < RRCTL_NR_REGS;
	     i++) {
		if (rrctl_register_numbers[i] == (int)(reg - ZYDIS_REGISTER_RAX))
			return trail->thread.regs[i];
	}
	return 0;
}

uint64_t rrctl_trail_address(const struct rrctl_trail *trail, const ZydisDecodedOperand *operand)
{
	const ZydisDecodedInstruction *info = &trail->instruction.info;
	uint64_t addr = rrctl_trail_register(trail, operand->mem.base) + operand->mem.disp.value +
			rrctl_trail_register(trail, operand->mem.index) * operand->mem.scale;

	if (operand->mem.base == ZYDIS_REGISTER_RIP)
		addr += trail->thread.regs[RRCTL_RIP] + info->length;
	if (info->address_width == 32)
		addr = (uint32_t)addr;
	if (operand->mem.segment == ZYDIS_REGISTER_FS)
		addr += trail->thread.fs_base;
	if (operand->mem.segment == ZYDIS_REGISTER_GS)
		addr += trail->thread.gs_base;
	return addr;
}

/* What is not mapped reads as zero. */
uint64_t rrctl_trail_read(const struct rrctl_trail *trail, uint64_t addr, size_t size)
{
	uint64_t word = 0;

	rrctl_space_read(trail->view.scene.space, addr, &word, min_u64(size, sizeof(word)));
	return word;
}

bool rrctl_trail_allows(const struct rrctl_trail *trail, uint64_t addr, uint32_t prot)
{
	return rrctl_space_accessible(trail->view.scene.space, addr, 1, prot);
}

int rrctl_trail_sight(struct rrctl_trail *trail, struct rrctl_sighting *sighting)
{
	__u64 regs[RRCTL_NR_REGS];

	memcpy(regs, trail->thread.regs, sizeof(regs));
	/* What the kernel does belongs to the call, which rip is past. */
	regs[RRCTL_RIP] -= trail->view.standing == RRCTL_AT_EFFECT;
	sighting->symbols = trail->view.symbols;
	sighting->tid = trail->thread.tid;
	sighting->event = trail->view.scene.event;
	return sighting->tid ? rrctl_sighting_unwind(sighting, trail->view.scene.space, regs,
						     trail->pass->error) :
			       0;
}

int rrctl_trail_show(struct rrctl_trail *trail, struct rrctl_defect *finding, enum rrctl_role role,
		     const char *text)
{
	struct rrctl_sighting sighting __cleanup_sighting = {};

	return rrctl_trail_sight(trail, &sighting) ?:
		       rrctl_defect_show(finding, role, &sighting, trail->pass->error, "%s", text);
}
