#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Threads that sleep through the start of a pause, or through a detach and the next attach.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables

load helpers

is_asleep() {
	! grep -qv ') S ' /proc/"$pid"/task/*/stat
}

# Its threads stay in that recording until they wake.
detach_asleep() {
	order ping
	await is_asleep
	rrctl detach "$pid"
}

# bats test_tags=one-kernel
@test "a sleeper that is killed in its second recording ends that one too" {
	serve
	attach
	detach_asleep
	attach
	rrctl pause --recording "$pid"
	kill -KILL "$pid"
	wait "$pid" || (($? == 137))
	[[ $(state .state) == dead ]]
}

# bats test_tags=one-kernel
@test "a sleeper's second recording holds the crash that wakes it" {
	serve
	attach
	detach_asleep
	attach --hold
	kill -ABRT "$pid"
	until [[ $(state .state) != recording ]]; do :; done
	[[ $(state .state) == held ]]
}

# bats test_tags=one-kernel
@test "a second recording rolls back a poll that began in the first" {
	serve
	attach
	order listen
	detach_asleep
	attach --epoch 1h
	rrctl rollback "$pid"
	order ring
	((answer == 1))
}

# bats test_tags=one-kernel
@test "a poll that is interrupted after a detach goes on with the program's own buffer" {
	serve
	attach
	order listen
	detach_asleep
	kill -STOP "$pid"
	await grep -q ') T ' "/proc/$pid/stat"
	kill -CONT "$pid"
	order ring
	((answer == 1))
}

# bats test_tags=one-kernel
@test "a thread that is detached inside the vDSO's stub goes on" {
	serve
	attach
	echo stub >&"$orders"
	await grep -q ') T ' "/proc/$pid/stat"
	rrctl detach "$pid"
	kill -CONT "$pid"
	read -r -u "$answers"
	order ping
}

# bats test_tags=one-kernel
@test "a second recording neither loses its traps to the first, nor leaves that one's behind" {
	serve
	attach
	detach_asleep
	: >"$out"
	attach
	order dice
	order clock
	export_ring
	replays attached-twice
	detach_asleep
	"$RRCTL_BUILD/tests/tools/plain-attach" "$pid"
	detach_asleep
	order dice
}

# bats test_tags=one-kernel
@test "a sleeper that wakes in a pause reads the clock without seccomp seeing it" {
	serve
	order forbid
	await is_asleep
	attach
	rrctl pause --recording "$pid"
	order clock
}

# bats test_tags=slow
@test "a sleeper's exec during a pause is noticed at the resume" {
	serve
	attach
	rrctl pause --recording "$pid"
	order exec
	: >"$out"
	rrctl resume "$pid"
	order ping
	last_order 139 crash
	export_ring
	replays attached-exec info='.pauses == 1 and .outcome.signal == 11'
}

# A poll is restarted, and the recording has not seen it begin.
wait_irrevocably() {
	serve
	order listen
	await is_asleep
	attach --epoch 1h
	kill -STOP "$pid"
	await grep -q ') T ' "/proc/$pid/stat"
	kill -CONT "$pid"
	await eval '[[ $(rrctl status "$pid") == *restart_syscall* ]]'
}

# bats test_tags=slow
@test "an irrevocable call that an exec ends is no shortage, and leaves later epochs closed" {
	for pauses in no yes; do
		wait_irrevocably
		[[ $pauses == no ]] || rrctl pause --recording "$pid"
		order exec
		[[ $pauses == no ]] || rrctl resume "$pid"
		order ping
		export_ring
		[[ $(info '.epoch_list[-1].closed and .shortages == 0') == true ]]
	done
}

# bats test_tags=slow
@test "an exec that gains privilege during a pause ends the recording" {
	go_public "$programs/service"
	service=./service serve setpriv --reuid 1234 --regid 1234 --clear-groups
	chmod u+s service
	attach
	rrctl pause --recording "$pid"
	order exec
	run -1 rrctl resume "$pid"
	[[ $(rrctl status "$pid") == *privilege* ]]
}

# bats test_tags=slow
@test "a held crash does not keep a process that shares its memory from resuming" {
	serve
	order share 4
	attach --hold
	echo fork 6 >&"$orders"
	until [[ $(rrctl status --json | jq 'any(.state == "held")') == true ]]; do :; done
	rrctl pause --recording "$pid"
	rrctl resume "$pid"
	rrctl checkpoint "$pid"
	rrctl detach "$pid"
}
