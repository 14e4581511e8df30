#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Going back: for good, and for a replay inside the process.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables

load helpers
load rollback

@test "a rollback restores memory, threads, descriptors and signal state, again and again" {
	begin
	before=$(portrait)
	for _ in 1 2; do
		order spoil
		[[ $(portrait) != "$before" ]]
		go_back
		diff <(echo "$before") <(portrait)
		order verify
		((answer == 2))
		: >data
	done
	export_ring
	replays rolled-back output=any info='[.epoch_list[] | select(.end == "rollback")] | length == 2'
}

# bats test_tags=one-kernel
@test "what cannot be undone is listed, and without consent nothing changes" {
	begin
	order watch
	mark
	rrctl rollback "$pid"
	order add 5
	run -1 --separate-stderr rrctl rollback "$pid"
	[[ $output == *"6 bytes consumed from descriptor 0 ($PWD/orders)"* ]]
	[[ $output == *"bytes sent to descriptor 1"* && $stderr == *--allow-irreversible* ]]
	run -1 rrctl rollback "$pid" --to 999
	[[ $output == *"not held"* ]]
	order add 1
	((answer == 6))

	rrctl pause "$pid"
	go_back --json | jq -e ".done and .epoch == $epoch and any(.irreversible[]; .kind == \"consumed\" and .amount == 12)"
	[[ $(state .state) == frozen ]]
	rrctl resume "$pid"
	order add 1
	((answer == 1))
}

# bats test_tags=slow
@test "a socket that was closed comes back hung up, or with --defer-close all as it was" {
	for defer in files all; do
		begin --no-follow --defer-close $defer
		order connect
		mark
		order disconnect
		[[ $defer == all ]] || order reap
		run -0 go_back
		order echo
		if [[ $defer == all ]]; then
			[[ $answer == 1 && $output != *"hung up"* ]]
			order disconnect
			mark
			order reap
		else
			[[ $answer == 0 && $output == *"(TCP) has been closed, and comes back hung up"* ]]
		fi
	done
}

# bats test_tags=one-kernel
@test "memory that another process shares stays as it is, and is listed" {
	begin
	order share
	mark
	order store 1
	run -0 go_back
	[[ $output == *"shared memory at"*"stays as it is"* ]]
	order store 115
	order verify
	export_ring
	replays rolled-back-sharing output=any
}

# bats test_tags=one-kernel
@test "no rollback crosses a change of credentials or sandbox, an exec or a lost descriptor" {
	begin
	for step in "uncount:([eventfd]) has been closed" restrict:sandbox "setuid 1234:credentials"; do
		mark
		order "${step%:*}"
		order add 1
		run -1 go_back
		[[ $output == *"${step#*:}"* ]]
	done
	kill -STOP "$pid"
	await grep -q stopped "/proc/$pid/status"
	run -1 rrctl rollback "$pid"
	[[ $output == *"stopped or traced"* ]]
	kill -CONT "$pid"
	order add 0
	((answer == 3))

	serve
	attach
	mark
	order exec
	run -1 go_back
	[[ $output == *"called exec"* ]]
}

# bats test_tags=one-kernel
@test "a crash that is held can be replayed in place, and rolled back" {
	serve
	attach --hold --epoch 1h
	order ping
	mark
	echo crash >&"$orders"
	until [[ $(state .state) == held ]]; do :; done
	rrctl replay --live "$pid" --in-place --quiet
	[[ $(state .state) == held ]]
	go_back
	order ping
	last_order 3 exit 3
}

# bats test_tags=slow
@test "two threads that crash at once are both rolled back" {
	serve
	attach --hold --epoch 1h --threads parallel
	order graze
	order graze
	for signal in 11 6 11 6 11 6; do
		mark
		sleep 0.3
		echo stampede "$signal" >&"$orders"
		until [[ $(state .state) != recording ]]; do :; done
		go_back
		sleep 0.1
		[[ $(state .state) == recording ]]
		order ping
	done
}

# bats test_tags=slow
@test "a crash that is held is diagnosed and debugged on site, and then rolled back" {
	serve
	attach --hold --epoch 1h
	order ping
	mark
	echo crash >&"$orders"
	until [[ $(state .state) == held ]]; do :; done
	run -4 rrctl diagnose --live "$pid"
	[[ $output == *"-pointer in obey"*service.c:* ]]
	run -0 rrctl debug --live "$pid" --at crash -- -nx -batch -ex 'break fgets' -ex reverse-continue \
		-ex finish -ex 'print line'
	[[ $output == *'$2 = "crash\n'* && $(state .state) == held ]]
	go_back
	order ping
	last_order 3 exit 3
}

# bats test_tags=one-kernel
@test "a replay in place is identical, and the process goes on from the present" {
	begin
	order verify
	order watch
	order add 7
	before=$(portrait)
	rrctl replay --live "$pid" --in-place >again
	cmp <(tail -n 3 again) <(tail -n 3 "$out")
	diff <(echo "$before") <(portrait)
	order verify
	order add 0
	((answer == 7))
	export_ring
	replays after-in-place output=any
}

# bats test_tags=one-kernel
@test "a replay in place opens no file, writes to no descriptor and signals no process" {
	local signals=0

	trap 'signals=$((signals + 1))' WINCH
	serve 9>>written
	attach --epoch 1h
	order meddle
	rm intruded
	rrctl replay --live "$pid" --in-place | grep ^meddle
	order ping
	[[ ! -e intruded && $(<written) == x && $signals == 1 ]]
}

# bats test_tags=slow
@test "a ban on writable code that children do not inherit stays as it is" {
	begin
	order deny-code 3
	((answer == 0)) || skip "this kernel has no PR_MDWE_NO_INHERIT"
	mark
	order add 1
	go_back
	order denied-code
	((answer == 3))
}

# bats test_tags=slow
@test "a FUSE server is refused, since it could wait for itself" {
	modprobe fuse || skip "this kernel has no FUSE"
	serve 9<>/dev/fuse
	attach
	run -1 rrctl rollback "$pid" --allow-irreversible
	[[ $output == *"a FUSE device"* ]]
}
