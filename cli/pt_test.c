// SPDX-License-Identifier: GPL-2.0-or-later
/* pt_test.c - records a program with Intel PT, and lays that over its replay. */
#include "pt_test.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>

#include "control/pmus.h"
#include "trace/trace.h"
#include "util/io.h"

#define SUBJECT "/bin/true"
/* Short, so that the trace is cut a few times. */
#define EPOCH_NS RRCTL_EPOCH_NS_MIN
#define RING_BYTES (1 << 20)

static void __attribute__((__noreturn__)) be_subject(const int gate[2])
{
	char go;

	close(gate[1]);
	if (read(gate[0], &go, 1) == 1)
		execle(SUBJECT, SUBJECT, NULL, (char *[]){ NULL });
	_exit(1);
}

static int record_child(pid_t child, int gate, int fd, struct rrctl_error *error)
{
	const struct rrctl_record_options options = { .size = sizeof(options),
						      .epoch_ns = EPOCH_NS,
						      .pt_bytes = RING_BYTES };
	struct rrctl_recorder *recorder = rrctl_recorder_create(error);
	int failed = !recorder ? -1 : rrctl_recorder_start(recorder, child, &options, error);

	if (!failed && write(gate, "", 1) != 1)
		failed = rrctl_fail(error, "cannot start " SUBJECT ": %m");
	failed = failed ?: rrctl_recorder_save(recorder, fd, "a temporary file", NULL, error);
	rrctl_recorder_destroy(recorder);
	return failed;
}

static int record(int fd, struct rrctl_error *error)
{
	int gate[2], failed;
	pid_t child;

	if (pipe2(gate, O_CLOEXEC))
		return rrctl_fail(error, "cannot start " SUBJECT ": %m");
	child = fork();
	if (!child)
		be_subject(gate);
	failed = child < 0 ? rrctl_fail(error, "cannot start " SUBJECT ": %m") :
			     record_child(child, gate[1], fd, error);
	close(gate[0]);
	close(gate[1]);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return failed;
}

static int ignore_frame(void *context __attribute__((__unused__)),
			struct rrctl_track *track __attribute__((__unused__)),
			const struct rrctl_frame *frame __attribute__((__unused__)))
{
	return 0;
}

static int compare(struct rrctl_recording *recording, struct rrctl_check_result *check,
		   struct rrctl_error *error)
{
	struct rrctl_trace_options options = {
		.process = rrctl_process_default(recording),
		.until.value = UINT64_MAX,
		.sink = &(const struct rrctl_sink){ .enter = ignore_frame },
	};
	struct rrctl_trace_result result;
	int failed;

	if (!options.process || !options.process->nr_epochs)
		return rrctl_fail(error, "nothing of " SUBJECT " was recorded");
	options.symbols = rrctl_symbols_create(recording, error);
	failed = options.symbols ? rrctl_trace(recording, &options, &result, error) : -1;
	rrctl_symbols_destroy(options.symbols);
	if (failed)
		return -1;
	*check = result.check;
	return result.replay.divergences ? rrctl_fail(error, SUBJECT " does not replay") : 0;
}

/* Fails if there is no PT, or it disagrees with replay. A gap is no failure. */
int pt_test(struct rrctl_check_result *result, struct rrctl_error *error)
{
	int fd __cleanup_close = rrctl_pmus_require_pt(error) ?: rrctl_open_temporary(error);
	struct rrctl_recording *recording __cleanup_recording = NULL;
	char path[32];

	if (fd < 0 || record(fd, error))
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	recording = rrctl_recording_open(path, error);
	return recording ? compare(recording, result, error) : -1;
}
