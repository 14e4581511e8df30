#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The host's replay of what the guests hand over must not let a wrong result pass.
# shellcheck disable=SC2016,SC2154 # "run" sets variables; scripts expand their own

load recordings

# offer NAME RECORDING [KEY=VALUE]...
offer() {
	mkdir -p offered
	cp "$2.rrctl" "offered/$1.rrctl"
	rrctl replay echo.rrctl >"offered/$1.out" 2>/dev/null
	printf '%s\n' "${@:3}" >"offered/$1.expect"
}

judge() {
	"$BATS_TEST_DIRNAME/../harness/replay" 60 "$PWD/offered" "$@"
}

@test "judge: only what was expected passes" {
	tamper register
	offer pass-plain echo 'info=.epochs > 0' says=identical
	offer pass-either echo may_diverge=.
	offer pass-diverges altered diverges=.
	offer fail-diverged altered
	offer fail-cause altered diverges=gremlins
	offer fail-identical echo diverges=.
	offer fail-info echo 'info=.epochs > 0' 'info=.epochs == 0'
	offer fail-says echo says=gremlins
	offer fail-end echo output=end
	offer fail-output echo
	offer fail-lines echo output=lines
	echo more | tee -a offered/fail-{output,lines}.out
	run -0 judge
	[[ ${lines[0]} == 1..11 ]]
	[[ $(grep -cE '^(ok [0-9]+ pass|not ok [0-9]+ fail)-' <<<"$output") == 11 ]]
}

@test "judge: a suite needs enough tests, and enough that are identical" {
	tamper register
	offer 1 echo 'suite=good 1'
	offer 2 echo 'suite=small 2'
	offer 3 echo 'suite=unsteady 2'
	offer 4 altered 'suite=unsteady 2' may_diverge=.
	run -0 judge whole
	[[ $output == *$'\nok 5 good: 1 of 1 '*'not ok 6 small: 1 of 1 '*'not ok 7 unsteady: 1 of 2 '* ]]
}

@test "judge: suites in the background add to the score, and one that dies fails" {
	run -1 bash -euo pipefail -c '. "$0"
		tap_fork . tap_run one 60 printf "1..2\nok 1 a\nnot ok 2 b\n"
		tap_fork . tap_run two 60 printf "1..2\nok 1 c\nok 2 d # skip e\n"
		tap_fork . false
		tap_join .
		tap_summary' "$BATS_TEST_DIRNAME/../harness/tap.sh"
	[[ ${lines[-1]} == "2 passed, 2 failed, 1 skipped" ]]
}
