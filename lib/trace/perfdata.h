/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TRACE_PERFDATA_H
#define RRCTL_TRACE_PERFDATA_H

#include "util/buffer.h"

/* Writes the perf.data of one process, as "perf record --per-thread -e intel_pt//u" would. */
struct rrctl_perfdata {
	int fd; /* of an empty file */
	const char *name;
	uint32_t pid;
	struct rrctl_error *error;
	uint64_t size;
	struct rrctl_buffer record;
};

/* A thread. @queue counts them from 0. */
struct rrctl_perf_thread {
	uint32_t tid;
	uint32_t queue;
	uint64_t size; /* of its stream so far */
};

/* The first four fields have been set. Needs rrctl_perfdata_deinit() even if it fails. */
int rrctl_perfdata_begin(struct rrctl_perfdata *file);
void rrctl_perfdata_deinit(struct rrctl_perfdata *file);

int rrctl_perfdata_name(struct rrctl_perfdata *file, uint32_t tid, const char *name, uint64_t ns);
int rrctl_perfdata_map(struct rrctl_perfdata *file, uint64_t start, uint64_t end, uint64_t offset,
		       const char *path, uint64_t ns);
int rrctl_perfdata_packets(struct rrctl_perfdata *file, struct rrctl_perf_thread *thread,
			   const void *data, size_t size, uint64_t ns);
int rrctl_perfdata_finish(struct rrctl_perfdata *file);

#endif /* RRCTL_TRACE_PERFDATA_H */
