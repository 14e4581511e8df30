#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Control flow. Tracing is slow under emulation, so tests/host/flow.bats does most of it.
# shellcheck disable=SC2154 # helpers.bash sets variables

load helpers

# bats test_tags=one-kernel
@test "trace: a program leaves its functions in every way" {
	subject flow
	replays_whole flow translate=yes
	# In one epoch, stripped, and from a place that the host does not have.
	strip -o moved "$programs/flow"
	record --force -- ./moved
	replays_whole flow-uncut
}

# bats test_tags=one-kernel
@test "trace: a live process, between two of its marks" {
	serve
	attach
	order mark before
	order ping
	order mark between
	order ping
	rrctl trace --live "$pid" --since mark:before --until mark:between >calls
	# It was attached to inside these, and has answered twice and read twice since.
	[[ $(head -n 4 calls | awk '{ print $3 }' | xargs) == "_start __libc_start_main "*" main" ]]
	(($(grep -cF '[write]' calls) == 2 && $(grep -cF '[read]' calls) == 2))
	run -1 rrctl trace --live "$pid" --since mark:between --until mark:before
	[[ $output == *"has no later mark 'before'"* ]]
}
