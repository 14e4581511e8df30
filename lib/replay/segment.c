// SPDX-License-Identifier: GPL-2.0-or-later
/* segment.c - runs one thread's user code, natively, up to its next point. */
#include <inttypes.h>

#include "epoch/log.h"
#include "replay/replayer.h"

#define RESUME_FLAG BIT(16)
/* A segment has diverged if it takes this much more CPU time than passed when it was recorded. */
#define OVERRUN_FACTOR 50
#define OVERRUN_NS (5 * NS_PER_SECOND)
/* A change of CPU in a loop is taken to have happened by then; it matters only to CPUID. */
#define MOVE_PASSES_MAX 128

struct segment {
	struct rrctl_replayer *replayer;
	struct rrctl_thread *thread;
	enum rrctl_point kind;	   /* of the point that it ends at */
	__u64 regs[RRCTL_NR_REGS]; /* likewise */
	uint64_t ticks_left;
	const struct rrctl_move *next_move;
	size_t moves_left;
	unsigned int move_passes;
	bool breakpoint_set;
	struct rrctl_arrival arrival;
};

/* What a stop means for the segment. Failure is -1. */
enum {
	GOES_ON,
	ARRIVES
};

static void take_move(struct segment *segment)
{
	segment->thread->cpu = segment->next_move++->cpu;
	segment->moves_left--;
	segment->move_passes = 0;
}

/* Sets the breakpoint for the next change of CPU. Without one, the changes are taken as made. */
static void await_move(struct segment *segment, bool arrived)
{
	struct rrctl_replayer *replayer = segment->replayer;

	for (; segment->moves_left; take_move(segment)) {
		uint64_t addr = segment->next_move->regs[RRCTL_RIP];

		if (!arrived && replayer->cpuid_varies && addr &&
		    rrctl_tracee_break_at(&replayer->tracee, addr)) {
			segment->breakpoint_set = true;
			return;
		}
	}
	if (segment->breakpoint_set)
		rrctl_tracee_break_at(&replayer->tracee, 0);
	segment->breakpoint_set = false;
}

static int pass_move(struct segment *segment)
{
	/* Inside a string instruction these have moved on from what its breakpoint sees. */
	const uint32_t ignored =
		BIT(RRCTL_RCX) | BIT(RRCTL_RSI) | BIT(RRCTL_RDI) | BIT(RRCTL_RFLAGS);
	struct rrctl_replayer *replayer = segment->replayer;
	const __u64 *wanted = segment->next_move->regs;
	bool reached = true;

	for (unsigned int i = 0; i < RRCTL_NR_REGS; i++)
		reached &= (ignored & BIT(i)) || segment->arrival.regs[i] == wanted[i];
	if (reached || ++segment->move_passes == MOVE_PASSES_MAX) {
		take_move(segment);
		await_move(segment, false);
		/* The next change may have happened at this very instruction. */
		replayer->tracee.regs.eflags &= ~RESUME_FLAG;
	}
	return GOES_ON;
}

static bool fetch(struct segment *segment, struct rrctl_instruction *instruction)
{
	struct rrctl_replayer *replayer = segment->replayer;
	uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size =
		rrctl_space_read(&replayer->space, replayer->tracee.regs.rip, code, sizeof(code));

	return rrctl_decode(instruction, code, size);
}

static bool is_recorded_fault(struct segment *segment)
{
	return segment->kind == RRCTL_POINT_FAULT &&
	       rrctl_compare_regs(segment->replayer, segment->arrival.regs, segment->regs, false) <
		       0;
}

static int meet_random(struct segment *segment, const struct rrctl_instruction *instruction)
{
	const char *name = ZydisMnemonicGetString(instruction->info.mnemonic);

	rrctl_divergence_set(segment->replayer,
			     "the thread runs %s at %#llx, and its result is unknown", name,
			     segment->arrival.regs[RRCTL_RIP]);
	rrctl_divergence_blame(segment->replayer, "%s cannot be trapped, so it is not recorded",
			       name);
	return -1;
}

static int meet_missing(struct segment *segment, const struct rrctl_instruction *instruction)
{
	struct rrctl_replayer *replayer = segment->replayer;
	char name[RRCTL_CPU_NAME_SIZE];

	rrctl_cpu_name(&replayer->recording->cpu, name);
	rrctl_error_set(replayer->error, RRCTL_UNSUPPORTED,
			"cannot replay %s: this CPU lacks %s, which %s at %#llx needs",
			replayer->recording->source.path,
			ZydisISAExtGetString(instruction->info.meta.isa_ext),
			ZydisMnemonicGetString(instruction->info.mnemonic),
			segment->arrival.regs[RRCTL_RIP]);
	rrctl_error_hint(replayer->error, "replay it on a CPU like the one it was recorded on: %s",
			 name);
	return -1;
}

/* The tracee was kept from running an instruction: by us, or because this CPU lacks it. */
static int meet_instruction(struct segment *segment)
{
	struct rrctl_replayer *replayer = segment->replayer;
	struct rrctl_arrival *arrival = &segment->arrival;
	struct rrctl_instruction instruction;
	int done;

	if (is_recorded_fault(segment) || !fetch(segment, &instruction))
		return ARRIVES;
	switch (rrctl_decode_special(&instruction.info)) {
	case RRCTL_SPECIAL_RDTSC:
		arrival->kind = RRCTL_POINT_RDTSC;
		return ARRIVES;
	case RRCTL_SPECIAL_RANDOM:
		return meet_random(segment, &instruction);
	case RRCTL_SPECIAL_CPUID:
		if (rrctl_cpu_head(&replayer->recording->cpu)->flags & RRCTL_CPU_TRAPS_CPUID) {
			arrival->kind = RRCTL_POINT_CPUID;
			return ARRIVES;
		}
		break;
	case RRCTL_SPECIAL_NONE:
		/* The base set's invalid instructions are invalid everywhere. */
		if (arrival->signal.si_signo == SIGILL && !replayer->same_cpu &&
		    instruction.info.meta.isa_ext != ZYDIS_ISA_EXT_BASE)
			return meet_missing(segment, &instruction);
		return ARRIVES;
	default:
		break;
	}

	done = rrctl_intercept_emulate(replayer, segment->thread, &instruction);
	replayer->tracee.regs.eflags &= ~RESUME_FLAG;
	return done < 0 ? -1 : done ? GOES_ON : ARRIVES;
}

static int meet_signal(struct segment *segment)
{
	struct rrctl_replayer *replayer = segment->replayer;
	const siginfo_t *signal = &segment->arrival.signal;
	struct user_regs_struct *regs = &replayer->tracee.regs;
	int grew;

	segment->arrival.kind = RRCTL_POINT_FAULT;
	if (signal->si_signo == SIGTRAP && signal->si_code == TRAP_HWBKPT &&
	    segment->breakpoint_set)
		return pass_move(segment);
	if (signal->si_signo == SIGTRAP && signal->si_code == SI_KERNEL &&
	    rrctl_space_has_site(&replayer->space, regs->rip - 1)) {
		segment->arrival.regs[RRCTL_RIP] = --regs->rip;
		return meet_instruction(segment);
	}
	if (signal->si_signo == SIGILL ||
	    (signal->si_signo == SIGSEGV && signal->si_code == SI_KERNEL))
		return meet_instruction(segment);
	if (signal->si_signo != SIGSEGV || is_recorded_fault(segment))
		return ARRIVES;
	grew = rrctl_space_grow_stack(&replayer->space, (uintptr_t)signal->si_addr);
	return grew < 0 ? -1 : grew ? GOES_ON : ARRIVES;
}

static int meet_tick(struct segment *segment)
{
	struct rrctl_replayer *replayer = segment->replayer;

	if (segment->ticks_left--)
		return GOES_ON;
	return rrctl_diverge(replayer,
			     "the thread is at %#llx, after running far longer than recorded",
			     replayer->tracee.regs.rip);
}

static int step(struct segment *segment)
{
	struct rrctl_tracee *tracee = &segment->replayer->tracee;
	int stopped = rrctl_tracee_run(tracee, &segment->arrival.signal);

	rrctl_tracee_get_regs(tracee, segment->arrival.regs);
	switch (stopped) {
	case RRCTL_STOPPED_CALL:
		segment->arrival.kind = RRCTL_POINT_CALL;
		return ARRIVES;
	case RRCTL_STOPPED_SIGNAL:
		return meet_signal(segment);
	case RRCTL_STOPPED_TICK:
		return meet_tick(segment);
	default:
		return -1;
	}
}

static void begin_event(struct segment *segment, const struct rrctl_record *point)
{
	struct rrctl_replayer *replayer = segment->replayer;
	uint64_t time_ns = *(const uint64_t *)rrctl_record_body(point);
	uint64_t elapsed_ns;

	memcpy(segment->regs, segment->thread->regs, sizeof(segment->regs));
	rrctl_record_apply_regs(point, segment->regs);
	segment->kind = point->detail;

	time_ns = max_u64(min_u64(time_ns, replayer->epoch.info.end_ns), replayer->event_ns);
	elapsed_ns = time_ns - replayer->event_ns;
	segment->ticks_left =
		OVERRUN_NS / RRCTL_TICK_NS + elapsed_ns / (RRCTL_TICK_NS / OVERRUN_FACTOR);
	replayer->event++;
	replayer->event_ns = time_ns;
	replayer->event_kind = segment->kind;
	replayer->event_call = segment->regs[RRCTL_RAX];
}

int rrctl_segment_run(struct rrctl_replayer *replayer, struct rrctl_thread *thread,
		      const struct rrctl_record *point)
{
	struct segment segment = {
		.replayer = replayer,
		.thread = thread,
		.next_move = replayer->moves.data,
		.moves_left = rrctl_buffer_count(&replayer->moves, struct rrctl_move),
	};
	int state;

	begin_event(&segment, point);
	if (rrctl_intercept_new_code(replayer) || rrctl_threads_load(replayer, thread))
		return -1;
	rrctl_tracee_set_regs(&replayer->tracee, thread->regs);
	replayer->tracee.regs.eflags &= ~RESUME_FLAG;

	await_move(&segment, false);
	do {
		state = step(&segment);
	} while (state == GOES_ON);
	await_move(&segment, true);
	replayer->moves.size = 0;
	if (state < 0 || rrctl_compare_arrival(replayer, &segment.arrival, segment.regs))
		return -1;
	memcpy(thread->regs, segment.regs, sizeof(thread->regs));
	return 0;
}
