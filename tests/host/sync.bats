#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The library of --threads sync without a recorder, and the search for a schedule.
# shellcheck disable=SC2154 # from run

load recordings

library=$RRCTL_BUILD/librrctl-sync.so
programs=$RRCTL_BUILD/tests/programs

@test "sync: unrecorded, the library is a correct allocator, also in front of another" {
	jemalloc=$(ldd /usr/bin/redis-server | awk '/jemalloc/ { print $3 }')
	for seed in 1 2 3; do
		run -0 env LD_PRELOAD="$library" "$programs/allocator" "$seed" 20000
		[[ $output == sound ]]
	done
	LD_PRELOAD=$library "$programs/synced" orderly >/dev/null
	LD_PRELOAD=$library:$jemalloc "$programs/synced" orderly >/dev/null
	run -134 env LD_PRELOAD="$library" "$programs/synced" careless
	[[ $output == *'cannot open shared object'*'double free'* ]]
}

@test "sync: only record takes it, and not with --heap-check" {
	for command in 'attach 1' 'watch -o .'; do
		# shellcheck disable=SC2086 # several words
		run -2 rrctl $command --threads sync
		[[ $output == *'rrctl record --threads sync'* ]]
	done
	run -125 rrctl record --threads sync --heap-check true
	[[ $output == *'choose one'* ]]
}

@test "sync: a schedule that was found can be saved, and then needs no search" {
	from_guest sync-hasty
	run -3 rrctl replay --tries 0 sync-hasty.rrctl -o copy.rrctl
	[[ $output == *'cause: a data race'* && ! -e copy.rrctl ]]
	run -3 rrctl trace -o /dev/null sync-hasty.rrctl

	rrctl replay sync-hasty.rrctl -o copy.rrctl >first
	rrctl verify copy.rrctl
	rrctl info --json copy.rrctl | jq -e '.limits | any(contains("found by a search"))'
	rrctl replay --tries 0 copy.rrctl | cmp - first
	rrctl trace -o /dev/null copy.rrctl
	diff <(rrctl dump sync-hasty.rrctl | grep -c getppid) <(rrctl dump copy.rrctl | grep -c getppid)
	run -0 rrctl debug copy.rrctl -e -- -nx -batch -ex 'watch announced' -ex reverse-continue
	[[ $output == *'announced = round'* ]]

	run -1 rrctl replay sync-hasty.rrctl -o copy.rrctl
	[[ $output == *--force* ]]
}
