#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Several jobs give exactly what one gives.

load recordings

# agree STATUS ARGUMENT...: both streams, in their order, and the report.
agree() {
	local format alone

	for format in --raw --json; do
		run "-$1" rrctl replay --jobs 1 "$format" "${@:2}"
		alone=${output/\"prompted_calls\": */}
		run "-$1" rrctl replay --jobs 4 "$format" "${@:2}"
		diff <(echo "$alone") <(echo "${output/\"prompted_calls\": */}")
	done
}

@test "jobs: the epochs of one process, and the processes of a tree" {
	(($(about .epochs) > 1))
	agree 0 --translate echo.rrctl
	agree 0 tree.rrctl
}

@test "jobs: a divergence in a tree, also with --keep-going" {
	tamper 'input=4 child:4 CHILD' tree.rrctl
	agree 3 altered.rrctl
	agree 3 --keep-going altered.rrctl
}

@test "jobs: a divergence at the last checkpoint, with the events that led there" {
	tamper memory
	agree 3 altered.rrctl
}

@test "jobs: calls that the tracee answers by itself diverge as the others do" {
	grep -qw fsgsbase /proc/cpuinfo || skip "this CPU lacks FSGSBASE"
	rrctl replay --translate --json tree.rrctl | jq -e '.prompted_calls > 0'
	tamper 'input=4 child:4 CHILD' tree.rrctl
	run -3 --separate-stderr rrctl replay --json altered.rrctl
	expected=$(jq .divergences <<<"$output")
	run -3 --separate-stderr rrctl replay --translate --json altered.rrctl
	diff <(echo "$expected") <(jq .divergences <<<"$output")
}

@test "jobs: their number is checked" {
	for count in 0 65 many; do
		run -2 rrctl replay --jobs "$count" echo.rrctl
		[[ $output == *"--jobs needs a number from 1 to 64"* ]]
	done
	run -2 rrctl replay --jobs 2 --in-place --live 1
}
