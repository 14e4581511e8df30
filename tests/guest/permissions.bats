#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Who may record what, and the module's answers to bad requests.
# shellcheck disable=SC2016,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load helpers

# bats test_tags=one-kernel
@test "a member of the group records; others are told to join it" {
	go_public
	as 1234 ./rrctl record -o mine -- id -u
	[[ $(as 1234 ./rrctl replay mine) == 1234 ]]
	run -125 setpriv --reuid 1235 --regid 1235 --clear-groups ./rrctl record -o theirs -- true
	[[ $output == *"group rrctl"* && ! -e theirs ]]
}

@test "a setuid program gets its privileges, and the recording ends before it" {
	go_public /usr/bin/id
	chmod u+s id
	run -0 --separate-stderr as 1234 ./rrctl record -o file -- env ./id -u
	[[ $output == 0 && $stderr == *"gained privileges"* ]]
	file=$PWD/file out=/dev/null replays setuid says='gained privileges'
}

# bats test_tags=one-kernel
@test "a setuid child gets its privileges unrecorded, and its parent's recording goes on" {
	go_public /usr/bin/id
	chmod u+s id
	run -0 --separate-stderr as 1234 ./rrctl record -o file -- sh -c './id -u; echo after'
	[[ $output == $'0\nafter' && $stderr == *"gained privileges"* ]]
	echo after >"$out"
	file=$PWD/file replays setuid-child says='gained privileges'
}

# bats test_tags=one-kernel
@test "a client that names false sites cannot change a setuid program" {
	go_public "$programs/marked" "$RRCTL_BUILD/tests/tools/misleader"
	cp marked setuid && chmod u+s setuid
	[[ $(as 1234 ./misleader ./marked ./setuid) == "0 f4" ]]
}

# bats test_tags=one-kernel
@test "Yama does not take an orphaned daemon out of the recording" {
	go_public "$programs/daemon"
	echo 1 >/proc/sys/kernel/yama/ptrace_scope
	run as 1234 ./rrctl record --epoch 1ms -o file -- ./daemon
	echo 0 >/proc/sys/kernel/yama/ptrace_scope
	((status == 0))
	[[ $output == *"saved file"* && $output != *note:* ]]
}

# bats test_tags=one-kernel
@test "what a process does after forbidding tracing is only root's to record" {
	go_public "$programs/secretive"
	as 1234 ./rrctl record -o user -- ./secretive | grep secret
	echo public >"$out"
	file=user replays secretive-user
	record -- ./secretive
	replays secretive-root
}

# bats test_tags=one-kernel
@test "the module refuses requests that are not allowed or make no sense" {
	"$RRCTL_BUILD/tests/tools/refusals"
}
