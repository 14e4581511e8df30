#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Threads and signals that arrive between two system calls.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load helpers

@test "four threads race on unlocked counters" {
	races counters 2 translate=yes
}

# bats test_tags=slow
@test "four threads share a lock-free queue" {
	races queue 2 translate=yes
}

# bats test_tags=one-kernel
@test "two threads spin until it is their turn" {
	races spin 2 translate=yes
}

# bats test_tags=one-kernel
@test "a loop under a 1 ms timer" {
	races timer 2 translate=yes
}

# bats test_tags=one-kernel
@test "chaos finds an ordering bug, and only the failing run is kept" {
	finds_ordering_bug
}

# bats test_tags=one-kernel
@test "a loop that changes nothing still gets its signal, and lets others run" {
	subject spin
	replays_whole spin translate=yes info='.stalls == 0 and .limits == []'
	replays_here
}

# bats test_tags=one-kernel
@test "no thread gets away unrecorded while another crashes" {
	for run in 1 2 3; do
		record --force -- "$programs/talker" || (($? == 134))
		replays_whole "talker-$run"
	done
}

# bats test_tags=slow
@test "a signal in an endless increment" {
	subject interrupted increment
	grep -q "^counted to [0-9]" "$out"
	replays_whole increment
	replays_here
}

# bats test_tags=one-kernel
@test "points that differ only in a vector register" {
	subject interrupted floats
	(($(sort -u "$out" | wc -l) > 1))
	replays_whole floats
}

# bats test_tags=one-kernel
@test "a signal in the middle of rep movsb" {
	subject interrupted copy
	replays_whole copy
}

# bats test_tags=one-kernel
@test "a signal while a store that spans two pages is half done" {
	subject interrupted straddle
	replays_whole straddle replay='.preemptions > 0'
}

# bats test_tags=one-kernel
@test "nested signals on the alternate stack, after a stack overflow" {
	subject nested
	replays_whole nested translate=yes
}

@test "restartable sequences abort, and a spinning thread sees itself moved" {
	subject rseq
	replays_whole rseq translate=yes
}

# bats test_tags=one-kernel
@test "vector registers survive signals and switches, and XSAVE is sized by CPUID" {
	subject_unless "this CPU has no AVX" vectors
	replays_whole vectors translate=yes
}
