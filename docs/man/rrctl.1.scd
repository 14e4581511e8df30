rrctl(1)

; SPDX-License-Identifier: GPL-2.0-or-later

# NAME

rrctl - record a Linux process, and replay it exactly

# SYNOPSIS

*rrctl record* [_OPTIONS_] [*--*] _COMMAND_ [_ARGUMENTS_]++
*rrctl replay* [_OPTIONS_] [_FILE_]++
*rrctl verify* [*--json*] [_FILE_]++
*rrctl info* [*--epochs*] [*--json*] [_FILE_]++
*rrctl ls* [*--json*] [_FOLDER_]++
*rrctl --help* | *--version*

# DESCRIPTION

A recording is a series of _epochs_. Each is a checkpoint of the process and a log of everything
that reached it from outside until the next one. The file carries the program and its libraries.

Recording needs the rrctl kernel module and access to _/dev/rrctl_, which members of the group
*rrctl* have. *rrctl-vm*(1) provides both in a virtual machine. The other commands need neither the
module nor any privilege. Without _FILE_, they take the newest recording in the data folder, and
print its path.

Results go to standard output; messages and progress go to standard error. Every command takes
*--help*. Fields are only ever added to the output of *--json*.

# RECORD

Runs _COMMAND_ with the same descriptors, environment and signal dispositions that it would have
had, and writes each epoch as it ends. If the file cannot be written fast enough, _COMMAND_ waits.
If *rrctl* is killed or the disk fills, _COMMAND_ runs on unrecorded, and the epochs already written
can be replayed. SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1 and SIGUSR2 are passed on to _COMMAND_,
unless they were sent to it as well; a second child, _signal-witness_, is there to tell.

*-o*, *--output* _FILE_
	Write to _FILE_, with mode 0600; it may be a FIFO. By default the file goes to the data
	folder, named after the command and the time.

*-f*, *--force*
	Replace _FILE_ if it exists, once _COMMAND_ has started.

*--keep* _SPAN_
	Save only the end of the run: the epochs that cover a duration, or a number of them, as in
	*3epochs*. They stay in the kernel until the run is over, so nothing is saved if *rrctl* is
	killed.

*--epoch* _DURATION_
	The time between checkpoints, from 1ms; the default is 5s. An epoch that is due ends at the
	next system call or trap. A large log, an irrevocable call and an exec end one too.

*--max-memory* _SIZE_
	The most that ended epochs and the open log may hold in the kernel, from 4M. The default is
	twice the process's resident size and at least 256M; the ceiling is half of the machine's
	memory. It wins over *--keep*, but the newest epoch is always kept. A single call whose
	result needs more than half of it leaves a gap.

*-q*, *--quiet*
	Print only errors.

A size is a number with *B*, *K*, *M*, *G* or *T*, in either case and optionally with *B* or *iB*;
multiples are powers of 1024. A duration is one or more numbers with *ns*, *us*, *ms*, *s*, *min*,
*h* or *d*, up to 366 days. Numbers may have a fraction, and must have a unit.

# REPLAY

Runs the recorded code again, in a process that has no descriptors and can make no system call.
The registers must be the recorded ones at every event, the bytes written out must have the
recorded checksum, and each epoch must end in its closing checkpoint, byte for byte. Otherwise
replay stops, and names the epoch, the thread, the event, what differed and a possible cause.

What the program wrote to its standard output and error appears on ours. Of an incomplete file,
the whole epochs are played.

*--from* _EPOCH_
	Begin at that epoch. Only the parts of the file that are needed are read and checked.

*--keep-going*
	After a divergence, go on from the next checkpoint.

*--translate*
	Run all of the program under the block translator, which is otherwise used
	only for preemption points and writable code, and report how many
	instructions it ran (*instructions* in JSON).

*-q*, *--quiet*
	Do not show the program's output.

*--raw*
	On a terminal, pass the program's control characters through rather than escape them.

*--json*
	Print the verdict in place of the program's output: *path*, *identical*, *complete*,
	*epochs*, *events*, *unclosed_epochs*, *same_cpu*, *limits* and *divergences*. The limits name
	the parts of the run that the recording lacks. A divergence has *epoch*, *thread*, *event*,
	*event_name*, *difference* and *possible_cause*.

# VERIFY

Checks every checksum, the seal, and the structure of each epoch, without running anything.
*--json* prints *path*, *intact*, *epochs*, *seal* and *error*. The seal detects damage; it is no
signature, since whoever changes a file can seal it again.

# INFO

Prints the command line and its descriptors, the host, boot id and operator, the time range in UTC,
the outcome, the irrevocable calls by name, and a note for each part of the run that the recording
lacks. *--epochs* adds a line for each epoch, with what ended it:

[[ *time*, *size*
:< It was due, or its log was full.
|  *call*, *exec*
:  An irrevocable call began, or the program was replaced.
|  *exit*, *crash*
:  The process ended.
|  *return*
:  An irrevocable call returned after other threads had run.
|  *stall*
:  A thread had to be interrupted between two system calls.
|  *shortage*
:  There was not enough memory.
|  *stop*
:  The process was killed, or the recording was stopped.

The last four leave the epoch _unclosed_: it has no closing checkpoint, and is verified by its
events alone.

# LS

Lists the files named _\*.rrctl_ in the data folder or in _FOLDER_, oldest first. It reads only their
summaries. *--json* prints an array of what *info --json* would, or *path* and *error* for a file
that cannot be read.

# EXIT STATUS

[[ 0
:< Done. Replaying a crash faithfully is a success.
|  1
:  Failed; for example, the file is damaged, incomplete, empty, foreign or too new.
|  2
:  Wrong usage.
|  3
:  Replay diverged.
|  5
:  This machine cannot do it: it lacks an instruction, or forbids ptrace or seccomp.

*record* ends as _COMMAND_ did, by the same status or signal. As with *env*(1), it exits with 127 if
_COMMAND_ is not found, 126 if it cannot be run, and 125 for any failure of its own, wrong usage
included.

# FILES

_$XDG_DATA_HOME/rrctl_, by default _~/.local/share/rrctl_
	The data folder.

A recording holds all of the process's memory and input, passwords and keys included.

# EXAMPLES

Keep the last ten seconds of a server, and replay them elsewhere:

```
rrctl record --keep 10s -o crash.rrctl -- redis-server
rrctl replay crash.rrctl
```

# SEE ALSO

*rrctl-vm*(1), *librrctl*(3), *rrctl*(5)
