// SPDX-License-Identifier: GPL-2.0-or-later
/* sent.c - takes the bytes that a process wrote out from a replay, since the log has only a hash. */
#include "calls/traffic.h"
#include "epoch/log.h"
#include "replay/scene.h"

#define STEP_BYTES 65536

struct tap {
	struct rrctl_traffic *traffic;
	struct rrctl_walk walk;
	struct rrctl_space *space;
	/* The last record, if that was a SENT. Replay has checked it by the time of the next. */
	struct rrctl_sent sent;
	int fd;
	/* Those of a call whose beginning the recording lacks, until it is known which that is. */
	struct rrctl_buffer early;
};

static void tap_deinit(struct tap *tap)
{
	rrctl_walk_deinit(&tap->walk);
	rrctl_buffer_deinit(&tap->early);
}

static int yield(struct tap *tap, const void *data, size_t size)
{
	const struct rrctl_event *event = rrctl_walk_pending(&tap->walk);
	struct rrctl_portrait *portrait = NULL;
	struct rrctl_channel *channel;

	if (!event)
		return rrctl_buffer_append(&tap->early, data, size, tap->traffic->error);
	for (int i = RRCTL_ARGUMENTS - 1; i >= 0; i--) {
		if ((int)event->call->args[i] == tap->fd)
			portrait = event->call->files[i];
	}
	channel = rrctl_traffic_channel(tap->traffic, event, tap->fd, portrait);
	return channel ? rrctl_traffic_yield(tap->traffic, channel, RRCTL_SENT, data, size) : -1;
}

static int take_sent(void *context)
{
	struct tap *tap = context;
	char bytes[STEP_BYTES];

	while (tap->sent.size) {
		size_t step = min_u64(tap->sent.size, sizeof(bytes));

		if (rrctl_space_read(tap->space, tap->sent.addr, bytes, step) != step)
			return rrctl_fail(tap->traffic->error, "cannot read the replay's memory");
		if (yield(tap, bytes, step))
			return -1;
		tap->sent.addr += step;
		tap->sent.size -= step;
	}
	return 0;
}

static int meet_event(void *context, const struct rrctl_event *event)
{
	struct tap *tap = context;
	size_t size = tap->early.size;

	tap->early.size = 0;
	if (size && event->call && event->call->is_resumed && yield(tap, tap->early.data, size))
		return -1;
	return rrctl_traffic_meet(tap->traffic, event);
}

static int begin_epoch(void *context, const struct rrctl_epoch_entry *epoch,
		       const struct rrctl_files *files __attribute__((__unused__)))
{
	return rrctl_walk_epoch(&((struct tap *)context)->walk, epoch);
}

static int meet_record(void *context, const struct rrctl_record *record,
		       const struct rrctl_position *at)
{
	struct tap *tap = context;
	struct rrctl_scene scene;

	if (take_sent(tap))
		return -1;
	if (record->type != RRCTL_LOG_SENT && record->type != RRCTL_LOG_RELAYED)
		return rrctl_walk_record(&tap->walk, record);
	tap->fd = record->arg;
	if (record->type == RRCTL_LOG_RELAYED)
		return yield(tap, rrctl_record_body(record), rrctl_record_body_size(record));
	memcpy(&tap->sent, rrctl_record_body(record), sizeof(tap->sent));
	if (tap->space)
		return 0;
	if (rrctl_scene_take(&scene, at->replayer))
		return -1;
	tap->space = scene.space;
	return 0;
}

int rrctl_traffic_replay(struct rrctl_traffic *traffic, struct rrctl_recording *recording,
			 struct rrctl_replay_options options, struct rrctl_replay_result *result)
{
	struct tap tap __cleanup(tap_deinit) = {
		.traffic = traffic,
		.walk = { .recording = recording,
			  .process = options.process,
			  .meet = meet_event,
			  .context = &tap,
			  .error = traffic->error },
	};
	const struct rrctl_observer observer = {
		.begin_epoch = begin_epoch,
		.record = meet_record,
		.end_epoch = take_sent,
		.context = &tap,
		.allows_native = true,
	};

	options.observer = &observer;
	/* With one, an epoch may have to be run twice. */
	options.no_counter = true;
	if (rrctl_replay(recording, &options, result, traffic->error))
		return -1;
	return result->divergences ? 0 : rrctl_walk_end(&tap.walk);
}
