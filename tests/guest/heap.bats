#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# bats file_tags=one-kernel
# record --heap-check. tests/host/heap.bats has what the allocator finds by itself.
# shellcheck disable=SC2154 # helpers.bash sets variables

load helpers

# is_found: rrctl has told of just the findings that the vandals have printed.
is_found() {
	diff <(sort "$out") <(sed -n 's/^rrctl record: \(heap-check: .*\), in process [0-9]*$/\1/p' log | sort)
	grep -qF "rrctl diagnose $file" log
}

# only_mark: for the host, that the vandal's finding is the only mark.
only_mark() {
	echo "info=[.marks[].label] == [\"$(<"$out")\"]"
}

@test "--heap-check finds damage at an exit, an exec and a free, and not again in a child" {
	local status=0

	# shellcheck disable=SC2016 # for that shell to expand
	record --heap-check -- sh -c '"$1"/alone-static >/dev/null; v=$1/vandal
		$v overflow 3000000 exec; $v use-after-free 40 fork; $v underflow 100 free' - "$programs" 2>log || status=$?
	((status == 7))
	is_found
	[ "$(grep -c 'does not apply to process .* statically' log)" = 1 ]
	replays_whole heap-tree output=any
}

@test "--heap-check with --keep saves the evidence, in a program that has stopped allocating" {
	local status=0

	record --heap-check --epoch 20ms --keep 2epochs -- "$programs/vandal" thread 24 idle 2>log || status=$?
	((status == 7))
	is_found
	replays heap-kept output=any info='.first_epoch > 1' "$(only_mark)"
}

@test "--heap-check finds the damage of a program that sleeps until it is killed" {
	launch rrctl record --quiet -o "$file" --heap-check --epoch 100ms -- "$programs/vandal" new 10 pause 2>log
	await grep -q diagnose log
	kill "$pid"
	wait "$pid" || (($? == 143))
	is_found
	replays heap-sleeper "$(only_mark)"
}

# bats test_tags=slow
@test "--heap-check finds nothing wherever an epoch cuts into the allocator" {
	record --heap-check --epoch 5ms --keep 3epochs --chaos -- "$programs/allocator" 1 300 2>log
	[ ! -s log ]
	replays heap-sound output=any info='.marks == [] and .first_epoch > 1'
}
