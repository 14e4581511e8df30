#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Recording alone does not bring out the bug that chaos finds in races.bats.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load ../guest/helpers

# misses RUNS
misses() {
	cp "$programs/ordering" .
	record --until-fail="$1" -- ./ordering
	[[ $(wc -l <"$out") == "$1" && ! -e $file ]]
}

@test "recorded runs 1 to 250 miss the ordering bug" { misses 250; }
@test "recorded runs 251 to 500 miss the ordering bug" { misses 250; }
@test "recorded runs 501 to 750 miss the ordering bug" { misses 250; }
@test "recorded runs 751 to 1,000 miss the ordering bug" { misses 250; }
