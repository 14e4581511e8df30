// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * limit.c - stops translated code after an exact number of instructions, for a debugger.
 *
 * Each block begins by checking that all of it fits below the limit. The last stretch runs in
 * blocks that are cut to size. Nothing is single-stepped, since PUSHF and SYSCALL would show that.
 */
#include "replay/engine.h"

#define DISTANCE_MAX BIT(62)
#define NO_STAMP BIT(63)

void rrctl_translator_limit(struct rrctl_translator *translator, uint64_t count)
{
	if (!translator->builder.is_limited)
		translator->cache.base = 0;
	translator->builder.is_limited = true;
	translator->limit = count;
}

void rrctl_translator_arm(struct rrctl_translator *translator, bool breakpoints_trap)
{
	rrctl_cache_slots(&translator->cache)->armed = breakpoints_trap;
}

struct rrctl_sightings rrctl_translator_take_sightings(struct rrctl_translator *translator)
{
	struct rrctl_sightings taken = translator->sightings;

	translator->sightings = (struct rrctl_sightings){};
	return taken;
}

uint64_t rrctl_limit_distance(const struct rrctl_translator *translator)
{
	uint64_t count = rrctl_translator_count(translator);

	if (!translator->builder.is_limited)
		return DISTANCE_MAX;
	return min_u64(translator->limit - min_u64(count, translator->limit), DISTANCE_MAX);
}

static int run(struct rrctl_translator *translator, siginfo_t *signal)
{
	struct rrctl_slots *slots = rrctl_cache_slots(&translator->cache);
	uint64_t count = rrctl_translator_count(translator);
	int stopped;

	slots->count = RRCTL_BLOCK_INSTRUCTIONS_MAX - rrctl_limit_distance(translator);
	translator->count_offset = count - slots->count;
	slots->stamp = NO_STAMP;
	stopped = rrctl_tracee_run(translator->tracee, signal);
	if (slots->stamp != NO_STAMP) {
		translator->sightings.has_breakpoint = true;
		translator->sightings.breakpoint = slots->stamp + translator->count_offset;
	}
	return stopped;
}

static uint64_t present_offset(const struct rrctl_translator *translator)
{
	return translator->tracee->regs.rip - translator->cache.base;
}

static bool is_trap(int stopped, const siginfo_t *signal, int code)
{
	return stopped == RRCTL_STOPPED_SIGNAL && signal->si_signo == SIGTRAP &&
	       signal->si_code == code;
}

/* Returns the mark of the instruction that set it off, or NULL if code of ours did. */
static const struct rrctl_mark *note_sensor(struct rrctl_translator *translator)
{
	uint64_t offset = present_offset(translator);
	const struct rrctl_mark *mark = rrctl_cache_mark_at(&translator->cache, offset);

	if (!mark || mark->phase != RRCTL_PHASE_REPEAT)
		mark = rrctl_cache_mark_at(&translator->cache, offset - 1);
	if (!mark || mark->phase == RRCTL_PHASE_OURS)
		return NULL;
	translator->sightings.sensors |= rrctl_tracee_sensed(translator->tracee);
	translator->sightings.sensed = rrctl_translator_count(translator) + mark->uncounted;
	translator->limit = min_u64(translator->limit, translator->sightings.sensed + 1);
	return mark;
}

/* Returns its offset, or 0. After a branch it is in another block, which does no harm. */
static uint32_t next_boundary(const struct rrctl_cache *cache, const struct rrctl_mark *mark)
{
	const struct rrctl_mark *end = cache->marks.data + cache->marks.size;

	while (++mark < end) {
		if (mark->is_boundary)
			return mark->offset;
	}
	return 0;
}

static int run_to_fence(struct rrctl_translator *translator, uint32_t fence, siginfo_t *signal)
{
	uint8_t *code = translator->cache.memory + fence, hidden = *code;
	int stopped;

	if (present_offset(translator) == fence)
		return RRCTL_STOPPED_LIMIT;
	*code = RRCTL_INT3;
	stopped = run(translator, signal);
	*code = hidden;
	if (!is_trap(stopped, signal, SI_KERNEL) || present_offset(translator) != fence + 1)
		return stopped;
	translator->tracee->regs.rip--;
	return RRCTL_STOPPED_LIMIT;
}

/*
 * Like rrctl_tracee_run(). A sensor traps in the midst of an instruction's translation, so the
 * rest of that is run, and the result is RRCTL_STOPPED_LIMIT at a boundary.
 */
int rrctl_limit_run(struct rrctl_translator *translator, siginfo_t *signal)
{
	int stopped = run(translator, signal);
	uint32_t fence = 0;

	while (is_trap(stopped, signal, TRAP_HWBKPT)) {
		const struct rrctl_mark *culprit = note_sensor(translator);

		if (culprit)
			fence = next_boundary(&translator->cache, culprit);
		stopped = fence ? run_to_fence(translator, fence, signal) : run(translator, signal);
	}
	return stopped;
}
