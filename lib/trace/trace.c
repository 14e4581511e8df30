// SPDX-License-Identifier: GPL-2.0-or-later
/* trace.c - watches a replay, and hands its branches to the stacks, the sink and the check. */
#include "epoch/log.h"
#include "trace/tracer.h"

static void stand_at(struct rrctl_tracer *tracer, uint64_t ns)
{
	tracer->window.start_ns = ns;
	tracer->window.end_ns = ns;
	tracer->window.done = 0;
}

/* Also the threads that only wait, as the window opens or closes. */
static int show_all(struct rrctl_tracer *tracer, bool shown)
{
	struct rrctl_strand *strand;

	rrctl_for_each_value(strand, &tracer->strands) {
		if (rrctl_strand_show(strand, shown))
			return -1;
	}
	return 0;
}

static int change_phase(struct rrctl_tracer *tracer, enum rrctl_phase phase)
{
	bool changes = phase != tracer->window.phase;

	tracer->window.phase = phase;
	return changes ? show_all(tracer, phase == RRCTL_INSIDE) : 0;
}

static int follow_window(struct rrctl_tracer *tracer)
{
	const struct rrctl_window *window = &tracer->window;
	enum rrctl_phase phase = window->phase;

	while (phase != RRCTL_AFTER && window->done >= window->ends[phase])
		phase++;
	if (change_phase(tracer, phase))
		return -1;
	return phase == RRCTL_INSIDE && tracer->running ? rrctl_strand_show(tracer->running, true) :
							  0;
}

static bool should_emit(const struct rrctl_tracer *tracer)
{
	const struct rrctl_strand *strand = tracer->running;

	return tracer->options->sink->branch && strand && strand->is_shown &&
	       (strand->root || !tracer->keeps_stacks);
}

static int resume(struct rrctl_tracer *tracer, uint64_t addr)
{
	const struct rrctl_sink *sink = tracer->options->sink;

	tracer->emits = should_emit(tracer);
	if (!tracer->emits)
		return 0;
	rrctl_strand_stamp(tracer->running);
	return sink->resume(sink->context, &tracer->running->track, addr);
}

static int take_branch(struct rrctl_tracer *tracer, const struct rrctl_branch *branch)
{
	const struct rrctl_sink *sink = tracer->options->sink;
	struct rrctl_window *window = &tracer->window;
	struct rrctl_strand *strand = tracer->running;

	/* The instructions since the last branch count towards what this one is inlined in. */
	if (strand && tracer->options->inlines && rrctl_strand_inline(strand, branch->from))
		return -1;
	window->done += (uint32_t)(branch->count - tracer->last_count);
	tracer->last_count = branch->count;
	if (window->done >= window->ends[window->phase] && follow_window(tracer))
		return -1;
	if (strand && tracer->keeps_stacks && rrctl_stack_branch(&strand->stack, branch))
		return -1;
	if (!sink->branch)
		return 0;
	if (!tracer->emits)
		return resume(tracer, rrctl_branch_next(branch));
	tracer->emits = should_emit(tracer);
	return sink->branch(sink->context, branch, !tracer->emits);
}

int rrctl_tracer_take(void *context, const struct rrctl_branch *branches, size_t count)
{
	struct rrctl_tracer *tracer = context;

	tracer->result->branches += count;
	for (size_t i = 0; i < count && tracer->window.phase != RRCTL_AFTER; i++) {
		if (take_branch(tracer, &branches[i]))
			return -1;
	}
	return 0;
}

static int take_branches(void *context, const struct rrctl_branch *branches, size_t count)
{
	struct rrctl_tracer *tracer = context;

	return rrctl_check_branches(tracer->check, branches, count) ?:
		       rrctl_tracer_take(tracer, branches, count);
}

static int begin_segment(struct rrctl_tracer *tracer, const struct rrctl_record *point,
			 const struct rrctl_position *at, struct rrctl_strand *strand)
{
	uint64_t end_ns = *(const uint64_t *)rrctl_record_body(point);
	struct rrctl_window *window = &tracer->window;
	int verified = 1;

	if (tracer->timeline.file)
		verified = rrctl_timeline_next(&tracer->timeline, &window->length);
	if (verified < 0 || rrctl_check_begin_segment(tracer->check, at))
		return -1;
	window->end_ns = max_u64(min_u64(end_ns, tracer->epoch->info.end_ns), at->ns);
	rrctl_window_begin(window, tracer->options, at->event + 1);
	/* What is known to go astray is not shown. */
	if (!verified) {
		window->ends[RRCTL_BEFORE] = 0;
		window->ends[RRCTL_INSIDE] = 0;
	}
	tracer->running = strand;
	tracer->first_count = at->instructions;
	tracer->last_count = at->instructions;
	return follow_window(tracer) ?: resume(tracer, at->regs[RRCTL_RIP]);
}

static int end_segment(void *context, enum rrctl_point kind, const struct rrctl_position *at)
{
	struct rrctl_tracer *tracer = context;
	const struct rrctl_sink *sink = tracer->options->sink;
	const struct rrctl_moment *since = &tracer->options->since;
	struct rrctl_strand *strand = tracer->running;

	if (rrctl_check_end_segment(tracer->check, kind, at))
		return -1;
	if (tracer->emits && sink->suspend(sink->context, at->regs[RRCTL_RIP], at->by_instruction))
		return -1;
	tracer->emits = false;
	tracer->window.done = at->instructions - tracer->first_count;
	if (follow_window(tracer))
		return -1;
	if (strand)
		strand->instructions += tracer->window.done;
	tracer->running = NULL;
	stand_at(tracer, at->ns);
	if (tracer->window.phase == RRCTL_BEFORE && !since->is_time && at->event >= since->value &&
	    change_phase(tracer, RRCTL_INSIDE))
		return -1;
	if (!strand || kind > RRCTL_POINT_VDSO || tracer->window.phase == RRCTL_AFTER)
		return 0;
	return rrctl_strand_call_system(strand, at->regs);
}

/* Time also passes outside of segments, while every thread waits. */
static int wait_until(struct rrctl_tracer *tracer, uint64_t ns)
{
	const struct rrctl_moment *ends[] = { &tracer->options->since, &tracer->options->until };
	struct rrctl_window *window = &tracer->window;

	while (window->phase != RRCTL_AFTER && ends[window->phase]->is_time &&
	       ends[window->phase]->value < ns) {
		stand_at(tracer, max_u64(window->start_ns, ends[window->phase]->value));
		if (change_phase(tracer, window->phase + 1))
			return -1;
	}
	stand_at(tracer, ns);
	return 0;
}

static int take_record(void *context, const struct rrctl_record *record,
		       const struct rrctl_position *at)
{
	bool is_signal = record->type == RRCTL_LOG_SIGNAL;
	struct rrctl_tracer *tracer = context;
	struct rrctl_strand *strand = NULL;

	if (record->type != RRCTL_LOG_POINT && record->type != RRCTL_LOG_EXIT && !is_signal)
		return rrctl_symbols_apply(tracer->options->symbols, record);
	/* Replay is about to reject the record. */
	if (!at->regs)
		return 0;
	if (wait_until(tracer, at->ns) ||
	    (tracer->window.phase != RRCTL_AFTER && rrctl_strand_get(tracer, at->tid, &strand)))
		return -1;
	if (record->type == RRCTL_LOG_EXIT)
		return strand ? rrctl_strand_end(strand) : 0;
	if (strand && rrctl_strand_settle(strand, at->regs))
		return -1;
	if (!is_signal)
		return begin_segment(tracer, record, at, strand);
	return strand ? rrctl_strand_signal(strand, record->arg, record->detail) : 0;
}

static int begin_epoch(void *context, const struct rrctl_epoch_entry *epoch,
		       const struct rrctl_files *files)
{
	struct rrctl_tracer *tracer = context;

	tracer->epoch = epoch;
	tracer->files = files;
	rrctl_symbols_use_files(tracer->options->symbols, files);
	return wait_until(tracer, epoch->info.start_ns) ?:
		       rrctl_check_begin_epoch(tracer->check, epoch);
}

static int restore(void *context, const struct rrctl_checkpoint *checkpoint)
{
	struct rrctl_tracer *tracer = context;

	if (rrctl_symbols_restore(tracer->options->symbols, checkpoint) ||
	    rrctl_strands_restore(tracer, checkpoint))
		return -1;
	return show_all(tracer, tracer->window.phase == RRCTL_INSIDE);
}

static int end_epoch(void *context)
{
	struct rrctl_tracer *tracer = context;

	tracer->goes_on = rrctl_epoch_goes_on(tracer->epoch);
	return wait_until(tracer, tracer->epoch->info.end_ns) ?:
								rrctl_check_end_epoch(tracer->check);
}

static void tracer_deinit(struct rrctl_tracer *tracer)
{
	rrctl_table_deinit(&tracer->strands, rrctl_strand_destroy);
	rrctl_buffer_deinit(&tracer->verdicts);
	rrctl_check_destroy(tracer->check);
	rrctl_timeline_deinit(&tracer->timeline);
}

static int run(struct rrctl_tracer *tracer)
{
	const struct rrctl_trace_options *options = tracer->options;
	struct rrctl_observer observer = {
		.begin_epoch = begin_epoch,
		.restore = restore,
		.record = take_record,
		.branches = take_branches,
		.arrive = end_segment,
		.end_epoch = end_epoch,
		.context = tracer,
	};
	struct rrctl_replay_options replay = { .process = options->process,
					       .progress = options->timing };
	struct rrctl_replay_result *result = &tracer->result->replay;

	if (rrctl_moment_origin(tracer->recording, &tracer->origin_ns, tracer->error) ||
	    rrctl_window_choose_epochs(tracer, &replay))
		return -1;
	if (options->without_replay)
		return rrctl_tracer_decode(tracer, &replay) ?: show_all(tracer, false);
	if ((options->sink->needs_times || options->since.is_time || options->until.is_time) &&
	    rrctl_timeline_init(&tracer->timeline, tracer->recording, replay, tracer->error))
		return -1;
	replay.observer = &observer;
	replay.progress = options->tracing;
	replay.diverged = options->diverged;
	replay.context = options->context;
	if (rrctl_replay(tracer->recording, &replay, result, tracer->error))
		return -1;
	if (tracer->timeline.diverged && !result->divergences)
		return rrctl_fail_as(tracer->error, RRCTL_DIVERGED,
				     "%s has diverged in one of two replays",
				     tracer->recording->source.path);
	return result->divergences ? 0 : show_all(tracer, false);
}

int rrctl_trace(struct rrctl_recording *recording, const struct rrctl_trace_options *options,
		struct rrctl_trace_result *result, struct rrctl_error *error)
{
	struct rrctl_check_options check = { options->symbols, options->gap, options->context };
	struct rrctl_tracer tracer __cleanup(tracer_deinit) = {
		.recording = recording,
		.options = options,
		.result = result,
		.error = error,
		.window.phase = options->since.value ? RRCTL_BEFORE : RRCTL_INSIDE,
		.keeps_stacks = options->sink->enter || options->nr_functions,
	};

	*result = (struct rrctl_trace_result){};
	tracer.check = rrctl_check_create(recording, &check, &result->check, error);
	if (tracer.check && !run(&tracer))
		return 0;
	/* Only now, or replay would have taken it for a divergence of its own. */
	if (result->check.disagrees)
		error->status = RRCTL_DIVERGED;
	return -1;
}
