/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * librrctl: records a tree of processes with the rrctl module, and opens recordings. See librrctl(3).
 *
 * A function that can fail returns 0 or a handle, or else -1 or NULL after filling in its error.
 * Nothing here prints, exits or installs a signal handler. A handle is for one thread at a time.
 */
#ifndef RRCTL_H
#define RRCTL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The values are the exit statuses of rrctl(1). */
enum rrctl_status {
	RRCTL_OK = 0,
	RRCTL_FAILED = 1,
	RRCTL_DIVERGED = 3,
	RRCTL_UNSUPPORTED = 5, /* this machine lacks the module, a privilege or a CPU feature */
};

/* The texts may quote a recording, and have to be escaped before they are shown. */
struct rrctl_error {
	enum rrctl_status status;
	char message[1024]; /* what failed, on what, and why */
	char hint[512];	    /* what to try; may be empty */
};

/* Called now and then during long work. @total is 0 if it is not known. */
struct rrctl_progress {
	void (*report)(void *context, uint64_t done, uint64_t total);
	void *context;
};

const char *rrctl_version(void);

/* Vary the schedule, by chaos_seed. */
#define RRCTL_RECORD_CHAOS (1U << 0)
/* Another thread will be in rrctl_recorder_serve_sites(). */
#define RRCTL_RECORD_FINDS_SITES (1U << 1)
/* When attaching, also record the descendants that exist already. */
#define RRCTL_RECORD_TREE (1U << 2)
/* Leave new children unrecorded. */
#define RRCTL_RECORD_NO_FOLLOW (1U << 3)
/* Freeze a process when it crashes. */
#define RRCTL_RECORD_HOLD (1U << 4)
/* Keep sockets, pipes and devices open until the epoch ends, for a rollback. */
#define RRCTL_RECORD_DEFER_ALL (1U << 5)
/* Find preemption points by state, even where there is a branch counter. */
#define RRCTL_RECORD_NO_COUNTER (1U << 6)
/* Run threads one at a time, or in parallel where they can. By default that depends on what pays. */
#define RRCTL_RECORD_SERIAL (1U << 7)
#define RRCTL_RECORD_PARALLEL (1U << 8)
/* Order only their synchronisation. The command must have librrctl-sync.so preloaded. */
#define RRCTL_RECORD_SYNC (1U << 9)

/* Zero selects the default. Without a keep limit, nothing is dropped; attached, 30 s stay. */
struct rrctl_record_options {
	size_t size; /* sizeof(struct rrctl_record_options) */
	uint64_t epoch_ns;
	uint64_t keep_ns;
	uint64_t keep_epochs;
	uint64_t max_memory_bytes;
	const char *const *argv; /* the command line to note in the recording, or NULL */
	uint64_t flags;		 /* RRCTL_RECORD_* */
	uint64_t chaos_seed;
	uint64_t max_overhead_permille;
	uint64_t pt_bytes; /* the most for each thread's Intel PT ring; 0 for no PT */
};

struct rrctl_recorder;

struct rrctl_recorder *rrctl_recorder_create(struct rrctl_error *error);
/* Ends the recording; the processes run on. Accepts NULL. */
void rrctl_recorder_destroy(struct rrctl_recorder *recorder);
/* Records process @pid from its next exec, and all that descend from it. */
int rrctl_recorder_start(struct rrctl_recorder *recorder, int pid,
			 const struct rrctl_record_options *options, struct rrctl_error *error);
/* Streams the recording to @fd until it ends, and seals it. @name is for messages. */
int rrctl_recorder_save(struct rrctl_recorder *recorder, int fd, const char *name,
			const struct rrctl_progress *progress, struct rrctl_error *error);

/* The two halves of rrctl_process_attach(), for a caller that serves sites from in between. */
int rrctl_recorder_prepare(struct rrctl_recorder *recorder, int pid,
			   const struct rrctl_record_options *options, struct rrctl_error *error);
int rrctl_recorder_attach(struct rrctl_recorder *recorder, uint64_t *recording,
			  struct rrctl_error *error);

/* Unlike the rest, the following may be called from other threads while one saves. */

/* Makes rrctl_recorder_save() finish early; the processes run on. */
int rrctl_recorder_stop(struct rrctl_recorder *recorder, struct rrctl_error *error);
/* Likewise, but kills them, and the recording says that they timed out. */
int rrctl_recorder_time_out(struct rrctl_recorder *recorder, struct rrctl_error *error);
/* How many processes are still being recorded. */
int rrctl_recorder_running(struct rrctl_recorder *recorder, size_t *count,
			   struct rrctl_error *error);

/* Stores where the file @fd has RDRAND, RDSEED or RDPID, by their 0x0f. Returns how many. */
typedef size_t (*rrctl_site_finder)(void *context, int fd, uint64_t *offsets, size_t room);

/* Asks @find about each file whose code is mapped, until the recording ends. The process waits. */
int rrctl_recorder_serve_sites(struct rrctl_recorder *recorder, rrctl_site_finder find,
			       void *context, struct rrctl_error *error);

/* Begins a ring in the kernel, which lasts until rrctl_process_detach(). @options may be NULL. */
int rrctl_process_attach(int pid, const struct rrctl_record_options *options,
			 struct rrctl_error *error);
int rrctl_process_detach(int pid, struct rrctl_error *error);

int rrctl_process_freeze(int pid, struct rrctl_error *error);
int rrctl_process_thaw(int pid, struct rrctl_error *error);
int rrctl_process_pause_recording(int pid, struct rrctl_error *error);
int rrctl_process_resume_recording(int pid, struct rrctl_error *error);

/* Ends its epoch. @epoch, unless NULL, gets the number of the new one. */
int rrctl_process_checkpoint(int pid, uint64_t *epoch, struct rrctl_error *error);

/* Zero or NULL leaves each of these out. */
struct rrctl_export {
	size_t size; /* sizeof(struct rrctl_export) */
	uint64_t last_ns;
	uint64_t last_epochs;
	const char *note;
	const struct rrctl_progress *progress;
	unsigned char *sha256; /* gets the 32 bytes of the whole file's */
};

/* Writes what is held of it, alive or dead, to @fd. @name is for messages; @request may be NULL. */
int rrctl_process_export(int pid, int fd, const char *name, const struct rrctl_export *request,
			 struct rrctl_error *error);

/* See <linux/rrctl.h>. */
struct rrctl_finding;
struct rrctl_state;

struct rrctl_rollback {
	size_t size;		      /* sizeof(struct rrctl_rollback) */
	uint64_t epoch;		      /* 0 for the newest */
	uint64_t allows_irreversible; /* 0 or 1 */
	/* Unless NULL, gets each thing that cannot be undone or is in the way, also as a clause. */
	void (*found)(void *context, const struct rrctl_finding *finding, const char *text);
	void *context;
};

/* Puts it back at an epoch's start, which @epoch gets, or changes nothing. Either may be NULL. */
int rrctl_process_rollback(int pid, const struct rrctl_rollback *request, uint64_t *epoch,
			   struct rrctl_error *error);

/* Returns 0 to go on, or -1 after filling in @error. */
typedef int (*rrctl_state_visitor)(void *context, const struct rrctl_state *state,
				   struct rrctl_error *error);

/* Calls @visit for each recorded process, alive or dead, that the caller may see. */
int rrctl_process_list(rrctl_state_visitor visit, void *context, struct rrctl_error *error);

/*
 * For a program's own use, from any thread or signal handler. They return 0; -ESRCH if it is not
 * being recorded; or -EINVAL for a text that is NULL or longer than 255 bytes.
 */
int rrctl_mark(const char *label);
int rrctl_checkpoint(void);
int rrctl_request_export(const char *reason);

struct rrctl_recording;

/* Also opens an incomplete recording, which has the epochs that were written whole. */
struct rrctl_recording *rrctl_recording_open(const char *path, struct rrctl_error *error);
/* Accepts NULL. */
void rrctl_recording_close(struct rrctl_recording *recording);
/* Reads every byte. Fails if the recording is damaged, malformed or incomplete. */
int rrctl_recording_verify(struct rrctl_recording *recording, const struct rrctl_progress *progress,
			   struct rrctl_error *error);
/* The @index'th value of one of the properties in rrctl(5), or NULL. */
const char *rrctl_recording_property(const struct rrctl_recording *recording, const char *name,
				     size_t index);
size_t rrctl_recording_epoch_count(const struct rrctl_recording *recording);

#ifdef __cplusplus
}
#endif

#endif /* RRCTL_H */
