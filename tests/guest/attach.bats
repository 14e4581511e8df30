#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Rings that live in the kernel: attach, status, checkpoint, pause, export and detach.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load helpers

@test "a ring outlives a crash, and its export says who, where and what" {
	serve
	attach
	order mark 'a label'
	[[ $answer == 0 && $(rrctl checkpoint "$pid") == [2-9] ]]
	last_order 139 crash
	[[ $(state '.state, .outcome.signal') == $'dead\n11' ]]
	export_ring --note 'ticket 7'
	sha256sum --check --quiet "$file.sha256"
	replays attached-crash info='.note == "ticket 7" and .outcome.signal == 11' \
		info='.marks[0].label == "a label" and (.descriptors[0].target | endswith("orders"))' \
		info='any(.build_ids[]; (.path | endswith("libc.so.6")) and (.build_id | length) == 40)'
	rrctl detach "$pid"
	run -1 rrctl export -o gone "$pid"
	[[ $output == *"there is no recording of it"* && ! -e gone ]]
}

# bats test_tags=one-kernel
@test "sleepers notice no attach, checkpoint, export, pause or detach" {
	mkfifo gate
	launch "$programs/waiters" gate
	exec {gate}>gate
	attach
	rrctl detach "$pid"
	attach --epoch 100ms
	for command in checkpoint pause checkpoint resume 'pause --recording' resume checkpoint; do
		# shellcheck disable=SC2086 # a command and its option
		rrctl $command "$pid"
	done
	export_ring
	[[ $(rrctl ls "${file%/*}") == *"still running"* ]]
	replays attached-asleep info='.threads == 7 and .pauses == 1 and .outcome.reason == "running"' \
		info='.epoch_list[-1].closed'
	echo >&"$gate"
	wait "$pid"
	export_ring
	replays attached-woken info='.outcome.exit_status == 0'
}

# bats test_tags=one-kernel
@test "a frozen process runs no code, and its parent is not told" {
	serve
	order spin
	attach
	rrctl pause "$pid"
	[[ $(state .state) == frozen && $(</proc/"$pid"/stat) != *") T "* ]]
	events=$(state .events)
	echo ping >&"$orders"
	run ! read -t 0.5 -r -u "$answers"
	[[ $(state .events) == "$events" ]]
	rrctl resume "$pid"
	read -r -u "$answers"
	kill -KILL "$pid"
	wait "$pid" || true
	export_ring
	replays attached-killed output=any info='.outcome.signal == 9'
}

# bats test_tags=one-kernel
@test "--hold freezes a crash, which --live replays and resume lets happen" {
	serve
	attach --hold
	order ping
	echo crash >&"$orders"
	until [[ $(state .state) == held ]]; do :; done
	rrctl replay --live "$pid" | cmp - "$out"
	[[ $(rrctl info --json --live "$pid" | jq .process.crashed) == true ]]
	rrctl resume "$pid"
	wait "$pid" || (($? == 139))
}

# bats test_tags=one-kernel
@test "a paused recording leaves a gap that status shows, and follows the children born in it" {
	serve
	attach
	order ping
	rrctl pause --recording --all
	run -4 rrctl status --check "$pid"
	out=/dev/null order mark unseen
	[[ $answer == "$pid" ]]
	out=/dev/null order fork 0
	rrctl resume "$pid"
	order ping
	[[ $(state '.state, .gaps') == $'recording\n1' ]]
	export_ring
	replays attached-gap says='1 gap where the recording was paused'
}

# bats test_tags=slow
@test "a child's crash is kept after its time is up, and other children are not" {
	serve
	attach --epoch 20ms --keep 100ms
	order fork 0
	quiet=$answer
	order fork 6
	sleep 0.3
	rrctl checkpoint "$pid"
	run -1 rrctl status "$quiet"
	pid=$answer export_ring
	out=/dev/null replays attached-child info='.processes == 1 and .outcome.signal == 6'
}

# bats test_tags=slow
@test "--tree takes in a pair that races on shared memory, and --no-follow leaves children out" {
	launch "$programs/shared" endless
	await test -s "$out"
	attach --tree --epoch 200ms
	sleep 0.5
	export_ring
	started+=("$(<"$out")")
	replays attached-tree output=any info='.processes == 2'
	serve
	attach --no-follow
	order fork 6
	[[ $(rrctl status --json "$pid" | jq length) == 1 ]]
}

# bats test_tags=slow
@test "a pair that races on shared memory takes turns until a pause has ended the epochs of both" {
	launch "$programs/shared" endless
	await test -s "$out"
	started+=("$(<"$out")")
	attach --tree --epoch 1h --keep 1h
	for _ in {1..6}; do
		rrctl pause --recording "$pid"
		rrctl resume "$pid"
	done
	export_ring
	replays attached-tree-paused output=any info='.processes == 2 and .pauses >= 6'
}

# bats test_tags=slow
@test "100 MB rewritten in a 160 MB cgroup is not killed, and one that outgrows it leaves a recording" {
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	cgroup=$(mktemp -d /sys/fs/cgroup/tight.XXXX)
	echo 160M >"$cgroup/memory.max"
	serve sh -c 'echo $$ >"$0/cgroup.procs" && exec "$1"' "$cgroup"
	out=/dev/null order rewrite 100
	attach --keep 2epochs --epoch 1h
	for _ in 1 2; do
		order rewrite 100
		order checkpoint
	done
	grep -qx 'oom_kill 0' "$cgroup/memory.events"
	last_order 137 grow
	[[ $(state .oom_killed) == true ]]
	export_ring --last 1epoch
	replays attached-oom output=any info='.outcome.signal == 9 and .events > 1000'
}

# bats test_tags=slow
@test "checkpoints give up the swap that their process needs" {
	modprobe zram || skip "this kernel has no zram"
	echo 512M >/sys/block/zram0/disksize
	mkswap /dev/zram0 && swapon /dev/zram0
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	cgroup=$(mktemp -d /sys/fs/cgroup/swapping.XXXX)
	echo 40M | tee "$cgroup"/memory.{,swap.}max
	serve sh -c 'echo $$ >"$0/cgroup.procs" && exec "$1"' "$cgroup"
	order rewrite 64
	attach --epoch 1h
	for _ in 1 2; do
		order rewrite 64
		order checkpoint
	done
	rrctl detach "$pid"
	last_order 0 exit 0
	swapoff /dev/zram0
	grep -qx 'oom_kill 0' "$cgroup/memory.events"
}

# bats test_tags=slow
@test "a large process that is killed keeps its epochs" {
	serve
	order rewrite 40
	attach --epoch 1h --keep 10epochs --max-memory 80M
	for _ in 1 2 3 4; do
		order checkpoint
	done
	kill -KILL "$pid"
	wait "$pid" || (($? == 137))
	export_ring
	info '{ epochs, first_epoch }'
	[[ $(info '.first_epoch == 1 and .epochs >= 4') == true ]]
}

fill_the_ring() {
	for _ in 1 2 3; do
		order rewrite 40
		order checkpoint
	done
}

# outlasts_its_parents_work CHILD
outlasts_its_parents_work() {
	fill_the_ring
	pid=$1 export_ring
	[[ $(info '.outcome.signal == 6 and .epochs >= 1') == true ]]
}

# is STATE PID
is() {
	[[ $(pid=$2 state .state) == "$1" ]]
}

# Under --hold. It sets $crashed.
let_a_child_crash() {
	echo fork 6 >&"$orders"
	await pgrep -x -P "$pid" service
	crashed=$(pgrep -x -P "$pid" service)
	await is held "$crashed"
	rrctl resume "$crashed"
	read -r <&"$answers"
}

crash_and_roll_back() {
	order checkpoint
	echo crash >&"$orders"
	await is held "$pid"
	rrctl rollback --allow-irreversible "$pid"
}

# bats test_tags=slow
@test "a child's crash that takes over half of the ring is kept while its parent fills the rest" {
	serve
	order rewrite 40
	attach --epoch 1h --keep 10epochs --max-memory 72M
	order fork 6
	outlasts_its_parents_work "$answer"
}

# bats test_tags=slow
@test "the latest crash is kept when a later one has been rolled back" {
	serve
	order rewrite 40
	attach --hold --epoch 1h --keep 10epochs --max-memory 72M
	let_a_child_crash
	crash_and_roll_back
	outlasts_its_parents_work "$crashed"
}

# It sets $earlier, a child that is held at its crash.
serve_with_a_held_child() {
	serve sh -c 'sleep 1000 & exec "$0"'
	await pgrep -x -P "$pid" sleep
	earlier=$(pgrep -x -P "$pid" sleep)
	started+=("$earlier")
	order rewrite 40
	attach --tree --hold --epoch 1h --keep 10epochs --max-memory 72M
	kill -SEGV "$earlier"
	await is held "$earlier"
}

# bats test_tags=slow
@test "the latest crash is kept when an earlier one ends after it" {
	serve_with_a_held_child
	let_a_child_crash
	rrctl resume "$earlier"
	await is dead "$earlier"
	outlasts_its_parents_work "$crashed"
}

# bats test_tags=slow
@test "the latest crash is kept when an earlier one ends after it, and a third is rolled back" {
	serve_with_a_held_child
	let_a_child_crash
	rrctl resume "$earlier"
	await is dead "$earlier"
	crash_and_roll_back
	outlasts_its_parents_work "$crashed"
}

# bats test_tags=slow
@test "the latest crash is a kill, if that follows a rollback" {
	serve_with_a_held_child
	rrctl rollback --allow-irreversible "$earlier"
	let_a_child_crash
	kill -KILL "$earlier"
	await is dead "$earlier"
	fill_the_ring
	pid=$earlier export_ring
	[[ $(info '.outcome.signal == 9 and .epochs >= 1') == true ]]
}

# bats test_tags=slow
@test "--max-overhead pauses a recording that costs more, and resumes it" {
	serve
	order call
	attach --epoch 100ms --max-overhead 10%
	until [[ $(state .state) == braked ]]; do :; done
	until [[ $(state .state) == recording ]]; do :; done
	(($(state .gaps) > 0))
}

# bats test_tags=one-kernel
@test "a user can do nothing to another's process or ring, nor to one that forbids tracing" {
	refused() {
		for command in attach checkpoint pause resume 'pause --recording' 'export -o stolen' \
			'info --live' rollback 'replay --in-place --live' "$@"; do
			# shellcheck disable=SC2086 # a command and its options
			run -5 as "$user" ./rrctl $command "$pid"
			[[ $output == *"no permission"* ]]
		done
		[[ $(as "$user" ./rrctl status --json) == "[]" && ! -e stolen ]]
	}
	go_public "$programs/service"
	service=./service serve setpriv --reuid 1234 --regid 1234 --clear-groups
	attached+=("$pid")
	as 1234 ./rrctl attach -q "$pid"
	user=4321 refused detach
	order hide
	user=1234 refused
	last_order 0 exit 0
	run -5 as 4321 ./rrctl export -o stolen "$pid"
	run -5 as 4321 ./rrctl detach "$pid"
	as 1234 ./rrctl detach "$pid"
}

# bats test_tags=one-kernel
@test "an attach, an export, a rollback, a replay in place and a detach each leave an audit record" {
	serve
	attached+=("$pid")
	run -0 "$RRCTL_BUILD/tests/tools/audit" \
		sh -ec 'rrctl attach -q "$0"; rrctl rollback "$0"; rrctl replay --in-place --live "$0"
			rrctl detach "$0"' "$pid"
	[[ $(grep -oP "op=rrctl-\K\w+(?= recording=\d+ opid=$pid .* uid=0 .* res=1$)" <<<"$output" | xargs) == \
		"attach rollback export borrow detach" ]]
}

# bats test_tags=slow
@test "a child's crash that is larger than the ring is kept while it is held" {
	serve
	order rewrite 40
	attach --hold --epoch 1h --keep 10epochs --max-memory 32M
	echo fork 6 >&"$orders"
	await pgrep -P "$pid"
	crashed=$(pgrep -P "$pid")
	started+=("$crashed")
	until [[ $(pid=$crashed state .state) == held ]]; do :; done
	for _ in 1 2 3; do
		rrctl checkpoint "$pid"
	done
	pid=$crashed export_ring
	[[ $(info .process.crashed) == true ]]
}
