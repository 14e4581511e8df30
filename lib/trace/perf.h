/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TRACE_PERF_H
#define RRCTL_TRACE_PERF_H

#include "replay/ranges.h"
#include "trace/encoder.h"
#include "trace/perfdata.h"
#include "util/table.h"

/* A sink that writes a perf.data. It begins with only the first four fields set. */
struct rrctl_perf {
	struct rrctl_perfdata file;
	const char *program;
	struct rrctl_symbols *symbols;
	const char *folder; /* absolute; it is made for any code that this machine lacks */

	uint64_t copies;   /* in that folder */
	uint64_t left_out; /* branches in code that has no file */

	struct rrctl_encoder encoder;
	struct rrctl_table threads; /* by id */
	struct rrctl_table paths;   /* of the copies, by image */
	struct rrctl_ranges announced;
	struct rrctl_perf_thread *thread;
	struct rrctl_track track;
	struct rrctl_origin origin; /* of the code that runs */
};

/* Needs rrctl_perf_deinit() even if it fails. */
int rrctl_perf_begin(struct rrctl_perf *perf, struct rrctl_sink *sink);
int rrctl_perf_finish(struct rrctl_perf *perf);
void rrctl_perf_deinit(struct rrctl_perf *perf);

#endif /* RRCTL_TRACE_PERF_H */
