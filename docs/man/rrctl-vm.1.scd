rrctl-vm(1)

; SPDX-License-Identifier: GPL-2.0-or-later

# NAME

rrctl-vm - run a command in a virtual machine that has the rrctl module loaded

# SYNOPSIS

*rrctl-vm* [_OPTIONS_] [[*--*] _CMD_...]

# DESCRIPTION

*rrctl-vm* boots one of Debian's stock kernels in QEMU, loads the rrctl module,
and runs _CMD_ there as root, in the current folder. It needs no root itself and
leaves the host's kernel alone. The module is built first if it is missing or
its sources have changed.

Standard input, output and error are passed on separately and unchanged. As with
*ssh*(1), input is read whether or not _CMD_ wants it. Leading
_NAME_=_VALUE_ words set variables, as they do for *env*(1).

With no _CMD_, it runs *bash*(1). On a terminal the shell gets a terminal of the
same size, and Ctrl-C goes to it.

Otherwise SIGINT, SIGTERM and SIGHUP are passed on to all of _CMD_'s processes,
so that it can finish its files. *rrctl-vm* ends of that signal when they have
ended, after half a minute, or at another signal three seconds or more later.

When _CMD_ ends, whatever it left running is killed and the module is unloaded.

QEMU uses KVM if _/dev/kvm_ is usable and the CPU shows *vmx* or *svm*.
Otherwise it emulates the CPU, which is about ten times slower.

QEMU 7.2 can let one emulated CPU run a breakpoint that another has finished
patching away. The kernel would die or hang there, so such a guest first loads a
small module, *stale_int3*, that has QEMU read the code again.

# OPTIONS

*-k*, *--kernel* _RELEASE_
	Boot this kernel, or the newest whose release starts with this. The default
	is *6.1*, which does not match 6.12.

*--isolate*
	Show the guest only _/usr_, _/etc_, _/bin_, _/sbin_, _/lib_ and its variants,
	and the current folder, all read-only.

*--cpus* _N_
	Give the guest _N_ CPUs. The default is 2.

*--memory* _SIZE_
	Give the guest this much memory, at least *256M*. The default is *2G*.

*--timeout* _DURATION_
	End the guest if it has not finished after this long, such as *90s* or
	*5min*, boot included. By default there is no limit.

*--no-module*
	Neither build nor load the module, or *stale_int3*.

*--icount*
	Emulate one CPU whose clock advances a nanosecond for each instruction, and
	leaps ahead when it is idle, so that CPU times repeat. Overrides *--cpus*,
	and turns off the detection of lockups, hung tasks and RCU stalls.

*--emulate*
	Emulate the CPU, even where KVM could be used.

*--one-thread*
	Emulate all CPUs in one thread, by turns. With *--no-module*, use this if
	_CMD_ often loads modules, or turns tracing or perf events on and off.

*--append* _OPTION_, *--qemu* _ARGUMENT_
	Add this to the command line of the kernel, or of QEMU. Both may be repeated.

*--fetch*
	Download the supported kernels that are missing, with their headers, from
	apt's sources into the cache, and exit. Nothing is installed.

*-h*, *--help*, *--version*
	Show a summary of the options, or the version.

# THE GUEST

The host's files are visible, as far as the invoking user may read them. Writes
to the current folder reach the host, where new files belong to that user; all
other writes stay in the guest's memory. Files outside the current folder are
cached, so the guest may not see the host change them.

_/tmp_, _/run_ and _/dev/shm_ are the guest's own. If the current folder, rrctl
or its cache lies in one of them on the host, the subfolder that holds it stays
visible.

There is no network device, only loopback. _/dev/rrctl_ has the group *rrctl*
and mode 0660. The kernel's own addresses are not randomised; those of programs
are.

Of the host's environment, only *TERM* is passed on. *PATH* holds the folder of
*rrctl*, _/usr/sbin_ and _/usr/bin_; *HOME* is an empty folder; *LANG* is
*C.UTF-8*; and *RRCTL_MODULE* is the path of the module, for *insmod*(8).

# EXIT STATUS

That of _CMD_, or:

*2*
	Wrong usage.

*125*
	The guest could not be started, died or timed out; the module would not
	build, load or unload; or the kernel reported a warning, a bug, an oops, a
	hung task, an RCU stall, a soft lockup or, if it has kmemleak, a leak. The
	report, or the end of the console, is printed on standard error.

*126*, *127*
	_CMD_ could not be run, or was not found.

A kernel that dies on an *int3* before the module is loaded has met that race in
QEMU while booting, and is booted again, up to three times. Nothing else is retried.

# FILES

_$XDG_CACHE_HOME/rrctl_, by default _~/.cache/rrctl_
	Kernels that are not installed, their uncompressed images, and the modules
	that an installed *rrctl-vm* builds. It is safe to delete. The kernel's build
	system needs this path to be free of spaces and most punctuation.

# EXAMPLES

Record in a guest, and replay on the host:

```
rrctl-vm -k 6.12 -- rrctl record -o date.rrctl -- date
rrctl replay date.rrctl
```

# BUGS

The guest's terminal does not follow a change in the window's size.

# SEE ALSO

*rrctl*(1), *qemu-system-x86_64*(1)
