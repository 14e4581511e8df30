// SPDX-License-Identifier: GPL-2.0-or-later
/* replay.c - replays a recording, epoch by epoch. */
#include "epoch/log.h"
#include "replay/replayer.h"

/* A process has to ask for AMX's tiles, and the tracee has not. */
#define TILE_COMPONENTS (BIT(17) | BIT(18))
#define EVENTS_PER_REPORT 1024

static int describe_cpus(struct rrctl_replayer *replayer)
{
	const struct rrctl_cpu *recorded = &replayer->recording->cpu;
	struct rrctl_cpu host __cleanup(rrctl_cpu_deinit) = {};

	if (rrctl_cpu_probe(&host, false, replayer->error))
		return -1;
	if (!rrctl_xsave_layout_init(&replayer->host_layout, &host))
		return rrctl_fail_as(replayer->error, RRCTL_UNSUPPORTED,
				     "this CPU's XSAVE format is not supported");
	replayer->host_layout.components &= ~TILE_COMPONENTS;
	if (!rrctl_xsave_layout_init(&replayer->recorded_layout, recorded))
		return rrctl_fail(replayer->error, "%s is malformed: bad XSAVE format",
				  replayer->recording->source.path);

	replayer->same_cpu = rrctl_cpu_is_same_model(recorded, &host);
	replayer->cpuid_varies = rrctl_cpu_answers_vary(recorded);
	replayer->intercepted = RRCTL_SPECIAL_RANDOM;
	if (!replayer->same_cpu)
		replayer->intercepted |= RRCTL_SPECIAL_XSAVE;
	if (!replayer->tracee.traps_cpuid)
		replayer->intercepted |= RRCTL_SPECIAL_CPUID;
	return 0;
}

static int replayer_init(struct rrctl_replayer *replayer)
{
	if (rrctl_tracee_init(&replayer->tracee, replayer->error))
		return -1;
	rrctl_space_init(&replayer->space, &replayer->tracee);
	replayer->window = aligned_alloc(RRCTL_PAGE_SIZE, 2 * RRCTL_WINDOW_BYTES);
	if (!replayer->window)
		return rrctl_fail_memory(replayer->error);
	replayer->host_xsave_size = RRCTL_XSAVE_MAX;
	return rrctl_tracee_get_xsave(&replayer->tracee, replayer->window, &replayer->host_xsave_size) ?:
		       describe_cpus(replayer) ?:
		       rrctl_segments_init(replayer, replayer->options->translate);
}

static void replayer_deinit(struct rrctl_replayer *replayer)
{
	rrctl_files_deinit(&replayer->files);
	rrctl_threads_clear(replayer);
	rrctl_segments_deinit(replayer);
	free(replayer->window);
	rrctl_space_deinit(&replayer->space);
	rrctl_tracee_deinit(&replayer->tracee);
}

static int use_checkpoint(struct rrctl_replayer *replayer, uint64_t offset,
			  int (*use)(struct rrctl_replayer *, const struct rrctl_checkpoint *))
{
	struct rrctl_checkpoint checkpoint __cleanup_checkpoint = {};

	return rrctl_checkpoint_read(&checkpoint, replayer->recording, offset, replayer->error) ?:
		       use(replayer, &checkpoint);
}

/* The closing checkpoint has the same wrong bytes, so it would not tell. */
static int check_files(struct rrctl_replayer *replayer)
{
	const struct rrctl_mapped_file *file =
		rrctl_files_find_flagged(&replayer->files, RRCTL_STORED_TOO_LATE);

	if (!file)
		return 0;
	return rrctl_diverge(replayer, "%s was changed before it could be saved", file->path);
}

struct pace {
	uint64_t first_event;
	uint64_t end_event;
};

static void report_progress(struct rrctl_replayer *replayer, const struct pace *pace)
{
	rrctl_progress_report(&replayer->options->progress, replayer->event + 1 - pace->first_event,
			      pace->end_event - pace->first_event);
}

static int run_log(struct rrctl_replayer *replayer, const struct pace *pace)
{
	const struct rrctl_epoch_info *info = &replayer->epoch.info;
	struct rrctl_log log __cleanup_log;
	const struct rrctl_record *record;
	uint64_t reported_ns = info->start_ns;
	int more;

	rrctl_log_init(&log, replayer->recording, &replayer->epoch);
	while ((more = rrctl_log_next(&log, &record, replayer->error)) > 0) {
		if (rrctl_effects_apply(replayer, record))
			return -1;
		if (record->type == RRCTL_LOG_POINT &&
		    (!(replayer->event % EVENTS_PER_REPORT) ||
		     replayer->event_ns - reported_ns > RRCTL_TICK_NS)) {
			reported_ns = replayer->event_ns;
			report_progress(replayer, pace);
		}
	}
	if (!more && replayer->event + 1 - info->first_event != info->events)
		return rrctl_replayer_malformed(replayer, "the wrong number of events");
	return more;
}

/* @reached is the checkpoint that the tracee is known to be in, or 0. */
static int run_epoch(struct rrctl_replayer *replayer, uint64_t reached, const struct pace *pace)
{
	const struct rrctl_epoch_entry *epoch = &replayer->epoch;

	replayer->event = epoch->info.first_event - 1;
	replayer->event_ns = epoch->info.start_ns;
	replayer->at_checkpoint = false;
	report_progress(replayer, pace);
	if (rrctl_files_read(&replayer->files, replayer->recording, epoch->files, replayer->error))
		return -1;
	if ((!reached || epoch->start != reached) &&
	    use_checkpoint(replayer, epoch->start, rrctl_restore_checkpoint))
		return -1;
	replayer->selected = epoch->info.pid;
	if (check_files(replayer) || run_log(replayer, pace))
		return -1;
	replayer->at_checkpoint = true;
	return epoch->end ? use_checkpoint(replayer, epoch->end, rrctl_compare_checkpoint) : 0;
}

static int find_pace(struct rrctl_recording *recording, size_t first, struct pace *pace,
		     struct rrctl_error *error)
{
	struct rrctl_epoch_entry entry;

	if (rrctl_recording_entry(recording, first, &entry, error))
		return -1;
	pace->first_event = entry.info.first_event;
	if (rrctl_recording_entry(recording, rrctl_recording_epoch_count(recording) - 1, &entry,
				  error))
		return -1;
	pace->end_event = entry.info.first_event + entry.info.events;
	return 0;
}

int rrctl_replay(struct rrctl_recording *recording, const struct rrctl_replay_options *options,
		 struct rrctl_replay_result *result, struct rrctl_error *error)
{
	struct rrctl_replayer replayer __cleanup(replayer_deinit) = {
		.recording = recording,
		.options = options,
		.error = error,
	};
	size_t count = rrctl_recording_epoch_count(recording);
	uint64_t reached = 0;
	struct pace pace;

	*result = (struct rrctl_replay_result){};
	if (options->first_epoch >= count)
		return 0;
	if (find_pace(recording, options->first_epoch, &pace, error) || replayer_init(&replayer))
		return -1;
	result->same_cpu = replayer.same_cpu;

	for (size_t i = options->first_epoch; i < count; i++) {
		if (rrctl_recording_entry(recording, i, &replayer.epoch, error))
			return -1;
		if (!run_epoch(&replayer, reached, &pace)) {
			reached = replayer.epoch.end;
			result->epochs++;
			result->events += replayer.epoch.info.events;
			result->unclosed_epochs += !reached;
			continue;
		}
		if (error->status != RRCTL_DIVERGED)
			return -1;
		reached = 0;
		result->divergences++;
		if (options->diverged)
			options->diverged(options->context, &replayer.divergence);
		if (!options->keep_going)
			break;
	}
	if (options->translate)
		result->instructions = rrctl_translator_count(replayer.translator);
	return 0;
}
