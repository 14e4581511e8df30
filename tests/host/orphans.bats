#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# However a replay ends, its processes end with it.

load recordings

# stall ARGUMENT...: starts a replay whose stdout is a full pipe, and sets $replayer and $family.
stall() {
	rm -f out
	mkfifo out
	exec {full}<>out
	run ! dd if=/dev/zero of=out bs=4096 oflag=nonblock
	env --default-signal rrctl replay "$@" >out 2>errors 3>&- {full}>&- &
	replayer=$!
	# The call is write, to descriptor 1.
	until [[ $(<"/proc/$replayer/syscall") == "1 0x1 "* ]]; do sleep 0.02; done
	family=$(pgrep -d , -P "$replayer")
	# Its children are workers, if they have any.
	family=$(pgrep -d , -P "$replayer,$family")
}

# ends STATUS: if any of the family lives on, the test's time limit fails it.
ends() {
	local status=0

	wait "$replayer" || status=$?
	((status == $1))
	while [[ $(ps -o state= -p "$family") == *[A-Ya-z]* ]]; do sleep 0.02; done
}

@test "orphans: none after SIGKILL" {
	for jobs in 1 2; do
		stall -j "$jobs" tree.rrctl
		kill -KILL "$replayer"
		ends $((128 + 9))
	done
}

@test "orphans: none after SIGINT" {
	for jobs in 1 2; do
		stall -j "$jobs" tree.rrctl
		kill -INT "$replayer"
		ends $((128 + 2))
	done
}

@test "orphans: none after the reader of its output has gone" {
	for jobs in 1 2; do
		stall -j "$jobs" tree.rrctl
		exec {full}>&-
		ends $((128 + 13))
	done
}

@test "orphans: none after a divergence" {
	tamper 'input=4 child:4 CHILD' tree.rrctl
	for jobs in 1 2; do
		stall -j "$jobs" altered.rrctl
		head -c 4096 <&"$full" >/dev/null
		ends 3
	done
}
