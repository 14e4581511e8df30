// SPDX-License-Identifier: GPL-2.0-or-later
/* detour.c - runs code that was never recorded, and stands in for the little kernel that it gets. */
#include "debug/detour.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "debug/tape.h"

#define SLICE_INSTRUCTIONS (16 << 20)
#define SLICE_NS (10 * NS_PER_SECOND)
#define MAPPING_MAX (1ULL << 32)
#define FIRST_MAPPING 0x200000000000ULL
#define ROOM_END 0x700000000000ULL
#define SYSCALL_SIZE 2

/* Failure is -1. */
enum {
	GOES_ON,
	HALTS
};

bool rrctl_detour_is_taken(const struct rrctl_cursor *cursor)
{
	return cursor->is_lost;
}

static void take(struct rrctl_cursor *cursor)
{
	if (!cursor->is_lost)
		rrctl_bookmarks_offer(cursor, true);
	cursor->is_lost = true;
}

struct rrctl_thread *rrctl_detour_thread(struct rrctl_cursor *cursor, uint32_t tid)
{
	take(cursor);
	return rrctl_threads_unload(&cursor->replayer) ? NULL :
							 rrctl_threads_find(&cursor->replayer, tid);
}

size_t rrctl_detour_write(struct rrctl_cursor *cursor, uint64_t addr, const void *data, size_t size)
{
	take(cursor);
	return rrctl_space_write(&cursor->replayer.space, addr, data, size);
}

static int halt_with(struct rrctl_excursion *excursion, int signal)
{
	excursion->halt = RRCTL_HALT_SIGNAL;
	excursion->signal = signal;
	return HALTS;
}

static long print(struct rrctl_cursor *cursor, uint64_t addr, uint64_t size)
{
	const struct rrctl_cursor_options *options = &cursor->options;
	void *text = cursor->replayer.window;

	size = rrctl_space_read(&cursor->replayer.space, addr, text,
				min_u64(size, RRCTL_WINDOW_BYTES));
	if (options->output &&
	    options->output(options->context, RRCTL_STREAM_STDOUT, text, size, cursor->error))
		return -EIO;
	return size;
}

static long map(struct rrctl_space *space, const struct user_regs_struct *regs)
{
	struct rrctl_span span = { .prot = regs->rdx & (PROT_READ | PROT_WRITE | PROT_EXEC) };
	struct rrctl_span taken = { .end = FIRST_MAPPING };

	if ((regs->r10 & (MAP_ANONYMOUS | MAP_FIXED)) != MAP_ANONYMOUS)
		return -ENOSYS;
	if (!regs->rsi || regs->rsi > MAPPING_MAX)
		return -ENOMEM;
	do {
		span.start = taken.end;
		span.end = span.start + ALIGN_UP(regs->rsi, RRCTL_PAGE_SIZE);
	} while (span.end < ROOM_END &&
		 rrctl_ranges_first_in(&space->mapped, span.start, span.end, &taken));
	return span.end >= ROOM_END || rrctl_space_map(space, span) ? -ENOMEM : (long)span.start;
}

static long protect(struct rrctl_space *space, const struct user_regs_struct *regs)
{
	uint64_t end = regs->rdi + ALIGN_UP(regs->rsi, RRCTL_PAGE_SIZE);

	if (!rrctl_range_is_valid(regs->rdi, end) ||
	    (regs->rdx & ~(PROT_READ | PROT_WRITE | PROT_EXEC)))
		return -EINVAL;
	return rrctl_space_protect(space, regs->rdi, end, regs->rdx) ? -ENOMEM : 0;
}

static long answer(struct rrctl_cursor *cursor, const struct user_regs_struct *regs)
{
	switch (regs->rax) {
	case SYS_write:
		return regs->rdi == STDOUT_FILENO || regs->rdi == STDERR_FILENO ?
			       print(cursor, regs->rsi, regs->rdx) :
			       -EBADF;
	case SYS_mmap:
		return map(&cursor->replayer.space, regs);
	case SYS_mprotect:
		return protect(&cursor->replayer.space, regs);
	case SYS_lseek:
		return -ESPIPE;
	case SYS_getpid:
		return cursor->replayer.epoch.info.pid;
	case SYS_brk: /* it has not moved, so malloc maps */
	case SYS_munmap:
	case SYS_futex:
	case SYS_rt_sigprocmask:
		return 0;
	default:
		return -ENOSYS;
	}
}

static const char *refusal_of(const struct user_regs_struct *regs)
{
	unsigned int operation = regs->rsi & FUTEX_CMD_MASK;

	if (regs->rax == SYS_exit || regs->rax == SYS_exit_group)
		return "to exit";
	if (regs->rax == SYS_kill || regs->rax == SYS_tgkill)
		return "to send a signal";
	if (regs->rax == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET))
		return "to wait for another thread";
	return NULL;
}

static int meet_call(struct rrctl_cursor *cursor, struct rrctl_excursion *excursion)
{
	struct user_regs_struct *regs = &cursor->replayer.tracee.regs;

	excursion->refusal = refusal_of(regs);
	if (excursion->refusal) {
		regs->rip -= SYSCALL_SIZE;
		return halt_with(excursion, SIGSYS);
	}
	regs->rax = regs->rax == SYS_gettid ? excursion->tid : answer(cursor, regs);
	return GOES_ON;
}

/* Returns 1 if it was one that the tracee is kept from running, 0 or -1. */
static int emulate(struct rrctl_cursor *cursor, struct rrctl_thread *thread)
{
	struct rrctl_replayer *replayer = &cursor->replayer;
	struct user_regs_struct *regs = &replayer->tracee.regs;
	uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	struct rrctl_instruction instruction;

	if (!rrctl_decode(&instruction, code,
			  rrctl_space_read(&replayer->space, regs->rip, code, sizeof(code))))
		return 0;
	if (rrctl_decode_special(&instruction.info) != RRCTL_SPECIAL_RDTSC)
		return rrctl_intercept_emulate(replayer, thread, &instruction);
	regs->rax = (uint32_t)cursor->head.ns;
	regs->rdx = cursor->head.ns >> 32;
	regs->rip += instruction.info.length;
	return 1;
}

static int meet_signal(struct rrctl_cursor *cursor, struct rrctl_excursion *excursion,
		       struct rrctl_thread *thread, const siginfo_t *signal)
{
	struct rrctl_replayer *replayer = &cursor->replayer;
	int mended = 0;

	/* gdb has a called function return to a breakpoint on the stack. */
	if (rrctl_traps_has_breakpoint(&cursor->traps, replayer->tracee.regs.rip) &&
	    (uintptr_t)signal->si_addr == replayer->tracee.regs.rip) {
		excursion->halt = RRCTL_HALT_BREAKPOINT;
		return HALTS;
	}
	if (signal->si_signo == SIGSEGV && signal->si_code == SI_KERNEL)
		mended = emulate(cursor, thread);
	else if (signal->si_signo == SIGSEGV)
		mended = rrctl_space_grow_stack(&replayer->space, (uintptr_t)signal->si_addr);
	return mended < 0 ? -1 : mended ? GOES_ON : halt_with(excursion, signal->si_signo);
}

static int run_slice(struct rrctl_cursor *cursor, struct rrctl_excursion *excursion,
		     struct rrctl_thread *thread, uint64_t limit)
{
	struct rrctl_replayer *replayer = &cursor->replayer;
	const struct rrctl_tool *tool;
	siginfo_t signal;

	rrctl_tracee_allow(&replayer->tracee, SLICE_NS);
	rrctl_translator_limit(replayer->translator, limit);
	switch (rrctl_translator_run(replayer->translator, &signal, &tool)) {
	case RRCTL_STOPPED_CALL:
		return meet_call(cursor, excursion);
	case RRCTL_STOPPED_SIGNAL:
		return meet_signal(cursor, excursion, thread, &signal);
	case RRCTL_STOPPED_TRAP:
		excursion->halt = RRCTL_HALT_BREAKPOINT;
		return HALTS;
	case RRCTL_STOPPED_LIMIT:
		return GOES_ON;
	case RRCTL_STOPPED_OVERRUN:
		return halt_with(excursion, SIGXCPU);
	default:
		return -1;
	}
}

/*
 * The log can deny a segment one page, so that it ends at its first access to that: one that threads
 * disputed, or one past the end of its file. The fault's effects give it back, before any signal.
 */
static int lift_denial(struct rrctl_cursor *cursor)
{
	struct rrctl_replayer *replayer = &cursor->replayer;
	struct rrctl_log log __cleanup_log = {};
	const struct rrctl_record *record;
	int more;

	if (replayer->event_kind != RRCTL_POINT_FAULT)
		return 0;
	rrctl_log_init(&log, replayer->recording, &replayer->epoch);
	if (rrctl_log_seek(&log, cursor->head.place, cursor->error))
		return -1;
	while ((more = rrctl_log_next(&log, &record, cursor->error)) > 0) {
		if (record->type == RRCTL_LOG_POINT || record->type == RRCTL_LOG_THREAD ||
		    record->type == RRCTL_LOG_SIGNAL)
			return 0;
		if (record->type == RRCTL_LOG_PROTECT)
			return rrctl_effects_apply(replayer, record);
	}
	return more;
}

static int prepare(struct rrctl_cursor *cursor, const struct rrctl_excursion *excursion,
		   struct rrctl_thread *thread)
{
	struct rrctl_replayer *replayer = &cursor->replayer;

	rrctl_segment_abandon(replayer);
	rrctl_translator_arm(replayer->translator, !excursion->steps);
	if (lift_denial(cursor) ||
	    rrctl_traps_break_at(cursor, excursion->breakpoints, excursion->nr_breakpoints) ||
	    rrctl_traps_set(cursor, false) || rrctl_threads_load(replayer, thread))
		return -1;
	rrctl_tracee_set_regs(&replayer->tracee, thread->regs);
	replayer->tracee.regs.eflags &= ~RRCTL_TRAP_FLAG;
	return 0;
}

int rrctl_detour_run(struct rrctl_cursor *cursor, struct rrctl_excursion *excursion)
{
	struct rrctl_thread *thread = rrctl_detour_thread(cursor, excursion->tid);
	struct rrctl_translator *translator = cursor->replayer.translator;
	const struct rrctl_cursor_options *options = &cursor->options;
	uint64_t start = rrctl_translator_count(translator);
	int state = thread ? prepare(cursor, excursion, thread) : -1;

	while (state == GOES_ON) {
		uint64_t count = rrctl_translator_count(translator);

		excursion->halt = excursion->steps ? RRCTL_HALT_STEP : RRCTL_HALT_INTERRUPT;
		if (count != start &&
		    (excursion->steps ||
		     (options->is_interrupted && options->is_interrupted(options->context))))
			break;
		state = run_slice(cursor, excursion, thread,
				  count + (excursion->steps ? 1 : SLICE_INSTRUCTIONS));
	}
	if (state < 0)
		return -1;
	rrctl_tracee_get_regs(&cursor->replayer.tracee, thread->regs);
	return 0;
}
