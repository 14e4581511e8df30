// SPDX-License-Identifier: GPL-2.0-or-later
#include "trace/timeline.h"

#include "util/io.h"

static int fail(struct rrctl_timeline *timeline)
{
	return rrctl_fail(timeline->error, "cannot use a temporary file: %m");
}

static int add(void *context, enum rrctl_point kind __attribute__((__unused__)),
	       const struct rrctl_position *at)
{
	struct rrctl_timeline *timeline = context;
	uint64_t length = at->instructions - timeline->count;

	timeline->count = at->instructions;
	return fwrite(&length, sizeof(length), 1, timeline->file) == 1 ? 0 : fail(timeline);
}

int rrctl_timeline_init(struct rrctl_timeline *timeline, struct rrctl_recording *recording,
			struct rrctl_replay_options options, struct rrctl_error *error)
{
	struct rrctl_observer observer = { .arrive = add, .context = timeline };
	int fd = rrctl_open_temporary(error);
	struct rrctl_replay_result result;

	*timeline = (struct rrctl_timeline){ .error = error };
	if (fd < 0)
		return -1;
	timeline->file = fdopen(fd, "w+");
	if (!timeline->file) {
		close(fd);
		return rrctl_fail_memory(error);
	}
	options.observer = &observer;
	if (rrctl_replay(recording, &options, &result, error))
		return -1;
	timeline->diverged = result.divergences;
	return fseek(timeline->file, 0, SEEK_SET) ? fail(timeline) : 0;
}

void rrctl_timeline_deinit(struct rrctl_timeline *timeline)
{
	if (timeline->file)
		fclose(timeline->file);
}

int rrctl_timeline_next(struct rrctl_timeline *timeline, uint64_t *length)
{
	if (fread(length, sizeof(*length), 1, timeline->file) == 1)
		return 1;
	return ferror(timeline->file) ? fail(timeline) : 0;
}
