// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * cues.c - turns the calls that come next in the log into a script.
 *
 * A call gets a cue if all that it did was to return, send bytes and store bytes, and if the same
 * thread then ran on to another call. The first that is any different ends the script.
 */
#include <sys/mman.h>

#include "replay/cue.h"
#include "replay/replayer.h"

/* Of recorded time, without waits. A whole script has to fit well into one segment's allowance. */
#define SPAN_NS_MAX 20000000
/* A longer segment would lose more under the translator than a stop costs. */
#define SEGMENT_NS_MAX 1000000
/* The reserved, interrupt and ID flags do not bother the prompter. */
#define PLAIN_FLAGS (RRCTL_ARITHMETIC_FLAGS | 0x200202)

struct draft {
	struct rrctl_replayer *replayer;
	void *script;
	struct rrctl_cue *cue; /* that is being written */
	size_t used;
	size_t outbox_used;
	bool has_stored; /* in this cue */
	__u64 regs[RRCTL_NR_REGS];
	uint64_t time_ns;
	uint64_t span_ns;
};

/* Leaves room for the script's end. */
static void *reserve(struct draft *draft, size_t size)
{
	size = ALIGN_UP(size, sizeof(uint64_t));
	if (size > RRCTL_SCRIPT_BYTES - sizeof(uint64_t) - draft->used)
		return NULL;
	draft->used += size;
	return draft->script + draft->used - size;
}

/* Code is left to the replayer, which knows of its breakpoints and translations. */
static bool is_data(struct draft *draft, uint64_t addr, uint64_t size, uint32_t prot)
{
	const struct rrctl_span *span = rrctl_ranges_from(&draft->replayer->space.mapped, addr);

	return span && span->start <= addr && size <= span->end - addr &&
	       (span->prot & (prot | PROT_EXEC)) == prot;
}

static bool add_check(struct draft *draft, const struct rrctl_record *record)
{
	const struct rrctl_sent *sent = rrctl_record_body(record);
	bool is_shown = rrctl_effects_is_shown(draft->replayer, record->detail);
	struct rrctl_cue_check *check;

	if (draft->has_stored || !is_data(draft, sent->addr, sent->size, PROT_READ) ||
	    sent->size > RRCTL_OUTBOX_BYTES - draft->outbox_used)
		return false;
	check = reserve(draft, sizeof(*check));
	if (!check)
		return false;
	*check = (struct rrctl_cue_check){ *sent,
					   is_shown ? draft->outbox_used : RRCTL_CUE_NO_COPY };
	draft->outbox_used += is_shown ? sent->size : 0;
	draft->cue->nr_checks++;
	return true;
}

static bool add_store(struct draft *draft, const struct rrctl_record *record)
{
	const uint64_t *addr = rrctl_record_body(record);
	size_t size = rrctl_record_body_size(record) - sizeof(*addr);
	struct rrctl_cue_store *store;

	if (!is_data(draft, *addr, size, PROT_WRITE))
		return false;
	store = reserve(draft, sizeof(*store) + size);
	if (!store)
		return false;
	*store = (struct rrctl_cue_store){ *addr, size };
	memcpy(store + 1, addr + 1, size);
	draft->has_stored = true;
	return true;
}

static bool add_effect(struct draft *draft, const struct rrctl_record *record)
{
	const uint64_t *words = rrctl_record_body(record);

	switch (record->type) {
	case RRCTL_LOG_SENT:
		return add_check(draft, record);
	case RRCTL_LOG_WRITE:
		return add_store(draft, record);
	case RRCTL_LOG_REGS:
		rrctl_record_apply_regs(record, draft->regs);
		return !(record->arg & ~BIT(RRCTL_RAX));
	case RRCTL_LOG_RESUME:
		draft->time_ns = max_u64(draft->time_ns, words[0]);
		return true;
	case RRCTL_LOG_THREAD:
		return record->arg == draft->replayer->selected;
	case RRCTL_LOG_CPU:
		return !rrctl_record_body_size(record);
	case RRCTL_LOG_ORDER:
	case RRCTL_LOG_RELAYED:
	case RRCTL_LOG_MARK:
	case RRCTL_LOG_TRACE:
	case RRCTL_LOG_GIVEN:
	case RRCTL_LOG_DESCRIPTOR:
		return true;
	default:
		return false;
	}
}

static bool is_plain_call(enum rrctl_point kind, const __u64 *regs)
{
	return kind <= RRCTL_POINT_VDSO && !(regs[RRCTL_RFLAGS] & ~PLAIN_FLAGS);
}

static bool begin_cue(struct draft *draft)
{
	struct rrctl_cue *cue = reserve(draft, sizeof(*cue));

	if (!cue)
		return false;
	cue->nr_checks = 0;
	memcpy(cue->regs, draft->regs, sizeof(cue->regs));
	draft->cue = cue;
	draft->has_stored = false;
	return true;
}

/* A cue counts once it has its size. Returns whether there can be another. */
static bool end_cue(struct draft *draft, const struct rrctl_record *point)
{
	uint64_t time_ns = max_u64(*(const uint64_t *)rrctl_record_body(point), draft->time_ns);
	uint64_t elapsed_ns = time_ns - draft->time_ns;
	struct rrctl_cue *cue = draft->cue;

	cue->result = draft->regs[RRCTL_RAX];
	rrctl_record_apply_regs(point, draft->regs);
	if (!is_plain_call(point->detail, draft->regs) || elapsed_ns > SEGMENT_NS_MAX)
		return false;
	cue->size = draft->script + draft->used - (void *)cue;
	draft->cue = draft->script + draft->used;
	draft->time_ns = time_ns;
	draft->span_ns += elapsed_ns;
	return draft->span_ns < SPAN_NS_MAX && begin_cue(draft);
}

/* From the point of the segment that has just begun. Returns whether there is any cue. */
bool rrctl_cues_write(struct rrctl_replayer *replayer, void *script)
{
	const struct rrctl_segment *segment = &replayer->segment;
	struct draft draft = { replayer, script, script, .time_ns = replayer->event_ns };
	struct rrctl_log ahead = *replayer->script.log;
	const struct rrctl_record *record;
	struct rrctl_error ignored; /* until replay gets there */
	bool goes_on;

	if (!is_plain_call(segment->kind, segment->regs) || segment->elapsed_ns > SEGMENT_NS_MAX)
		return false;
	/* The copy shares the reader's block, so it must not load another. */
	ahead.blocks_left = 0;
	memcpy(draft.regs, segment->regs, sizeof(draft.regs));
	goes_on = begin_cue(&draft);
	while (goes_on && rrctl_log_next(&ahead, &record, &ignored) > 0)
		goes_on = record->type == RRCTL_LOG_POINT ? end_cue(&draft, record) :
							    add_effect(&draft, record);
	draft.cue->size = 0;
	return draft.cue != script;
}
