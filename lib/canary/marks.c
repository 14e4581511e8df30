// SPDX-License-Identifier: GPL-2.0-or-later
/* marks.c - looks for the findings of --heap-check in a file. */
#include "canary/marks.h"

#include "canary/check.h"
#include "epoch/log.h"

static int has_finding(struct rrctl_recording *recording, const struct rrctl_epoch_entry *entry,
		       struct rrctl_error *error)
{
	size_t length = strlen(RRCTL_DAMAGE_PREFIX);
	const struct rrctl_record *record;
	struct rrctl_log log __cleanup_log;
	int more;

	rrctl_log_init(&log, recording, entry);
	while ((more = rrctl_log_next(&log, &record, error)) > 0) {
		if (record->type == RRCTL_LOG_MARK && rrctl_record_body_size(record) > length &&
		    !memcmp(rrctl_record_body(record), RRCTL_DAMAGE_PREFIX, length))
			break;
	}
	return more;
}

int rrctl_marks_find_damaged(struct rrctl_recording *recording, const struct rrctl_process **found,
			     struct rrctl_error *error)
{
	uint64_t earliest_ns = UINT64_MAX;

	*found = NULL;
	for (size_t i = 0; i < rrctl_recording_epoch_count(recording); i++) {
		struct rrctl_epoch_entry entry;
		int has = 0;

		if (rrctl_recording_entry(recording, i, &entry, error))
			return -1;
		if (entry.info.marks && entry.info.end_ns < earliest_ns)
			has = has_finding(recording, &entry, error);
		if (has < 0)
			return -1;
		if (has) {
			earliest_ns = entry.info.end_ns;
			*found = rrctl_process_find(recording, entry.info.process);
		}
	}
	return 0;
}
