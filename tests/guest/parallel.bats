#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Threads that run beside each other. The soak part "parallel" has all other guest tests that way too.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables

load helpers

# in_parallel MODE [OPTIONS]
in_parallel() {
	record --force --threads parallel "${@:2}" -- "$programs/parallel" "$1"
}

is_threading() {
	[[ $(state '.threading + ": " + .threading_reason') == $1* ]]
}

@test "parallel: threads really overlap, unless they are to be serial" {
	in_parallel overlap
	[[ $(<"$out") == overlapped ]]
	replays_whole parallel-overlap
	in_parallel overlap --threads serial
	[[ $(<"$out") == "took turns" ]]
}

# bats test_tags=one-kernel
@test "parallel: calls, string instructions and split stores race on the same buffers" {
	in_parallel exchange --epoch 100ms
	replays_whole parallel-exchange translate=yes
}

# bats test_tags=one-kernel
@test "parallel: more threads than keys" {
	in_parallel crowd
	replays_whole parallel-crowd
}

@test "parallel: mappings change under running threads" {
	in_parallel mappings
	replays_whole parallel-mappings
}

# bats test_tags=one-kernel
@test "parallel: children inherit no key, and the program can take its own" {
	in_parallel forks
	replays_whole parallel-forks
	in_parallel keys
	replays_whole parallel-keys
	record --force --threads parallel -- "$programs/vectors"
	replays_whole parallel-vectors
}

# bats test_tags=one-kernel
@test "parallel: status says how threads run; rollback, pause and detach take the keys away" {
	serve nice -n 19
	attach --epoch 1h --keep 9epochs --threads parallel
	order muse
	order muse
	order rewrite 4
	await is_threading 'parallel: they would wait'
	epoch=$(rrctl checkpoint "$pid")
	order rewrite 4
	rrctl rollback "$pid" --to "$epoch" --allow-irreversible
	order rewrite 4
	await is_threading parallel
	rrctl pause --recording "$pid"
	order rewrite 4
	rrctl resume --recording "$pid"
	await is_threading parallel
	order rewrite 4
	export_ring
	replays parallel-service output=any
	rrctl detach "$pid"
	order rewrite 4
	attach --threads serial
	is_threading 'serial: that was asked for'
}
