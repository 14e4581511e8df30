librrctl(3)

; SPDX-License-Identifier: LGPL-2.1-or-later

# NAME

librrctl - record a process, and open recordings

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
that any thread may call *rrctl_recorder_stop*(). _progress_ and _options_ may be NULL.

*rrctl_recorder_create*() opens _/dev/rrctl_. *rrctl_recorder_start*() records process _pid_ from
its next exec; the caller needs permission to trace it, and a recorder serves one process. In
_options_, set *size* to the structure's size; a field that is zero takes the default of the
matching option in *rrctl*(1). *argv* is only noted in the recording.

*rrctl_recorder_save*() writes the recording to _fd_, which need not be seekable, and returns once
the process has ended or *rrctl_recorder_stop*() has been called, and the file is sealed. Without a
keep limit the process waits whenever saving falls behind. *rrctl_recorder_destroy*() ends the
recording and frees it; the process runs on.

*rrctl_recording_open*() reads a file's description and finds its epochs. It accepts an incomplete
file. *rrctl_recording_verify*() reads all of it. *rrctl_recording_property*() returns value number
_index_ of a property from *rrctl*(5), or NULL; it lasts until the recording is closed.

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

```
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
