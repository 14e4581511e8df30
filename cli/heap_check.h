/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_HEAP_CHECK_H
#define RRCTL_CLI_HEAP_CHECK_H

#include "canary/sentry.h"

/* --heap-check, in one run. */
struct heap_check {
	/* The saver's thread's, until that has been joined. */
	struct rrctl_sentry sentry;
	const char *path;
	bool keeps_end;
	unsigned int findings;
	unsigned int unchecked;

	/* The main thread's. */
	uint64_t recording; /* 0 until it has begun */
	uint64_t due_ns;    /* for heap_check_tend() */
	struct rrctl_buffer sleepers;
};

void heap_check_init(struct heap_check *check, struct rrctl_recorder *recorder,
		     const struct rrctl_record_options *options, const char *path);
void heap_check_deinit(struct heap_check *check);
void heap_check_begin(struct heap_check *check, int pid);
void heap_check_tend(struct heap_check *check, bool is_last);

#endif /* RRCTL_CLI_HEAP_CHECK_H */
