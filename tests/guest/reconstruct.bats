#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Records failures, which the host then reconstructs from their paths.
# shellcheck disable=SC2016,SC2154 # helpers.bash sets variables; jq expands its own

load helpers
load ../harness/failures.sh

# fails NAME [FILTER]
fails() {
	record_failure "$1" "$file" "${threading[@]}"
	: >"$out"
	hand_over "failure-$1" failure="$*"
}

# bats test_tags=one-kernel
@test "reconstruct: a use after free, a race and an endless loop; files, sockets, signals and clocks" {
	fails stale
	fails race
	fails endless
	fails archive
	fails chance
	fails relay
	fails verdict
}

# bats test_tags=one-kernel
@test "reconstruct: through Debian's parsers, and after a stall" {
	fails json
	fails sqlite3
	fails area '$occurrences == 2 and .key_values == 1'
}

# bats test_tags=one-kernel
@test "reconstruct: from the middle of a server's run, where two pointers have to be one" {
	attach_failure bank "$file" 10
	: >"$out"
	hand_over failure-bank failure='bank (.from_exec | not) and .instructions < 1000'
	# exit looks its handlers up by an index that is unknown.
	attach_failure verdict "$file" 0
	hand_over failure-verdict-later failure='verdict .from_exec | not'
	# For the host's tests.
	record_failure estimate "$RRCTL_TEST_OUT/failure-estimate.rrctl"
	record_failure meddler "$RRCTL_TEST_OUT/failure-meddler.rrctl" 9>/dev/null
	cp "$programs/failures" .
	programs=$PWD record_failure division "$RRCTL_TEST_OUT/failure-moved.rrctl"
}

# bats test_tags=one-kernel
@test "redact: a call that is unfinished keeps nothing of its buffer, and a pause ends the path" {
	printf 'QZQZ%.0s' {1..40} >input
	"$programs/failures" idle <input 3>&- &
	pid=$!
	until [[ $(<"/proc/$pid/wchan") == *poll* ]]; do sleep 0.05; done
	rrctl attach --quiet "$pid"
	# By then it is in a call that has begun since.
	sleep 0.4
	rrctl checkpoint "$pid"
	rrctl pause --recording "$pid"
	kill -ABRT "$pid"
	wait "$pid" || (($? == 134))
	rrctl export -o "$RRCTL_TEST_OUT/failure-paused.rrctl" "$pid"
	rrctl detach "$pid"
	run -124 rrctl record --timeout 1s -o "$RRCTL_TEST_OUT/failure-idle.rrctl" -- "$programs/failures" idle <input
}

# bats test_tags=slow
@test "reconstruct: the other planted failures" {
	for name in overflow assertion division wrong xml png yaml; do
		fails "$name"
	done
	fails lengthy '.instructions > 30e6'
	fails jq '.instructions > 30e6'
}

# bats test_tags=slow
@test "reconstruct: the others that stall" {
	for name in sentinel shuffle zlib; do
		fails "$name" '$occurrences > 1'
	done
	# Lua seeds its hashes anew in each run, and with some seeds it does not stall.
	fails lua
}

# bats test_tags=slow
@test "reconstruct: the path is no longer when the run before it is" {
	attach_failure bank "$file" 5000
	: >"$out"
	hand_over failure-bank-later failure='bank .instructions < 1000'
}

# bats test_tags=slow
@test "reconstruct: a plan is captured at the next failure" {
	record_failure area "$file" --branches-only
	run -1 rrctl reconstruct --timeout 1s -o first "$file"
	record_failure area "$file" --values first/values.plan
	: >"$out"
	hand_over failure-area-again failure='area $occurrences == 1 and .key_values == 1'
}
