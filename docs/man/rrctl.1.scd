rrctl(1)

; SPDX-License-Identifier: GPL-2.0-or-later

# NAME

rrctl - record Linux processes, and replay them exactly

# SYNOPSIS

*rrctl record* [_OPTIONS_] [*--*] _COMMAND_ [_ARGUMENTS_]++
*rrctl attach* [_OPTIONS_] _PID_...++
*rrctl status* [*--check*] [*--format* _FORMAT_] [_PID_]++
*rrctl export* [_OPTIONS_] _PID_ *-o* _FILE_++
*rrctl checkpoint* | *detach* _PID_++
*rrctl pause* | *resume* [*--recording*] _PID_ | *--all*++
*rrctl rollback* [*--to* _EPOCH_] [*--allow-irreversible*] [*--json*] _PID_++
*rrctl watch* *-o* _FOLDER_ [*--unit* _NAME_ | *--cgroup* _PATH_]... [_OPTIONS_]++
*rrctl doctor* [*--json*]++
*rrctl replay* [_OPTIONS_] [_FILE_]++
*rrctl trace* [*--format* _FORMAT_] [*-o* _OUTPUT_] [_OPTIONS_] [_FILE_]++
*rrctl debug* [*--at* _WHEN_ | _INSTANT_] [*-s* _PORT_] [_OPTIONS_] [_FILE_] [*--* _GDB_ARGUMENTS_]++
*rrctl core* [*--at* _WHEN_] *-o* _CORE_ [_OPTIONS_] [_FILE_]++
*rrctl diagnose* [*-p* _PROCESS_] [*--json*] [*--live* _PID_ | _FILE_]++
*rrctl races* [*--suppressions* _FILE_]... [_OPTIONS_] [_FILE_]++
*rrctl cut* [_FILE_] *--target* _NAME_... [*--plan*] *-o* _CUT_ [_OPTIONS_]++
*rrctl redact* [*--until* _WHEN_] [*--values* _PLAN_] *-o* _REDACTED_ [_OPTIONS_] [_FILE_]++
*rrctl reconstruct* [*--assume* _EXPRESSION_]... *-o* _FOLDER_ [_OPTIONS_] _REDACTED_++
*rrctl dump* [*-e trace=*_SET_] [*--since* _WHEN_] [*--until* _WHEN_] [_OPTIONS_] [_FILE_]++
*rrctl io* [*-o* _FOLDER_] [*--sent*] [_OPTIONS_] [_FILE_]++
*rrctl verify* [*--json*] [_FILE_]++
*rrctl info* [*-p* _PROCESS_] [*--epochs*] [*--json*] [_FILE_]++
*rrctl ps* [*--json*] [_FILE_]++
*rrctl ls* [*--json*] [_FOLDER_]++
*rrctl --help* | *--version*

# DESCRIPTION

A recording covers a command and every process that descends from it. Each process has a series of
_epochs_: a checkpoint, and a log of everything that reached it from outside until the next one. The
file carries the programs and their libraries.

Recording needs the rrctl kernel module and access to _/dev/rrctl_, which members of the group
*rrctl* have. *rrctl-vm*(1) provides both in a virtual machine. The commands that read a file need
neither the module nor any privilege. Without _FILE_, they take the newest recording in the data
folder, and print its path. All of them but *verify* also take *--live* _PID_, and then read an
unnamed export of that process, which runs on.

The _PID_ of a recording's first process stands for all of its processes in *status*, *export* and
*detach*. After a process's death, its _PID_ means the last recorded process that had it.

Results go to standard output; messages and progress go to standard error. Every command takes
*--help*. Fields are only ever added to the output of *--json*.

The _PROCESS_ of *-p*, or *--process*, is a pid, the name of a process's last program, or *@* and its
number in the recording, which counts from 1 and tells apart two that had one pid. If none or several match, the error lists
the candidates. Where one is needed and none is named, it is the one that crashed first, or else
the first.

# RECORD

Runs _COMMAND_ with the same descriptors, environment and signal dispositions that it would have
had, and writes each epoch as it ends. If the file cannot be written fast enough, _COMMAND_ waits.
If *rrctl* is killed or the disk fills, _COMMAND_ runs on unrecorded, and the epochs already written
can be replayed. SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1 and SIGUSR2 are passed on to _COMMAND_,
unless they were sent to it as well; a second child, _signal-witness_, is there to tell.

If descendants outlive _COMMAND_, as daemons do, recording goes on until they have ended too, and
*rrctl* says so. From then on SIGHUP, SIGINT, SIGQUIT and SIGTERM end the recording: the file is
sealed, the processes run on, and the exit status is still that of _COMMAND_.

Where CPUID cannot be trapped to hide RDRAND, RDSEED and RDPID, *rrctl* looks for them in each ELF
file as it is first mapped, so that their results are recorded: up to 4096 of them, in up to 1 GiB
of code.

*-o*, *--output* _FILE_
	Write to _FILE_, with mode 0600; it may be a FIFO. By default the file goes to the data
	folder, named after the command and the time.

*-f*, *--force*
	Replace _FILE_ if it exists, once _COMMAND_ has started; with *--until-fail*, once it has failed.

*--chaos*[=_SEED_]
	Vary the schedule, to bring out races. The seed is random by default; it is printed, and
	kept in the recording. The same seed makes the same choices, but a run also depends on
	timing, so only replay repeats one exactly.

*--heap-check*
	Preload an allocator with canaries and a quarantine, and report heap overflows, underflows,
	writes after free, double frees and invalid frees, also with *--quiet*. Canaries are checked
	at *free*, as a block leaves the quarantine, and at each epoch's end, which includes exit, exec
	and a crash. Each finding leaves a mark for *diagnose*; the program runs on, and the exit status
	is still its own. With *--keep*, the first finding ends the recording, so that the file holds
	the span before it. For *--until-fail*, a finding is a failure. Programs that are static or
	setuid, or have another allocator, are named and run unchecked. *attach* and *watch* refuse this
	option.

*--until-fail*[=_RUNS_]
	Run _COMMAND_ again and again, at most _RUNS_ times, until it exits with a status other than 0,
	is killed or times out. Only that run is saved, and its number and seed are printed; with
	*--chaos*, each run after the first derives a new seed. If no run fails, or SIGINT ends the
	search, nothing is saved and the status is 0. SIGHUP, SIGQUIT and SIGTERM end it too, and
	then end *rrctl*.

	If standard input is a file, each run reads it from the same place; from a pipe, each gets
	what the earlier ones left. *rrctl* holds every descriptor open until the last run is over. A
	FIFO gets only the failing run, which waits in a temporary file until it has failed.

*--timeout* _DURATION_
	If _COMMAND_ or a recorded descendant is still there after this long, save the hang, kill
	them all with SIGKILL and exit with 124. It applies to each run, and time spent suspended
	counts. Of the processes that are no longer recorded, only _COMMAND_ is killed.

*--cut* _PLAN_
	Save only what crosses the boundary that *cut --plan* has chosen, for every process. The whole run is
	saved first, and its cut then takes its place. If that fails, or no target has run, the whole stays and the
	status is 125. It needs a regular file, and excludes *--branches-only*.

*--keep* _SPAN_
	Save only the end of the run: the epochs that cover a duration, or a number of them, as in
	*3epochs*. Each process keeps its own last span; a child that ended before that is left
	out, unless it crashed or was killed. The epochs stay in the kernel until the run is over, so
	nothing is saved if *rrctl* is killed.

*--epoch* _DURATION_
	The time between checkpoints, from 1ms; the default is 5s. An epoch that is due ends at the
	next system call or trap, or 20 ms later. A large log, an irrevocable call and an exec end one too.

*--max-memory* _SIZE_
	The most that ended epochs and the open log may hold in the kernel, from 4M. The default is
	twice the process's resident size and at least 256M; the ceilings are the module's
	parameters *user_percent* and *machine_percent*. It wins over *--keep*, but the newest epoch is always kept. A single call whose
	result needs more than half of it leaves a gap.

*--max-overhead* _PERCENT_
	Pause the recording for long enough that it holds no process up for more than this share of
	the time, on average. Each pause leaves a gap.

*--threads* *auto*|*serial*|*parallel*
	Whether a process's threads run one at a time or beside each other; data races replay exactly
	either way. *auto*, the default, measures which is quicker and changes while the process runs.
	*parallel* begins sooner and gives up later. It needs a CPU with protection keys, and a process
	that uses none, shares no memory and is not traced; *status* names what is in the way.

*--threads* *sync*
	Run them beside each other without locking any page, and record only the order of their calls
	to pthreads, semaphores, stdio and malloc. It preloads a library and sets *LD_BIND_NOW*, so it
	is for *record* alone, and not with *--heap-check*. After a data race, or any use of an atomic
	variable, *replay* has to search for a schedule and may find none.

*--defer-close* *files*|*all*
	What *rollback* can bring back after it was closed. With *all*, sockets, pipes and devices that
	were open as an epoch began stay open until it ends, so their peers see the close late.

*--no-counter*
	Describe preemption points by their state, even where the CPU has a branch counter that
	passes its self-test.

*--pt*[=_SIZE_]
	Also trace each thread by Intel PT, into a ring of up to _SIZE_, from 64K to 1G and rounded
	down to a power of two; the default is 64M. The rings take at most half of *--max-memory*. A
	machine without PT refuses this; *trace* works there too. Counters and PT have so far run
	only against a test PMU.

*--branches-only*
	Save a redacted file, as *redact* makes it: each process's path since its last exec, and
	none of its data. The path still reveals whatever the program branched on. With Intel PT,
	only that is recorded, and *--epoch* is 100ms by default; a path then begins after the last
	gap in its trace and the last irrevocable call, and the command says so. Without PT, the run
	is recorded in full, in memory only, and is replayed when the file is written; *--keep*
	bounds both. It excludes *--heap-check*.

*--values* _PLAN_
	As *--branches-only*, with the values that *reconstruct* has asked for in _PLAN_. They come
	from a replay, so this records in full, in memory, even with PT.

*-q*, *--quiet*
	Print only errors.

A size is a number with *B*, *K*, *M*, *G* or *T*, in either case and optionally with *B* or *iB*;
multiples are powers of 1024. A duration is one or more numbers with *ns*, *us*, *ms*, *s*, *m* or *min*,
*h* or *d*, up to 366 days. Numbers may have a fraction, and must have a unit.

# ATTACH

Begins a ring in the kernel for each _PID_ and its future children, and returns. Nothing before that
is recorded, and no thread is woken. It takes *--keep* (30s by default), *--epoch*, *--max-memory*,
*--max-overhead*, *--threads*, *--defer-close*, *--no-counter*, *--pt*, *--branches-only*,
*--values* and *-q* or *--quiet*, as *record* does. A ring of branches remembers that, and its plan: *export*
writes a redacted file of it, and *rollback* and every *--live* but those of *info* and *ps* refuse it.
A helper, _rrctl-scanner_, stays to look for RDRAND
in code that is mapped later; recording goes on without it.

*--tree*
	Also record the descendants that exist already, as far as you may trace them.

*--no-follow*
	Leave new children unrecorded.

*--hold*
	Freeze a process just before a signal makes it dump core. *resume* lets it go on to die.

# STATUS

Lists the recorded processes that you may trace, without the children that ended quietly. Each has
its state, the epochs and the span that are held, their memory, and the share of time for which the
recorder lately held it up. Below it stand how its threads run, its irrevocable calls and whatever
limits its replay. The
states are *recording*, *starting*, *frozen*, *held*, *paused*, *braked* (by *--max-overhead*), *dead*
and *stopped*.

*--check*
	End with status 4 if anything limits replay.

*--format* *text*|*json*|*prometheus*, *--json*
	JSON is an array, with *pid*, *name*, *uid*, *recording*, *process*, *state*, *attached*,
	*outcome*, *oom_killed*, *threads*, *first_epoch*, *last_epoch*, *held_ns*, *span_ns*, *gaps*,
	*keep_ns*, *keep_epochs*, *epoch_ns*, *memory_bytes*, *max_memory_bytes*, *events*, *cost_ns*,
	*overhead_percent*, *shortages*, *export_requests*, *export_reason*, *irrevocable_calls*,
	*threading* (*serial*, *parallel* or *sync*), *threading_reason*, *counter*, *pt* and *limits*.

# EXPORT

Ends the open epochs, writes what is held to _FILE_, and prints its SHA-256 as *sha256sum*(1) does.
Recording goes on meanwhile. At most eight exports of one recording can be under way.

*-o*, *--output* _FILE_
	With *-*, write to standard output, and the SHA-256 to standard error.

*-f*, *--force*
	Replace _FILE_ if it exists, once the new one is whole.

*--last* _SPAN_
	Only the epochs that cover so much of the end.

*--note* _TEXT_
	Keep this in the file; up to 64 KiB.

*--json*
	Print *path* and *sha256*.

# CHECKPOINT, PAUSE, RESUME, DETACH

*checkpoint* ends the process's epoch now, and prints the new one's number.

*pause* freezes every thread, unseen by the process and its parent; calls that are under way finish,
and timeouts run on. With *--recording*, it pauses only the recording of the process's whole tree,
which runs on at full speed and keeps its epochs; *--all* does that to every recording. *resume*
undoes either.

*detach* ends the recording and frees its epochs, also after the process's death.

# ROLLBACK

Puts the process back at the start of an epoch, with the memory, threads, descriptors and signal
state that it had, to run on from there in a new epoch. It happens wholly or not at all. A paused
process stays paused; one that is held at a crash runs on.

What cannot be undone is listed: bytes sent or consumed, files written, and calls with other
effects. If there is any, the rollback is refused without *--allow-irreversible*. It is always refused
across an exec or a change of credentials or sandbox, and where something cannot be restored; the
error names that. The source's _docs/rollback.md_ has the details.

*--to* _EPOCH_
	By default, the current one.

*--allow-irreversible*
	Go back in spite of the list.

*--json*
	Print *pid*, *done*, *epoch*, and the arrays *irreversible* and *obstacles*. An entry has *kind*,
	*text*, and the fields *number*, *amount*, *name* and *others* of _<linux/rrctl_rollback.h>_.

# WATCH

Attaches to every present and future process of some systemd units or cgroups, exports their
failures into _FOLDER_, and frees the rings of the dead. On SIGTERM, SIGINT or SIGHUP it detaches
what it had attached. It takes *--keep*, *--epoch*, *--max-memory*, *--max-overhead*, *--threads*,
*--defer-close*, *--no-counter*, *--pt*, *--branches-only* and *--values*; the last two also
redact the exports of rings that others began, and leave out a request's reason. An export is
named _PROGRAM_._CAUSE_._TIME_._PID_.rrctl, and appears once it is whole. One that fails is tried
again after 30 s. Hidden links in _FOLDER_ name its rings, so that after a kill the next *watch* takes
them over.

*-o*, *--output* _FOLDER_
	Where the exports go.

*--unit* _NAME_, *--cgroup* _PATH_
	What to record, with the cgroups below it. It need not exist yet.

*--on* _EVENTS_
	Some of *crash*, *oom*, *request* (by *rrctl_request_export*(), with its reason as the note),
	*kill* (SIGKILL) and *failure*; by default the first three. A failure is an exit status of a
	recording's first process other than 0, 129, 130 and 143.

*--max-disk* _SIZE_
	Past this much (4G) of its own exports, delete repeats of one program's cause, and then the
	oldest. One always stays.

*--pipe* _COMMAND_
	Filter each export through this shell command before it reaches the disk.

*--diagnose*
	Write what *diagnose* says of each export beside it, with *.txt* added to its name, before
	*--on-export* runs. That replays the export on this machine, at a low priority, and further
	exports wait for it. It cannot be combined with *--pipe*.

*--on-export* _COMMAND_
	Run this shell command after each export, with the file as *$1*. Further exports wait for it;
	once *watch* is told to stop, for 10 s.

# DOCTOR

Checks the CPU, replay's confinement, the kernel's headers, module signing, the module, the device
and Yama, and says how to mend each. It tests the branch counter and Intel PT; the lack of those
only limits. It ends with 5 if anything is missing, or if one of them disagrees with replay. *--json* prints an array
with *check*, *verdict* (*ok*, *limited* or *missing*), *text* and *hint*.

# REPLAY

Runs the recorded code again, in a process that has no descriptors and can make no system call.
The registers must be the recorded ones at every event, the bytes written out must have the
recorded checksum, and each epoch must end in its closing checkpoint, byte for byte. Otherwise
replay stops, and names the process, the epoch, the thread, the event, what differed and a possible
cause.

Processes are taken one after another, in the order in which they started. What they wrote to the
command's standard output and error appears on ours, in the recorded order: it is held back until no
process that is yet to replay can come before it. After a divergence, what was written before it is
shown, without the share of those processes. Of an incomplete file, the whole epochs are played.

*-p*, *--process* _PROCESS_
	Replay only that one.

*--from* _EPOCH_
	Replay one process, from that epoch on. Only the parts of the file that are needed are read
	and checked.

*--in-place*
	With *--live*: replay that one process inside itself. It is frozen meanwhile, and then goes on
	from the present, also if *rrctl* is killed, or suspended for a minute. At most 32 of these can be
	under way on a machine.

*--keep-going*
	After a divergence, go on from the next checkpoint.

*-j*, *--jobs* _COUNT_
	Replay up to so many epochs at once, from 1 to 64, of one process or of several. Output and
	verdict are the same for any count. Each job holds its own copy of a process's memory, so fewer
	run if those would take more than half of what the machine or the cgroup has to spare. The
	default is the number of CPUs, up to 8, and 1 with *--live*.

*--tries* _COUNT_
	If an epoch of *--threads sync* diverges, try other orders of what ran in parallel, until so many
	in a row (32; at most 10,000) have got no further. JSON's *tries* is 1 more than how many it tried.

*-o*, *--output* _COPY_, *-f*, *--force*
	If all of it verifies, save a copy with the schedules that were found. The other commands
	do not search, and open that. *--force* replaces _COPY_ if it exists.

*--translate*
	Run all of the program under the block translator, which is otherwise used
	only for preemption points, writable code and runs of many system calls, and report how many
	instructions it ran (*instructions* in JSON).

*--no-counter*
	Leave all counting of branches to the translator, even if this machine has a counter.

*-q*, *--quiet*
	Do not show the program's output.

*--raw*
	On a terminal, pass the program's control characters through rather than escape them.

*--json*
	Print the verdict in place of the program's output: *path*, *identical*, *complete*,
	*processes*, *epochs*, *events*, *preemptions*, *unclosed_epochs*, *same_cpu*, *timed_out*, *limits* and
	*divergences*. The limits name the parts of the run that the recording lacks. A divergence has
	*process* (its number), *pid*, *name*, *epoch*, *thread*, *event*, *event_name*, *difference* and
	*possible_cause*. Of the preemptions, *counted_preemptions* were recorded by count, and
	*by_counter* approached with this machine's counter; *counter_setbacks* epochs had to be run
	again without it. *prompted_calls* were checked and answered without stopping the replaying
	process; their number depends on timing.

# TRACE

Replays one process, verifying it as *replay* does, and writes its control flow. Functions are named
from the recording, from this machine's files of the same path and contents, and from debug
files; with *DEBUGINFOD_URLS* set, those servers are asked too.

If the recording has Intel PT, each conditional and indirect branch is also compared with that.
Standard error gets the first 100 gaps and the number of branches that agree. A difference or a
divergence ends the trace with status 3, and leaves no _OUTPUT_.

*--format* _FORMAT_
	*calls* (the default) has a line for each call, with the seconds since the recording's start,
	the thread, and the line that it came from. *chrome* is Trace Event JSON, with a track for
	each thread. *folded* has a line for each stack, with its instructions, for flame graphs; a
	stack may come more than once. *pt* is Intel PT packets, of all threads in the order in which
	they ran. *perf* is a file for *perf script*; it needs *-o*, puts any programs that this
	machine lacks into the folder _OUTPUT_.code, and leaves out JIT code.

*-o*, *--output* _OUTPUT_
	Write there, with mode 0600, rather than to standard output.

*-f*, *--force*
	Replace _OUTPUT_ if it exists, once the new one is whole.

*-p*, *--process* _PROCESS_
	Trace that one.

*--since* _WHEN_, *--until* _WHEN_
	Only that span; epochs outside it are not replayed. _WHEN_ is *start*, *end*, *crash* (the
	first signal of a fault or an abort, even if it was caught), an event's number, *mark:*_LABEL_
	(the first such; for *--until*, the first after *--since*), a duration since the recording's
	start, or a time in UTC such as *2025-01-31T12:00:00.25Z*. Times between two events are
	estimated from the number of instructions.

*-t*, *--thread* _TID_
	Only that thread. May be repeated.

*--function* _NAME_
	Only calls of that function, and what they call. It may be a glob pattern, and repeated. A C++
	name has no parameters.

*--inline*
	Show inlined functions as calls.

*--no-replay*
	Decode the recorded Intel PT alone, as *calls* or *folded*, and run no recorded code. Nothing
	is verified, the span is widened to whole epochs, and each call has its epoch's time.

# DEBUG

Runs *gdb*(1) on a replay of one process, which can be stepped and continued in both directions.
Arguments after *--* go to gdb. It takes *-p* and *--live*, as *trace* does. It ends with 3 if it
met a divergence, and with 1 if gdb did not end with 0.

*-g*, *--at* _WHEN_
	Where to begin: as for *trace*, or at an instant from *when* or *races*. The default is *start*: that of the last program that the process
	executed, or of the recording. A session stays within one program.

*-e*, *--end*
	The same as *--at end*.

*-d*, *--debugger* _GDB_
	The gdb to run.

*-s*, *--serve* _PORT_
	Run no gdb, but wait for one of the same user or of root, on 127.0.0.1. With 0, any free port is
	taken. Prints the executable's path, and on standard error the command that connects.

*-k*, *--keep-listening*
	With *-s*: wait for the next gdb when one has left.

gdb gets two more commands:

*when*
	Show the last event, the time, the thread and the instant, such as *@3:1042*; and any signal
	that the thread is about to get.

*goto* _WHEN_ | _INSTANT_
	Go straight there, past any breakpoint.

A function that is called at the prompt runs in a copy of the process, and changes nothing.

# CORE

Writes an ELF core file of one process, for *gdb*(1) or *eu-stack*(1). It has every thread and all
of the memory, that of mapped files included. Only the epoch of that moment is replayed, but to its
end: if it diverges, there is no core. It takes *-p*, *--live* and *-f* or *--force*, as *trace* does.

*--at* _WHEN_
	As for *trace*; by default the crash, or else the end. At an event, the kernel has yet to act
	on it. A time stands for the last event or return before it. In a thread that is
	inside a system call, *rax* is the call's number.

*-o*, *--output* _CORE_
	Where to. Memory that was never touched takes no room on the disk.

# DIAGNOSE

Replays one process, checks its use of the heap, and goes back from a crash or a hang to its cause.
Each finding has a kind, the source line to blame, and the stacks that tell its story; the earliest
comes first. It ends with 4 if it finds something, and takes *-p* and *--live*, as *trace* does.

*heap-overflow*, *heap-underflow*, *use-after-free*, *double-free*, *invalid-free*
	The access or call, the free and the allocation; or that those came before the recording
	began. The first damage that *record --heap-check* has marked is traced to its write,
	and without *-p* its process is the one diagnosed.

*smashed-stack*
	The write over a return address or the stack protector's canary.

*null-pointer*, *wild-pointer*, *stack-overflow*, *crash*
	The crash, each place where the bad pointer or divisor was stored, and where it was made.

*deadlock*
	The threads that wait for each other's locks or ends, and where each lock was taken.

*spin*, *hang*
	The loop that a thread does not leave; or else, after *record --timeout*, every thread's stack.

*--json*
	Print an object with *pid*, *name*, *accesses*, *allocations*, *caveats* and *findings*. A
	finding has *kind*, *summary*, *place*, *address*, *block*, *block_size* and *stacks*. A stack
	has *role*, *text*, *thread*, *event*, *place*, *frames* and *cut*. A place or a frame has
	*address*, *function*, *offset* in that, *module*, *file*, *line* and *inlined*. What is not
	known is null.

# RACES

Replays one process, and reports each pair of places at which two threads use the same memory, one of them to
write, with nothing to order them. A report has the variable, both stacks, and the two instants for *debug --at*.
It ends with 4 if it finds any, and takes *-p* and *--live*, as *trace* does.

*--suppressions* _FILE_
	Leave out the races that it names, as for ThreadSanitizer: by lines *race:*_NAME_, for the variable or a
	function, source file or library in either stack; and *race_top:*_NAME_, for the innermost frames. It
	can be given many times, and each file can have 4 MiB.

*--json*
	Print an object with *pid*, *name*, *threads*, *accesses*, *suppressed*, *caveats* and *races*. A race has
	*summary*, *address*, *storage* (*global*, *heap*, *stack* or *other*), *variable*, *offset*, *block_size*,
	*allocation* and two *accesses*, the later first. Those are stacks, as of *diagnose*; an access has *writes*
	and its instant as *at*, in place of *event*.

# CUT

Makes a smaller recording of one process, which runs its targets and as much else as keeps it smallest. The
rest is skipped. It prints what crosses that boundary, and what would cross the targets' own edge or the system calls.
The cut is replayed before it is kept. *replay*, *debug*, *dump*, *info*, *ps*, *ls* and *verify* read it, and the
others refuse it. It takes *-p*, *--live* and *-f* or *--force*, as *trace* does.

*-t*, *--target* _NAME_...
	Up to 1024 libraries or programs, with or without their version; functions; or source files, by the end of
	their path. A name may be a pattern, as in the shell. One that names no code that ran gives status 1, and
	the nearest names.

*--plan*
	Save the boundary in place of a cut, for *record --cut*. With several files, it adds up their flows.

*--by-plan* _PLAN_
	Cut at that boundary, and measure nothing.

*--boundary* *minimum* | *target* | *calls*
	Replay what the minimum cut says, which is the default; only the targets; or all functions.

*--graph* _PICTURE_
	Also draw the largest flows, for *dot*(1).

*-o*, *--output* _CUT_
	Where to.

*--json*
	Print an object with *path*, *whole_bytes*, *size_bytes*, *visits*, *memory_bytes* that those are given,
	*instructions* that they run, and *all_instructions*; for a plan, the last five are null. Except with
	*--by-plan*, it also has the chosen *boundary*; *boundaries*, each with *cost_bytes* and *functions*; the
	*replayed* functions; and up to 1000 *crossings*, each with *from*, *to* and *bytes*. An end or a function has
	*kind* (*kernel*, *file* or *function*), *file*, *function* and *target*.

# REDACT

Replays one process, and saves its _path_ since its last exec: its branches, the shape of its calls, the
layout of its memory and the build IDs. The file has none of the process's memory, input, arguments or
environment, but it still reveals whatever the program branched on. *info*, *ps*, *ls*, *verify* and
*reconstruct* read it, and the others refuse it. It takes *-p*, *--live* and *-f* or *--force*, as *trace* does.

*--since* _WHEN_, *--until* _WHEN_
	Begin with the epoch that has the one moment, and end with the event at the other.

*--values* _PLAN_
	Also keep the values that *reconstruct* has asked for.

*-o*, *--output* _REDACTED_
	Where to.

# RECONSTRUCT

Finds inputs that lead the same binaries along a redacted path. It succeeds only once they have really
followed it, confined as in *replay*. _FOLDER_ then has that run as _recording.rrctl_; what was read from
each descriptor as _fd0_, _fd3_, _fd3.2_ and so on; and _arguments_ and _environment_, each string with a
NUL. A path that begins in mid-run also needs a start state, which only the recording has.

It ends with 1, and says why, if a binary is missing, an instruction cannot be lifted, an assumption cannot
hold or the solver stalls. After a stall it writes _values.plan_, or _values.2.plan_ and so on, for
*--values*. It takes *-p*, as *trace* does, and stays within 4 GB.

*--assume* _EXPRESSION_
	Something that is known of the input; it can be given many times. An expression is an input
	(*fd0*, *arg1*, *env3*, or *memory* by address), optionally a place in it (*[3]*, *[0:4]*, *[4:]*), one
	of *==*, *!=*, *<*, *<=*, *>*, *>=* and *in*, and a number up to 255 or text in quotes, with C's
	escapes. It holds for each byte, except that *==* with longer text compares them in order.

*--binaries* _FOLDER_
	Also look for programs and libraries in there, at any depth and by any name. A file counts only if
	it has the recorded build ID.

*--timeout* _DURATION_
	How long the solver may make no progress; 30s by default.

*-j*, *--jobs* _N_
	Solve that many sets of constraints at once; by default one for each CPU, up to 4.

*--sets* _FOLDER_
	In place of running z3, write each hard set there as SMT-LIB, in _NAME.smt2_, and read a solver's
	output from _NAME.answer_. While any is missing, it ends with 1.

*--no-split*, *--random-plan* _SEED_
	For comparison: solve all constraints as one set; plan random values of the same cost.

*-o*, *--output* _FOLDER_, *-f*, *--force*
	Where to; and replace files of the same names. Others stay.

*--json*
	Print *reproduced*, *error*, *recording*, *inputs* (each with *name*, *path*, *size_bytes* and
	*opened_as*), *plan* and its cost as *planned_values*; and the figures *from_exec*, *instructions*,
	*variables*, *constraints*, *sets*, *hard_sets*, *guesses*, *tries*, *key_values*, *solving_ns* and
	*peak_memory_bytes*.

# DUMP

Lists one process's system calls, signals and marks, and its end, without running anything. A line
has the event's number, the time in UTC, the thread, and the text of *strace -yy*. A call is printed
when it returns; one that never did has the result *?*, and one that began before the oldest epoch is
marked as resumed. A structure that is not decoded, or that the recording lacks, is shown as its
address. It takes *-p* and *--live*.

*-a*, *--all*
	Every process, one after the other.

*-e trace=*_SET_, *--trace* _SET_
	Only these calls, with commas between: names, */*_REGEX_, *all*, *none*, or the classes
	*%file*, *%desc*, *%network*, *%process*, *%signal*, *%ipc*, *%memory*, *%creds* and *%clock*. A
	leading *!* means all others, and *?* before a name lets it be unknown.

*--since* _WHEN_, *--until* _WHEN_
	As for *trace*, both included. By time, a call counts for as long as it was under way.

*-s*, *--string-limit* _N_
	Shows so many bytes of a string and elements of a list, rather than 32. Paths are always
	whole. Of what was written out, the recording has only 32 bytes for each buffer.

*--unseen*
	Adds the events that a tracer does not see: the vDSO's functions, trapped instructions,
	faults and preemptions.

*--raw*
	Leaves strings unescaped.

*--json*
	Prints an array, one object to a line: *event*, *utc*, *pid*, *thread*, *text*, and *kind*, which is
	*call*, *vdso*, *trap*, *signal*, *mark*, *gap* or *end*. A call also has *call*, *arguments* as
	text, *result* as the kernel returned it or null, *result_text*, *error* and *resumed*; a signal
	has *signal*.

# IO

Lists the files, pipes and sockets that one process opened or used: a number, the first event and
descriptor, the bytes received and sent, the kind, and the path or the addresses. It takes *-p* and
*--live*, and runs nothing without *--sent*.

*-o*, *--output* _FOLDER_
	Saves what was received from each, in the order of the calls, as _NUMBER_*-*_NAME_*.received*.
	Creates _FOLDER_ if need be. Bytes that never were in the process's memory, as with
	*sendfile*(2), are left out, and a message counts them.

*--sent*
	Replays the process, and also saves what it sent, as _NUMBER_*-*_NAME_*.sent*. If the replay
	diverges, nothing is saved.

*-f*, *--force*
	Replaces files that exist.

*--raw*
	Leaves the names in the list unescaped.

*--json*
	Prints an array, one object to a line: *number*, *kind* (*file*, *folder*, *pipe*, *socket*, *device*,
	*other* or *unknown*), *name*, *inode*, the first 8 *descriptors*, *local*, the first 64 *peers*,
	*listening*, *mapped*, *first_event*, *first_utc*, *last_utc*, *received* and *sent*. The last two
	have *bytes*, how many of those are *missing*, and the *file* in _FOLDER_.

# VERIFY

Checks every checksum, the seal, and the structure of each epoch, without running anything.
*--json* prints *path*, *intact*, *epochs*, *seal* and *error*. The seal detects damage; it is no
signature, since whoever changes a file can seal it again.

# INFO

Prints the command line and its descriptors, the host, boot id and operator, the time range in UTC,
the outcome, the irrevocable calls by name, an export's time and note, the build IDs, the first
100,000 marks, and a note for each part of the run that the recording
lacks, with the process that it concerns. The counts are of all processes and the outcome is the
command's, unless *-p* picks one. In *--json*, *process*, *pid*, *threads*, *first_epoch* and
*last_epoch* are always of one process, *redacted* says whether the file has only paths, and *cut* lists the targets of a cut.

*--epochs* adds a line for each epoch, with what ended it:

[[ *time*, *size*
:< It was due, or its log was full.
|  *request*, *pause*
:  A checkpoint or an export was asked for, or the recording was paused.
|  *call*, *exec*
:  An irrevocable call began, or the program was replaced.
|  *rollback*
:  The process was put back.
|  *exit*, *crash*
:  The process ended.
|  *return*
:  An irrevocable call returned after other threads had run.
|  *stray*
:  A call returned that had begun before an attach, or in a pause.
|  *stall*
:  A debugger or a kill stopped a thread where replay cannot follow.
|  *shortage*
:  There was not enough memory.
|  *stop*
:  The process was killed, or the recording was stopped.

The last five leave the epoch _unclosed_: it has no closing checkpoint, and is verified by its
events alone.

# PS

Prints the tree of processes: each one's pid, its parent's, when it started after the first, how
long it ran, its epochs in the file, its outcome, and the name and command line (up to 4096 bytes)
of its last program. A process whose parent was dropped stands at the top level. In an incomplete
file, only the pid and the times are known of a process that had not ended.

*--json* prints an array in the same order, with *number*, *pid*, *parent* (a number), *ppid*,
*name*, *start_utc*, *duration_ns*, *epochs*, *crashed*, *outcome* and *command*.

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
:  Replay diverged, or differs from the recorded Intel PT.
|  4
:  *diagnose*, *races* or *status --check* found something.
|  5
:  This machine cannot do it: it lacks the module or an instruction, or you lack permission.

*record* ends as _COMMAND_ did, by the same status or signal. As with *env*(1), it exits with 127 if
_COMMAND_ is not found, 126 if it cannot be run, and 125 for any failure of its own, wrong usage
included. A timeout is 124.

# FILES

_$TMPDIR_, by default _/tmp_
	Has unnamed files for *--live*, for output that *replay* holds back beyond 1 MiB, for a run of
	*--until-fail* that is bound for a FIFO, and for *trace*: 8 bytes an event, and an epoch's Intel PT.
	*debug* keeps the recording's libraries there, in a private folder that it removes.

_$XDG_DATA_HOME/rrctl_, by default _~/.local/share/rrctl_
	The data folder.

A recording holds all of the process's memory and input, passwords and keys included.

# EXAMPLES

Keep the last ten seconds of a server, and replay them elsewhere:

```
rrctl record --keep 10s -o crash.rrctl -- redis-server
rrctl replay crash.rrctl
```

Hunt for a race that makes a test fail or hang, and replay one process of that run:

```
rrctl record --chaos --until-fail=100 --timeout 30s -o race.rrctl -- make check
rrctl ps race.rrctl
rrctl replay -p queue-test race.rrctl
```

Find the line that last wrote a variable before a crash:

```
rrctl debug crash.rrctl --at crash -- -ex 'watch -l config' -ex reverse-continue
```

Show the stacks at a crash, and then the calls of one function before it:

```
rrctl core -o crash.core crash.rrctl
rrctl trace --since crash crash.rrctl
rrctl trace --until crash --function 'parse_*' crash.rrctl
```

# SEE ALSO

*rrctl-vm*(1), *librrctl*(3), *rrctl*(5)
