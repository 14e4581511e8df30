librrctl(3)

; SPDX-License-Identifier: LGPL-2.1-or-later

# NAME

librrctl - record processes, control their recordings, and open them

# SYNOPSIS

```
#include <rrctl.h>

const char *rrctl_version(void);

struct rrctl_recorder *rrctl_recorder_create(struct rrctl_error *error);
void rrctl_recorder_destroy(struct rrctl_recorder *recorder);
int rrctl_recorder_start(struct rrctl_recorder *recorder, int pid,
        const struct rrctl_record_options *options, struct rrctl_error *error);
int rrctl_recorder_save(struct rrctl_recorder *recorder, int fd, const char *name,
        const struct rrctl_progress *progress, struct rrctl_error *error);
int rrctl_recorder_stop(struct rrctl_recorder *recorder, struct rrctl_error *error);
int rrctl_recorder_time_out(struct rrctl_recorder *recorder, struct rrctl_error *error);
int rrctl_recorder_running(struct rrctl_recorder *recorder, size_t *count,
        struct rrctl_error *error);

typedef size_t (*rrctl_site_finder)(void *context, int fd, uint64_t *offsets, size_t room);
int rrctl_recorder_serve_sites(struct rrctl_recorder *recorder, rrctl_site_finder find,
        void *context, struct rrctl_error *error);

int rrctl_recorder_prepare(struct rrctl_recorder *recorder, int pid,
        const struct rrctl_record_options *options, struct rrctl_error *error);
int rrctl_recorder_attach(struct rrctl_recorder *recorder, uint64_t *recording,
        struct rrctl_error *error);

int rrctl_process_attach(int pid, const struct rrctl_record_options *options,
        struct rrctl_error *error);
int rrctl_process_detach(int pid, struct rrctl_error *error);
int rrctl_process_freeze(int pid, struct rrctl_error *error);
int rrctl_process_thaw(int pid, struct rrctl_error *error);
int rrctl_process_pause_recording(int pid, struct rrctl_error *error);
int rrctl_process_resume_recording(int pid, struct rrctl_error *error);
int rrctl_process_checkpoint(int pid, uint64_t *epoch, struct rrctl_error *error);
int rrctl_process_rollback(int pid, const struct rrctl_rollback *request,
        uint64_t *epoch, struct rrctl_error *error);
int rrctl_process_export(int pid, int fd, const char *name,
        const struct rrctl_export *request, struct rrctl_error *error);

typedef int (*rrctl_state_visitor)(void *context, const struct rrctl_state *state,
        struct rrctl_error *error);
int rrctl_process_list(rrctl_state_visitor visit, void *context, struct rrctl_error *error);

int rrctl_mark(const char *label);
int rrctl_checkpoint(void);
int rrctl_request_export(const char *reason);

struct rrctl_recording *rrctl_recording_open(const char *path, struct rrctl_error *error);
void rrctl_recording_close(struct rrctl_recording *recording);
int rrctl_recording_verify(struct rrctl_recording *recording,
        const struct rrctl_progress *progress, struct rrctl_error *error);
const char *rrctl_recording_property(const struct rrctl_recording *recording,
        const char *name, size_t index);
size_t rrctl_recording_epoch_count(const struct rrctl_recording *recording);
```

Build with *pkg-config --cflags --libs rrctl*.

# DESCRIPTION

The library never prints, exits or handles signals. A handle is for one thread at a time, except
that other threads may call *rrctl_recorder_stop*(), *rrctl_recorder_time_out*(),
*rrctl_recorder_running*() and *rrctl_recorder_serve_sites*() while one saves. _progress_ and _options_ may be NULL.

*rrctl_recorder_create*() opens _/dev/rrctl_. *rrctl_recorder_start*() records process _pid_ from
its next exec, and all that descend from it; the caller needs permission to trace it, and a recorder
serves one tree. In _options_, set *size* to the structure's size; a field that is zero takes the
default of the matching option in *rrctl*(1): *epoch_ns* of *--epoch*, *keep_ns* and *keep_epochs* of *--keep*,
*max_memory_bytes* of *--max-memory*, and *max_overhead_permille*, which is in thousandths, of *--max-overhead*.
*argv* is only noted in the recording. With *RRCTL_RECORD_CHAOS* in *flags*, the schedule is varied by *chaos_seed*.

During long work, the *report* of _progress_ is called now and then with its *context*, how much is done, and
the total, or 0 if that is not known.

*rrctl_recorder_save*() writes the recording to _fd_, which need not be seekable, and returns once
every process has ended or the recording has been stopped, and the file is sealed. Without a keep
limit the processes wait whenever saving falls behind.

*rrctl_recorder_stop*() ends the recording, and the processes run on. *rrctl_recorder_time_out*()
kills them as well, and the file says that they timed out. *rrctl_recorder_running*() counts those
that are still being recorded. *rrctl_recorder_destroy*() ends the recording and frees it; the
processes run on.

No CPU traps RDRAND, RDSEED or RDPID, and the library decodes no instructions. To have them
recorded, set *RRCTL_RECORD_FINDS_SITES* and call *rrctl_recorder_serve_sites*() in a thread of its
own, before the process execs. For each file whose code is mapped, _find_ stores up to _room_ offsets
of the 0x0f bytes of those instructions, and returns how many; meanwhile the process waits, for up
to ten seconds. The call returns once the recording has ended, and must have done so before the
recorder is destroyed.

*rrctl_process_attach*(), *rrctl_process_detach*(), *rrctl_process_checkpoint*(),
*rrctl_process_export*() and *rrctl_process_rollback*() do what those commands of *rrctl*(1) do.
*rrctl_process_freeze*() and *rrctl_process_thaw*() are its *pause* and *resume*, and
*rrctl_process_pause_recording*() and *rrctl_process_resume_recording*() are those with *--recording*.
None of them needs a handle.
*RRCTL_RECORD_TREE*, *RRCTL_RECORD_NO_FOLLOW*, *RRCTL_RECORD_HOLD* and *RRCTL_RECORD_DEFER_ALL* are
the options of *attach*; *RRCTL_RECORD_NO_COUNTER* and *pt_bytes* are *--no-counter* and *--pt*, and
*RRCTL_RECORD_SERIAL* and *RRCTL_RECORD_PARALLEL* are *--threads*. So is *RRCTL_RECORD_SYNC*, for a
command that has _librrctl-sync.so_ preloaded; the three exclude each other. To
test a counter, starting a recording moves the calling thread between CPUs for a moment.

A _request_ may be NULL; otherwise set its *size*, and zero what you leave out. For an export, *last_ns* and
*last_epochs* are *--last*, *note* is *--note*, *progress* is as above, and *sha256* gets the 32 bytes of the file's
checksum. For a rollback, *epoch* is *--to*, *allows_irreversible* is 0 or 1, and *found* is called with
*context* for each thing that cannot be undone or is in the way, whether the rollback then succeeds or not.
Both refuse a ring that was begun with *--branches-only*, which only *rrctl*(1) can redact.

*rrctl_process_list*() calls _visit_ for each recorded process; _<linux/rrctl.h>_ describes its state.
To serve sites for an attached process, call *rrctl_recorder_prepare*(), start that thread, and call
*rrctl_recorder_attach*(); from then on the recording outlives the recorder.

*rrctl_mark*(), *rrctl_checkpoint*() and *rrctl_request_export*() are for a program's own use, from any
thread or signal handler, and replay identically. They set a mark that *rrctl info* lists, end the
epoch, and ask *rrctl watch* for an export. Each is one *getpid*(2) call, so it needs no device or
socket. They return 0; -ESRCH while the program is not being recorded; or -EINVAL for a text that is
NULL or longer than 255 bytes.

*rrctl_recording_open*() reads a file's description and finds its epochs. It accepts an incomplete
file. *rrctl_recording_verify*() reads all of it. *rrctl_recording_property*() returns value number
_index_ of a property from *rrctl*(5), or NULL; it lasts until the recording is closed.
*rrctl_recording_epoch_count*() counts the epochs of all its processes, and *rrctl_recording_close*()
frees the handle.

*rrctl_version*() returns the library's version, as a constant string.

# RETURN VALUE

0 or a handle on success. On failure, -1 or NULL, with _error_ filled in. Its *message* names what
failed and why, and *hint* may say what to try; both can quote a recording, so escape them for a
terminal. Its *status* is one of:

*RRCTL_UNSUPPORTED*
	The module is not loaded, or the caller may not open the device or trace the process.

*RRCTL_FAILED*
	Anything else: the process is gone or already recorded, an option is out of range, a write
	failed, or the file is damaged, malformed, incomplete, foreign or too new.

# EXAMPLES

Save some seconds of another process:

```
/* sample.c: sample PID SECONDS >FILE */
#include <rrctl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int report(const struct rrctl_error *error)
{
        fprintf(stderr, "%s\\n", error->message);
        return error->status;
}

int main(int argc, char **argv)
{
        struct rrctl_error error;
        int pid, status = 0;

        if (argc != 3)
                return 2;
        pid = atoi(argv[1]);
        if (rrctl_process_attach(pid, NULL, &error))
                return report(&error);
        sleep(atoi(argv[2]));
        if (rrctl_process_export(pid, STDOUT_FILENO, "the output", NULL, &error))
                status = report(&error);
        return rrctl_process_detach(pid, &error) ? report(&error) : status;
}
```

Give each request an epoch and a mark, and have *rrctl watch* export a bad one. Unrecorded, the
program works just the same:

```
/* square.c: answers each line with its square */
#include <rrctl.h>
#include <stdio.h>

int main(void)
{
        char line[64];
        double number;

        while (fgets(line, sizeof(line), stdin)) {
                rrctl_checkpoint();
                rrctl_mark("request");
                if (sscanf(line, "%lf", &number) == 1)
                        printf("%g\\n", number * number);
                else
                        rrctl_request_export("not a number");
                fflush(stdout);
        }
        return 0;
}
```

Verify a file:

```
/* check.c: check FILE */
#include <rrctl.h>
#include <stdio.h>

int main(int argc, char **argv)
{
        struct rrctl_error error;
        struct rrctl_recording *recording = rrctl_recording_open(argv[argc - 1], &error);

        if (!recording || rrctl_recording_verify(recording, NULL, &error)) {
                fprintf(stderr, "%s\\n", error.message);
                return error.status;
        }
        printf("%zu epochs\\n", rrctl_recording_epoch_count(recording));
        rrctl_recording_close(recording);
        return 0;
}
```

# SEE ALSO

*rrctl*(1), *rrctl*(5)
