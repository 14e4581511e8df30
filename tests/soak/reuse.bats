#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A pid that is used again gives neither user anything of the other's.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own
# shellcheck disable=SC2086 # a command and its options

load ../guest/helpers

# Every operation but attach and detach, by whether it needs a living process.
acting=(checkpoint pause resume 'pause --recording' 'resume --recording' 'rollback --allow-irreversible'
	'replay --in-place --live')
reading=('export -fo exported' 'info --live' 'ps --live' 'replay --live')

# serve_as USER: starts a service, with the pid of the last one if there was one.
serve_as() {
	local reused=${pid:-} prefix=()

	[[ -z $reused ]] || prefix=("$RRCTL_BUILD/tests/tools/with-pid" "$reused")
	service=./service serve "${prefix[@]}" setpriv --reuid "$1" --regid "$1" --clear-groups
	parent=$pid pid=${reused:-$pid}
	started+=("$pid")
	[[ $(stat -c %u "/proc/$pid") == "$1" ]]
}

# attach_as USER: the recording gets the user's number as a mark.
attach_as() {
	attached+=("$pid")
	as "$1" ./rrctl attach -q --epoch 1h "$pid"
	order mark "$1"
}

crash() {
	pid=$parent last_order 139 crash
	until [[ $(rrctl status --json | jq 'all(.state == "dead")') == true ]]; do :; done
}

# rings_of USER: as root sees them, in what an operation would change.
rings_of() {
	rrctl status --json |
		jq -c "map(select(.uid == $1) | { recording, state, first_epoch, last_epoch, gaps })"
}

# reaches_own USER: the pid stands for that user's own ring, and for nothing else.
reaches_own() {
	for command in "${reading[@]}"; do
		as "$1" ./rrctl $command "$pid"
	done
	[[ $(file=exported info '.processes, .marks[].label') == $'1\n'"$1" ]]
	[[ $(as "$1" ./rrctl info --json --live "$pid" | jq -r '.marks[].label') == "$1" ]]
	[[ $(as "$1" ./rrctl status --json "$pid" | jq -c 'map(.uid)') == "[$1]" ]]
	[[ $(as "$1" ./rrctl status --json | jq -c 'map(.uid)') == "[$1]" ]]
	rm exported
}

# reaches_nothing USER: of a ring that is another's.
reaches_nothing() {
	for command in "${acting[@]}" "${reading[@]}" detach; do
		run -5 as "$1" ./rrctl $command "$pid"
		[[ $output == *"no permission"* ]]
	done
	run -1 as "$1" ./rrctl status "$pid"
	[[ ! -e exported ]]
}

# cannot_act USER: its own process is dead, and the pid is another's by now.
cannot_act() {
	for command in "${acting[@]}"; do
		run -1 as "$1" ./rrctl $command "$pid"
		[[ $output == *"it has ended"* ]]
		# Frozen, it would not answer.
		order ping
	done
	as "$1" ./rrctl pause --recording --all
	run -5 as "$1" ./rrctl attach "$pid"
	[[ $output == *"no permission"* ]]
}

@test "a user's dead ring gives no hold on the process that has its pid now" {
	go_public "$programs/service"
	serve_as 1234
	attach_as 1234
	crash
	serve_as 4321
	cannot_act 1234
	reaches_own 1234
	as 1234 ./rrctl detach "$pid"
	order ping
	[[ $(rrctl status --json) == "[]" ]]
}

@test "nor on that process's ring" {
	go_public "$programs/service"
	serve_as 1234
	attach_as 1234
	crash
	serve_as 4321
	attach_as 4321
	before=$(rings_of 4321)
	[[ $before == *'"state":"recording"'* ]]
	cannot_act 1234
	reaches_own 1234
	as 1234 ./rrctl detach "$pid"
	reaches_nothing 1234
	[[ $(rings_of 1234) == "[]" && $(rings_of 4321) == "$before" ]]
	reaches_own 4321
}

@test "a user who gets the pid of another's dead process does not get its ring" {
	go_public "$programs/service"
	serve_as 4321
	attach_as 4321
	crash
	before=$(rings_of 4321)
	[[ $before == *'"state":"dead"'* ]]
	serve_as 1234
	reaches_nothing 1234
	attach_as 1234
	for command in "${acting[@]}"; do
		as 1234 ./rrctl $command "$pid"
	done
	reaches_own 1234
	as 1234 ./rrctl detach "$pid"
	reaches_nothing 1234
	[[ $(rings_of 4321) == "$before" ]]
	reaches_own 4321
}
