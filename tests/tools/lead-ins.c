// SPDX-License-Identifier: GPL-2.0-or-later
/* lead-ins FILE: prints how many bytes of Intel PT from before it each epoch has. */
#include <stdio.h>

#include "epoch/log.h"

static long count(struct rrctl_recording *recording, size_t index, struct rrctl_error *error)
{
	const struct rrctl_record *record;
	struct rrctl_epoch_entry entry;
	struct rrctl_log log;
	long bytes = 0;
	int more;

	if (rrctl_recording_entry(recording, index, &entry, error))
		return -1;
	rrctl_log_init(&log, recording, &entry);
	while ((more = rrctl_log_next(&log, &record, error)) > 0) {
		if (record->type == RRCTL_LOG_TRACE && record->detail == RRCTL_TRACE_LEAD_IN)
			bytes += rrctl_record_body_size(record);
	}
	rrctl_log_deinit(&log);
	return more ? -1 : bytes;
}

int main(int argc, char **argv)
{
	struct rrctl_error error = { .message = "usage: lead-ins FILE" };
	struct rrctl_recording *recording __cleanup_recording = NULL;
	long bytes = 0;

	if (argc == 2)
		recording = rrctl_recording_open(argv[1], &error);
	for (size_t i = 0; recording && bytes >= 0 && i < rrctl_recording_epoch_count(recording);
	     i++) {
		bytes = count(recording, i, &error);
		printf("%ld\n", bytes);
	}
	if (recording && bytes >= 0)
		return 0;
	fprintf(stderr, "%s\n", error.message);
	return 1;
}
