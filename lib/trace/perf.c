// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * perf.c - writes a trace that perf can decode, which it does from files on disk.
 *
 * So each mapping is announced before its code first runs, under the path of a copy if need be. JIT
 * code has no file, and is left out as by an address filter.
 */
#include "trace/perf.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "util/io.h"

static int write_packets(void *context, const void *data, size_t size)
{
	struct rrctl_perf *perf = context;

	return rrctl_perfdata_packets(&perf->file, perf->thread, data, size, perf->track.ns + 1);
}

static int write_copy(const char *folder, const char *path, const void *bytes, size_t size)
{
	char *draft __cleanup_free = NULL;
	int fd __cleanup_close = -1;

	if ((mkdir(folder, 0700) && errno != EEXIST) || asprintf(&draft, "%s.XXXXXX", path) < 0) {
		draft = NULL;
		return -1;
	}
	fd = mkstemp(draft);
	if (fd < 0 || (!rrctl_write_all(fd, bytes, size) && !rename(draft, path)))
		return fd < 0 ? -1 : 0;
	unlink(draft);
	return -1;
}

/* Its name has a hash, so that it replaces only its equal. */
static char *make_copy(struct rrctl_perf *perf)
{
	char *path __cleanup_free = NULL;
	const struct rrctl_origin *origin = &perf->origin;
	off_t size = lseek(origin->fd, 0, SEEK_END);
	void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, origin->fd, 0);
	char name[64];
	bool failed;

	snprintf(name, sizeof(name), "%s", basename(origin->path));
	for (char *next = name; *next; next++) {
		if (!strchr("+-.", *next) && !isalnum((unsigned char)*next))
			*next = '_';
	}
	if (bytes == MAP_FAILED ||
	    asprintf(&path, "%s/%016" PRIx64 "-%s", perf->folder, XXH64(bytes, size, 0), name) < 0)
		path = NULL;
	failed = !path || write_copy(perf->folder, path, bytes, size);
	if (failed)
		rrctl_error_set(perf->file.error, RRCTL_FAILED, "cannot copy %s to %s: %m",
				origin->path, perf->folder);
	if (bytes != MAP_FAILED)
		munmap(bytes, size);
	if (failed || rrctl_table_add(&perf->paths, origin->image, path, perf->file.error))
		return NULL;
	perf->copies++;
	return TAKE(path);
}

static int announce(struct rrctl_perf *perf)
{
	const struct rrctl_origin *origin = &perf->origin;
	const struct rrctl_span *known = rrctl_ranges_from(&perf->announced, origin->start);
	struct rrctl_span span = { origin->start, origin->end, .object = origin->image,
				   .bias = origin->offset - origin->start };
	const char *path = origin->path;

	if (known && known->start <= span.start && known->end >= span.end &&
	    known->object == span.object && known->bias == span.bias)
		return 0;
	if (!origin->is_local)
		path = rrctl_table_get(&perf->paths, origin->image) ?: make_copy(perf);
	if (!path || rrctl_ranges_set(&perf->announced, span, perf->file.error))
		return -1;
	/* Just before the present stretch of code, which the encoder puts a nanosecond later. */
	return rrctl_perfdata_map(&perf->file, span.start, span.end, origin->offset, path,
				  perf->track.ns);
}

static int move_to(struct rrctl_perf *perf, uint64_t addr)
{
	if (rrctl_symbols_origin(perf->symbols, addr, &perf->origin))
		return -1;
	return perf->origin.image ? announce(perf) : 0;
}

static int select_thread(struct rrctl_perf *perf, uint32_t tid)
{
	struct rrctl_perf_thread *thread;

	if (perf->thread && perf->thread->tid == tid)
		return 0;
	if (rrctl_encoder_flush(&perf->encoder, true))
		return -1;
	perf->thread = rrctl_table_get(&perf->threads, tid);
	if (perf->thread)
		return 0;
	thread = malloc(sizeof(*thread));
	if (rrctl_table_add(&perf->threads, tid, thread, perf->file.error)) {
		free(thread);
		return -1;
	}
	*thread = (struct rrctl_perf_thread){ .tid = tid, .queue = perf->threads.count - 1 };
	perf->thread = thread;
	return rrctl_perfdata_name(&perf->file, tid, perf->program, 0);
}

static int resume(void *context, const struct rrctl_track *track, uint64_t addr)
{
	struct rrctl_perf *perf = context;

	if (select_thread(perf, track->tid))
		return -1;
	/* perf orders the stretches and the mappings by time alone. */
	perf->track.ns = max_u64(track->ns, perf->track.ns + 2);
	if (move_to(perf, addr))
		return -1;
	return perf->origin.image ? rrctl_encoder_resume(&perf->encoder, &perf->track, addr) : 0;
}

static int branch(void *context, const struct rrctl_branch *branch, bool is_last)
{
	struct rrctl_perf *perf = context;
	uint64_t next = rrctl_branch_next(branch);
	bool had_file = perf->origin.image;

	if (next - perf->origin.start >= perf->origin.end - perf->origin.start && !is_last &&
	    move_to(perf, next))
		return -1;
	if (had_file)
		return rrctl_encoder_branch(&perf->encoder, branch, is_last || !perf->origin.image);
	perf->left_out++;
	return perf->origin.image ? rrctl_encoder_resume(&perf->encoder, &perf->track, next) : 0;
}

static int suspend(void *context, uint64_t addr, bool by_instruction)
{
	struct rrctl_perf *perf = context;

	return perf->origin.image ? rrctl_encoder_suspend(&perf->encoder, addr, by_instruction) : 0;
}

int rrctl_perf_begin(struct rrctl_perf *perf, struct rrctl_sink *sink)
{
	*sink = (struct rrctl_sink){ .resume = resume,
				     .branch = branch,
				     .suspend = suspend,
				     .context = perf };
	return rrctl_encoder_init(&perf->encoder, write_packets, perf, true, perf->file.error) ?:
		       rrctl_perfdata_begin(&perf->file);
}

int rrctl_perf_finish(struct rrctl_perf *perf)
{
	return rrctl_encoder_flush(&perf->encoder, true) ?: rrctl_perfdata_finish(&perf->file);
}

void rrctl_perf_deinit(struct rrctl_perf *perf)
{
	rrctl_ranges_deinit(&perf->announced);
	rrctl_table_deinit(&perf->paths, free);
	rrctl_table_deinit(&perf->threads, free);
	rrctl_encoder_deinit(&perf->encoder);
	rrctl_perfdata_deinit(&perf->file);
}
