#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The harness must not let a broken suite pass.

bats_require_minimum_version 1.5.0

# score SCRIPT [SILENCE_S]
score() {
	bash -euo pipefail -c '. "$0"; tap_run suite "$2" sh -c "$1"; tap_summary' \
		"$BATS_TEST_DIRNAME/../harness/tap.sh" "$1" "${2:-60}"
}

@test "harness: counts passes, and skips with their reasons" {
	run -0 score 'echo 1..3; echo ok 1 a; echo "ok 2 b # skip no PT"; echo no PMU; echo "not ok 3 # SKIP c"'
	[[ $output == *"b (no PT)"*"c (no PMU)"* && ${lines[-1]} == "1 passed, 0 failed, 2 skipped" ]]
}

@test "harness: a failed test counts once" {
	run -1 score 'echo 1..1; echo not ok 1 a; exit 1'
	[[ ${lines[-1]} == "0 passed, 1 failed, 0 skipped" ]]
}

@test "harness: no output, a short plan, a crash or a failed guest is a failure" {
	local script

	for script in true 'echo 1..2; echo ok 1 a' 'echo 1..1; echo ok 1 a; kill -KILL $$' \
		'echo 1..1; echo ok 1 a; exit 125'; do
		run -1 score "$script"
		[[ ${lines[-1]} == *" passed, 1 failed, 0 skipped" ]]
	done
}

@test "harness: a suite that falls silent is ended" {
	run -1 score 'sleep 1000' 1
	[[ $output == *"silent for 1 s"* ]]
}

@test "harness: a test that hangs times out, and the next one runs" {
	printf '@test "%s" { %s; }\n' hangs 'run sleep 1000' follows true >"$BATS_TEST_TMPDIR/hang.bats"
	run -1 env -i PATH=/usr/bin RRCTL_TEST_TIMEOUT=2 "$BATS_TEST_DIRNAME/../run" \
		"$BATS_TEST_TMPDIR/hang.bats" 3>&-
	[[ $output == *timeout* && ${lines[-1]} == "1 passed, 1 failed, 0 skipped" ]]
}
