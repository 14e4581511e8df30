// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * wander FILE SEED ROUNDS: moves a cursor back and forth from random places, and fails unless it
 * meets the same states both ways. It prints what its steps have crossed.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <xxhash.h>

#include "debug/cursor.h"
#include "epoch/names.h"

#define MOVES_MAX 40
#define SWITCH_DISTANCE_MAX 100

struct state {
	struct rrctl_instant instant;
	uint64_t event;
	uint64_t hash;	 /* of all threads' registers, and all memory */
	uint64_t others; /* a hash of the other threads' registers */
	uint32_t tid;
	int signal;
	__u64 regs[RRCTL_NR_REGS];
};

static struct rrctl_error error;
static struct rrctl_cursor *cursor;
static unsigned int seed;
static uint64_t steps, events, signals, switches, epochs, halts;

static void must(int failed)
{
	if (!failed)
		return;
	fprintf(stderr, "%s\n", error.message);
	exit(1);
}

static uint64_t hash_memory(struct rrctl_space *space, struct rrctl_span span, uint64_t hash)
{
	uint8_t page[RRCTL_PAGE_SIZE];

	for (uint64_t addr = span.start;; addr += sizeof(page)) {
		must(rrctl_space_next_touched(space, addr, span.end, &addr));
		if (addr >= span.end)
			return hash;
		must(rrctl_space_read(space, addr, page, sizeof(page)) != sizeof(page));
		if (!is_all_zero(page, sizeof(page)))
			hash = XXH3_64bits_withSeed(page, sizeof(page), hash ^ addr);
	}
}

/* Where the flags are undefined, or only the kernel's, they may be either. */
static uint64_t hash_thread(const struct rrctl_thread *thread, uint64_t hash)
{
	const size_t xmm_offset = 160, xmm_size = 256;
	__u64 regs[RRCTL_NR_REGS];

	memcpy(regs, thread->regs, sizeof(regs));
	regs[RRCTL_RFLAGS] &= 0x4c1;
	hash = XXH64(regs, sizeof(regs), hash ^ thread->fs_base);
	return XXH64(thread->xsave + xmm_offset, xmm_size, hash);
}

static struct state look(void)
{
	struct rrctl_view view;
	struct rrctl_span span;
	struct state state;

	must(rrctl_cursor_look(cursor, &view));
	state = (struct state){ view.instant, view.scene.event, .tid = view.scene.tid,
				.signal = view.signal };
	for (size_t i = 0; i < view.scene.nr_threads; i++) {
		state.hash = hash_thread(&view.scene.threads[i], state.hash);
		if (view.scene.threads[i].tid == state.tid)
			memcpy(state.regs, view.scene.threads[i].regs, sizeof(state.regs));
		else
			state.others = hash_thread(&view.scene.threads[i], state.others);
	}
	rrctl_for_each_span(span, &view.scene.space->mapped, 0, RRCTL_ADDRESS_END) {
		if (span.prot & PROT_WRITE)
			state.hash = hash_memory(view.scene.space, span, state.hash);
	}
	return state;
}

static enum rrctl_halt_kind move(struct rrctl_motion motion, bool backwards)
{
	struct rrctl_halt halt;

	motion.backwards = backwards;
	must(rrctl_cursor_move(cursor, &motion, &halt));
	must(halt.kind == RRCTL_HALT_DIVERGENCE);
	return halt.kind;
}

static void expect(const struct state *wanted, const char *what)
{
	struct state state = look();

	if (state.instant.epoch == wanted->instant.epoch &&
	    state.instant.tick == wanted->instant.tick && state.hash == wanted->hash)
		return;
	fprintf(stderr, "%s: at %zu:%" PRIu64 ", rip %#llx, for %zu:%" PRIu64 ", rip %#llx\n", what,
		state.instant.epoch, state.instant.tick, state.regs[RRCTL_RIP],
		wanted->instant.epoch, wanted->instant.tick, wanted->regs[RRCTL_RIP]);
	for (int i = 0; i < RRCTL_NR_REGS; i++) {
		if (state.regs[i] != wanted->regs[i])
			fprintf(stderr, "%s is %#llx, not %#llx\n", rrctl_reg_name(i),
				state.regs[i], wanted->regs[i]);
	}
	exit(1);
}

/* Goes one way, comes back, and goes that way again. Returns how many moves that was. */
static size_t retrace(struct rrctl_motion motion, bool backwards, struct state *states,
		      const char *what)
{
	size_t count = 0, wanted = 1 + rand_r(&seed) % MOVES_MAX;

	while (count <= wanted && move(motion, backwards) != RRCTL_HALT_EDGE)
		states[count++] = look();
	if (!count)
		return 0;
	must(rrctl_cursor_seek(cursor, states[count - 1].instant));
	for (size_t i = count - 1; i--;) {
		move(motion, !backwards);
		expect(&states[i], what);
	}
	for (size_t i = 1; i < count; i++) {
		move(motion, backwards);
		expect(&states[i], what);
	}
	return count;
}

static void try_steps(const struct state *start, bool backwards)
{
	struct rrctl_motion motion = { .stepped = start->tid };
	struct state states[MOVES_MAX + 1];
	size_t count = retrace(motion, backwards, states, "step");

	for (size_t i = 1; i < count; i++) {
		steps++;
		events += states[i].event != states[i - 1].event;
		switches += states[i].others != states[i - 1].others;
		signals += !!states[i].signal;
		epochs += states[i].instant.epoch != states[i - 1].instant.epoch;
	}
}

static void try_breakpoint(const struct state *start, bool backwards)
{
	uint64_t addr = start->regs[RRCTL_RIP];
	struct rrctl_motion motion = { .signals = UINT64_MAX, .breakpoints = &addr, 1 };
	struct state states[MOVES_MAX + 1];

	halts += retrace(motion, backwards, states, "breakpoint");
}

/* Forwards it halts after a store, and backwards before. */
static void try_watch(const struct state *start)
{
	struct rrctl_watch watch = { ALIGN_DOWN(start->regs[RRCTL_RSP], 8) -
					     8 * (rand_r(&seed) % 3),
				     8,
				     rand_r(&seed) % 2 ? RRCTL_WATCH_CHANGE : RRCTL_WATCH_ACCESS };
	struct rrctl_motion motion = { .watches = &watch, 1 };
	struct state states[4];
	size_t count = 0;

	while (count < ARRAY_SIZE(states) && move(motion, false) == RRCTL_HALT_WATCH)
		states[count++] = look();
	for (; count; count--, halts++) {
		must(rrctl_cursor_seek(cursor, states[count - 1].instant));
		move(motion, true);
		move(motion, false);
		expect(&states[count - 1], "watch");
	}
}

static uint64_t count_events(struct rrctl_recording *recording, const struct rrctl_process *process)
{
	struct rrctl_epoch_entry last;

	must(rrctl_recording_entry(recording, process->first_epoch + process->nr_epochs - 1, &last,
				   &error));
	return last.info.first_event + last.info.events - 1;
}

/* Goes on to the last event before another thread's, if one comes soon. */
static void find_switch(struct rrctl_when when, uint64_t end)
{
	uint32_t tid = look().tid;
	struct rrctl_view view;

	for (end = min_u64(end, when.value + SWITCH_DISTANCE_MAX); ++when.value < end;) {
		must(rrctl_cursor_go(cursor, &when));
		must(rrctl_cursor_look(cursor, &view));
		if (view.scene.tid != tid)
			break;
	}
	when.value--;
	must(rrctl_cursor_go(cursor, &when));
}

int main(int argc, char **argv)
{
	struct rrctl_recording *recording __cleanup_recording = NULL;
	struct rrctl_cursor_options options = {};
	uint64_t first, count;

	if (argc != 4)
		return 2;
	seed = strtoul(argv[2], NULL, 0);
	recording = rrctl_recording_open(argv[1], &error);
	must(!recording);
	options.process = rrctl_process_default(recording);
	cursor = rrctl_cursor_create(recording, &options, &error);
	must(!cursor);
	first = look().event + 1;
	count = count_events(recording, options.process) + 1 - first;

	for (long round = strtol(argv[3], NULL, 0); round > 0; round--) {
		struct rrctl_when when = { RRCTL_WHEN_EVENT,
					   .value = first + rand_r(&seed) % count };
		struct state start;

		must(rrctl_cursor_go(cursor, &when));
		if (round % 4 == 1)
			find_switch(when, first + count);
		start = look();
		for (int i = rand_r(&seed) % 8; i >= 0; i--)
			move((struct rrctl_motion){ .stepped = start.tid }, round % 2);
		start = look();
		try_steps(&start, !(round % 2));
		if (round % 5 == 1)
			try_breakpoint(&start, round % 2);
		if (round % 5 == 2)
			try_watch(&start);
	}
	printf("{\"steps\": %" PRIu64 ", \"events\": %" PRIu64 ", \"signals\": %" PRIu64
	       ", \"switches\": %" PRIu64 ", \"epochs\": %" PRIu64 ", \"halts\": %" PRIu64 "}\n",
	       steps, events, signals, switches, epochs, halts);
	rrctl_cursor_destroy(cursor);
	return 0;
}
