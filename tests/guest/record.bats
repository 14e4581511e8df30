#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The record command: its statuses, its files, and its own end.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load helpers

# Starts ticker under rrctl, and sets $recorder and $program. Closing descriptor 4 ends it.
start_ticker() {
	mkfifo input
	rrctl record -q -o "$file" --epoch 50ms -- "$programs/ticker" <input >"$out" 3>&- &
	recorder=$!
	exec 4>input
	await grep -q "tick 1 " "$out"
	program=$(<"/proc/$recorder/task/$recorder/children")
	started+=("$recorder" "${program%% *}")
}

has_epochs() {
	(($(rrctl info --json "$file" | jq .epochs) >= $1))
}

plays_its_beginning() {
	run -1 --separate-stderr rrctl replay "$file"
	[[ $stderr == *"is incomplete"* && $output == "tick 1 "* && $(<"$out") == "$output"* ]]
}

# bats test_tags=one-kernel
@test "it ends as the command did, or as env does" {
	run -42 rrctl record -o "$file" -- sh -c 'exit 42'
	[[ $output == *"saved $file (1 epoch, "* && $(stat -c %a "$file") == 600 ]]
	cp "$file" kept
	run -125 rrctl record -o "$file" -- true
	[[ $output == *"already exists"*--force* ]]
	run -127 rrctl record -o "$file" --force -- nonexistent
	run -126 rrctl record -o other -- /etc/passwd
	cmp "$file" kept
	[[ $(ls -A . ..) != *@(other|.rrctl-)* ]]
	run -143 rrctl record -o "$file" --force -- sh -c 'kill $$'
	run -0 rrctl replay "$file"
	[[ $output == *"killed by SIGTERM"* ]]
}

# bats test_tags=one-kernel
@test "without a file, recordings go to the data folder and the newest is replayed" {
	export XDG_DATA_HOME="$PWD/données 文件"
	rrctl record echo first
	rrctl record echo second
	[[ $(rrctl ls --json | jq -r '[.[].command[1]] | join(" ")') == "first second" ]]
	run -0 --separate-stderr rrctl replay
	[[ $output == second && $stderr == *"using $XDG_DATA_HOME/rrctl/echo-"* ]]
}

# bats test_tags=one-kernel
@test "the command inherits the same descriptors, signals and environment" {
	local look='ls /proc/$$/fd; grep "^Sig[BI]" /proc/$$/status; env -u _ | sort'

	sh -c "$look" >plain 3>&-
	record -- sh -c "$look"
	diff plain "$out"
}

# bats test_tags=one-kernel
@test "SIGTERM reaches the command, and the recording is whole" {
	start_ticker
	kill -TERM "$recorder"
	wait "$recorder" || [[ $? == 143 ]]
	rrctl verify "$file"
	[[ $(info .outcome.signal) == 15 ]]
	rrctl replay -q "$file"
}

# bats test_tags=one-kernel
@test "if rrctl is killed, the program runs on and what was written replays" {
	start_ticker
	await has_epochs 3
	grep -F " /rrctl (deleted)" "/proc/${started[1]}/maps"
	kill -KILL "$recorder"
	ticks=$(wc -l <"$out")
	await grep -q "tick $((ticks + 50)) " "$out"
	run -1 grep -F " /rrctl (deleted)" "/proc/${started[1]}/maps"
	exec 4>&-
	await grep -q unharmed "$out"
	plays_its_beginning
}

# bats test_tags=slow
@test "if the disk fills, the program runs on and what was written replays" {
	mkdir small && mount -t tmpfs -o size=2M tmpfs small
	file=$PWD/small/recording.rrctl
	start_ticker 2>errors
	await has_epochs 3
	run ! cp /dev/zero small/rest
	await grep -q "No space left on device" errors
	exec 4>&-
	wait "$recorder" || [[ $? == 125 ]]
	[[ $(tail -n 1 "$out") == unharmed ]]
	plays_its_beginning
	umount small
}

# bats test_tags=one-kernel
@test "the module stays while it records, then unloads and loads again" {
	start_ticker
	run ! rmmod rrctl
	exec 4>&-
	wait "$recorder"
	await rmmod rrctl
	run -125 rrctl record -- true
	[[ $output == *"not loaded"*"rrctl-vm -- rrctl record"* ]]
	insmod "$RRCTL_MODULE"
	chgrp rrctl /dev/rrctl
	rrctl record -o again -- true
}

# bats test_tags=one-kernel
@test "a signal to the whole group reaches the command once" {
	setsid rrctl record -q -o "$file" -- perl -e '
		$| = 1;
		$SIG{USR1} = sub { print "group\n" };
		$SIG{USR2} = sub { exit };
		print "ready\n";
		select undef, undef, undef, 0.05 while 1' >"$out" 3>&- &
	started+=($!)
	await grep -q ready "$out"
	kill -USR1 -- "-$!"
	await grep -q group "$out"
	# This one takes the same way as a second copy would, after it.
	kill -USR2 $!
	wait $!
	[[ $(<"$out") == $'ready\ngroup' ]]
}

# bats test_tags=one-kernel
@test "a descriptor that the command closes is closed" {
	mkfifo first second go
	rrctl record -q -o "$file" -- sh -c 'exec >&- 5>&-; read -r _ <go' >first 5>second 3>&- &
	started+=($!)
	paste first second
	echo >go
	wait $!
}
