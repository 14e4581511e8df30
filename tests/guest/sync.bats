#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# record --threads sync. tests/host/sync.bats has the search, and the library by itself.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables

load helpers

# synced [OPTIONS] -- COMMAND...
synced() {
	record --force --threads sync "$@"
}

first_try() {
	replays_whole "$1" replay='.tries == 1' "${@:2}"
}

# bats test_tags=one-kernel
@test "sync: programs without a race overlap, and replay at the first try" {
	synced -- "$programs/parallel" overlap
	[[ $(<"$out") == overlapped ]]
	first_try sync-overlap
	synced --epoch 200ms -- "$programs/synced" orderly
	first_try sync-orderly
	synced --epoch 50ms -- "$programs/synced" aloof
	first_try sync-aloof
}

# bats test_tags=one-kernel
@test "sync: a race verifies after a search" {
	synced -- "$programs/synced" hasty
	replays_whole sync-hasty replay='.tries > 1' says='a schedule that verifies was found at try'
}

# bats test_tags=slow
@test "sync: one that no schedule explains ends with status 3" {
	synced -- "$programs/races" counters
	replays sync-counters may_diverge='data race'
}

# bats test_tags=slow
@test "sync: compressors replay at the first try" {
	head -c 3M /usr/bin/python3 >input
	for command in 'xz -T2 -0 --block-size=256KiB' 'pigz -p3' 'zstd -T2 -B524288'; do
		# shellcheck disable=SC2086 # it is words
		synced --epoch 300ms -- $command -c input
		first_try "sync-${command%% *}"
	done
}

# bats test_tags=slow
@test "sync: hazards leave the program unharmed, and status says how its threads run" {
	for name in threads signals rseq family 'futexes threads' alone-static; do
		# shellcheck disable=SC2086 # with its argument
		synced --epoch 10ms -- "$programs"/$name
		replays "sync-${name% *}" may_diverge='data race' output=any
	done
	synced -- sh -c '"$1" 1000000000000 >/dev/null &
		until rrctl status --json $! | jq -e ".[0].threading == \"sync\""; do sleep 0.1; done
		kill $!' - "$programs/racer"
}
