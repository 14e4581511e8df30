#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The allocator of --heap-check, which without a recorder tells its findings on stderr.

bats_require_minimum_version 1.5.0

library=$RRCTL_BUILD/librrctl-heap.so
programs=$RRCTL_BUILD/tests/programs

checked() {
	LD_PRELOAD=$library "$@"
}

# finds DEED SIZE SEQUEL: just what the vandal expects, and it runs on.
finds() {
	run -7 --separate-stderr checked "$programs/vandal" "$@"
	# shellcheck disable=SC2154 # from run
	[[ $stderr =~ ^"rrctl: $output, in unrecorded process "[0-9]+$ ]]
}

@test "heap: a free finds the damaged byte, and a bad free its block" {
	for size in 8 41 32760 32761 3000000; do
		for deed in overflow underflow calloc shrunk grown new aligned-new; do
			finds "$deed" "$size" free
		done
		for deed in double-free invalid-free foreign-free; do
			finds "$deed" "$size" nothing
		done
	done
}

@test "heap: a write after free is found as the block leaves the quarantine" {
	for size in 1 40 199 5000 100000; do
		finds use-after-free "$size" churn
	done
}

@test "heap: correct use finds nothing, with threads, forks and handlers that allocate" {
	for seed in 1 2 3; do
		run -0 checked "$programs/allocator" "$seed" 20000 signals
		[[ $output == sound ]]
	done
}

@test "heap: it stands aside for jemalloc and for AddressSanitizer" {
	jemalloc=$(ldd /usr/bin/redis-server | awk '/jemalloc/ { print $3 }')
	for list in "$library:$jemalloc" "$jemalloc:$library"; do
		run -7 --separate-stderr env LD_PRELOAD="$list" "$programs/vandal" aligned-new 10 free
		[[ $output == heap-check:* && -z $stderr ]]
	done
	run -1 env LD_PRELOAD="$library:$(gcc -print-file-name=libasan.so)" "$programs/vandal" double-free 10 free
	[[ $output == *'AddressSanitizer: attempting double-free'* ]]
}

@test "heap: attach and watch refuse --heap-check, and show how to use record" {
	for command in 'attach 1' 'watch -o .'; do
		# shellcheck disable=SC2086 # several words
		run -2 rrctl $command --heap-check
		[[ $output == *'rrctl record --heap-check'* ]]
	done
}
