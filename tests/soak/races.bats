#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Races give other results in each recording, and chaos finds what plain runs miss.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load ../guest/helpers

# varies MODE
varies() {
	races "$1" 25 translate=yes
	echo "# $results different results in 25 recordings" >&3
	((results > 12))
}

@test "unlocked counters vary over 25 recordings" {
	varies counters
}

@test "a lock-free queue varies over 25 recordings" {
	varies queue
}

@test "a spin-wait varies over 25 recordings" {
	varies spin
}

@test "a loop under a 1 ms timer varies over 25 recordings" {
	varies timer
}

@test "chaos finds the ordering bug within 100 runs" {
	finds_ordering_bug
}

@test "1,000 unrecorded runs miss the ordering bug" {
	cp "$programs/ordering" .
	for _ in {1..1000}; do
		./ordering
	done >"$out"
	(($(wc -l <"$out") == 1000))
}
