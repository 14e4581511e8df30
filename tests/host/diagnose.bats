#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# diagnose as a command. tests/harness/diagnose judges what it says of planted bugs.
# shellcheck disable=SC2154 # "run" sets variables

load recordings

@test "diagnose: it says what it has not checked" {
	run -0 rrctl diagnose echo.rrctl
	[[ $output == *"nothing found"*"no heap was checked"* ]]
	rrctl diagnose --json echo.rrctl | jq -e '.findings == [] and .caveats == ["no-allocator"]'
}

@test "diagnose: a crash in a program without symbols is named by its address" {
	run -4 rrctl diagnose crash.rrctl
	[[ ${lines[0]} == "null-pointer in echo-static+0x4010a3" && $output == *"a write to 0x0,"* ]]
}

@test "diagnose: a past that diverges is not explained" {
	tamper register
	run -3 --separate-stderr rrctl diagnose --json altered.rrctl
	[[ $stderr == *diverged* ]]
	jq -e '.findings == [] and .caveats == ["diverged"]' <<<"$output"
}

@test "diagnose: wrong usage, and output that cannot be written" {
	run -2 rrctl diagnose --at end echo.rrctl
	run -1 rrctl diagnose -p nobody tree.rrctl
	run -1 sh -c 'rrctl diagnose crash.rrctl >/dev/full'
	run -2 rrctl watch -o exports --unit app --diagnose --pipe gzip
}
