// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * script.c - lets the tracee go through many calls without a stop, and follows it in the log.
 *
 * That needs the translator, which costs time for each piece of new code, and in long segments. So
 * scripts pay for their time with the stops that they save. While they are in debt none begins, and
 * each call that stops pays off half a stop.
 */
#include <sys/syscall.h>
#include <time.h>

#include "replay/cue.h"
#include "replay/replayer.h"

/* In stops. With less, a short process would start the translator and never gain by it. */
#define CREDIT_LEAST 64
#define CREDIT_MAX 4096

/* The vDSO would run RDTSC, which a huddle traps. */
static uint64_t now_ns(void)
{
	struct timespec now = {};

	syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static void earn(struct rrctl_replayer *replayer, int64_t time_ns)
{
	int64_t most_ns = CREDIT_MAX * replayer->tracee.stop_ns;
	struct rrctl_script *script = &replayer->script;

	script->credit_ns += time_ns;
	if (script->credit_ns > most_ns)
		script->credit_ns = most_ns;
}

/* For a segment that has just begun. If this returns true, it has to run under the translator. */
bool rrctl_script_begin(struct rrctl_replayer *replayer)
{
	struct rrctl_script *script = &replayer->script;
	int64_t stop_ns = replayer->tracee.stop_ns;
	void *cues;

	if (!script->log || replayer->segment.kind > RRCTL_POINT_VDSO || replayer->moves.size)
		return false;
	earn(replayer, stop_ns / 2);
	if (script->credit_ns < CREDIT_LEAST * stop_ns && !replayer->translating)
		return false;
	cues = rrctl_translator_script(replayer->translator);
	if (!cues || !rrctl_cues_write(replayer, cues))
		return false;
	rrctl_translator_begin_script(replayer->translator, rrctl_compare_flags(replayer));
	script->cues = cues;
	script->next_cue = 0;
	script->outbox_used = 0;
	script->since_ns = now_ns();
	return true;
}

void rrctl_script_end(struct rrctl_replayer *replayer)
{
	replayer->script.cues = NULL;
	rrctl_translator_end_script(replayer->translator);
}

static int follow_sent(struct rrctl_replayer *replayer, const struct rrctl_record *record)
{
	const struct rrctl_sent *sent = rrctl_record_body(record);
	struct rrctl_script *script = &replayer->script;
	const void *copy = rrctl_translator_outbox(replayer->translator) + script->outbox_used;

	if (!rrctl_effects_is_shown(replayer, record->detail))
		return 0;
	script->outbox_used += sent->size;
	return rrctl_effects_show_copy(replayer, record, copy);
}

/* Does what is left to do about a call that was answered, and begins the next segment. */
static int follow_cue(struct rrctl_replayer *replayer)
{
	const struct rrctl_record *record;

	rrctl_segment_conclude(replayer);
	while (rrctl_log_next(replayer->script.log, &record, replayer->error) > 0) {
		rrctl_replayer_note_order(replayer, record);
		if (record->type == RRCTL_LOG_POINT) {
			rrctl_segment_aim(replayer, record);
			return 0;
		}
		if (record->type == RRCTL_LOG_SENT ? follow_sent(replayer, record) :
						     record->type != RRCTL_LOG_WRITE &&
							     rrctl_effects_apply(replayer, record))
			return -1;
	}
	return rrctl_fail(replayer->error, "the replaying process has lost its place in the log");
}

/* After each stop, before that is looked at. The segment is then the one that the tracee is in. */
int rrctl_script_follow(struct rrctl_replayer *replayer)
{
	uint64_t reached = rrctl_translator_next_cue(replayer->translator);
	struct rrctl_script *script = &replayer->script;
	int64_t earned_ns;

	if (!script->cues)
		return 0;
	earned_ns = script->since_ns - now_ns();
	while (script->next_cue != reached) {
		const struct rrctl_cue *cue = script->cues + script->next_cue;

		if (!cue->size)
			return rrctl_fail(replayer->error,
					  "the replaying process has lost its place in the script");
		if (follow_cue(replayer))
			return -1;
		script->next_cue += cue->size;
		script->answered++;
		earned_ns += replayer->tracee.stop_ns;
	}
	earn(replayer, earned_ns);
	script->since_ns = now_ns();
	return 0;
}
