#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The branch counter and PT of an Intel CPU.
# shellcheck disable=SC2030,SC2031,SC2154 # helpers.bash and "run" set variables

load helpers
load ../harness/failures.sh

@test "racy threads are recorded by count, and replay by counter and by translator" {
	plug hybrid=1
	[[ $(diagnosis counter) == "ok: "* ]]
	for mode in counters queue timer; do
		races $mode 1 replay='.counted_preemptions > 0' translate=yes
	done
	replay_here_says '.by_counter > 0 and .counter_setbacks == 0'
	replays_here
}

@test "the counter sees none of the branches that replay takes to protect memory" {
	plug
	record -- "$programs/interrupted" protect
	replay_here_says '.by_counter > 0 and .counter_setbacks == 0'
}

@test "a loop without a conditional branch is still found by its state" {
	plug
	subject interrupted increment
	replays_whole increment replay='.preemptions > .counted_preemptions'
}

# bats test_tags=slow
@test "replay recovers from a skid that is larger than expected" {
	plug skid=1500
	record -- "$programs/races" timer
	replay_here_says '.counter_setbacks > 0'
	replays_here
	replay_here_says '.counted_preemptions > 0 and .by_counter == 0' --no-counter
}

# bats test_tags=slow
@test "a counter that is stuck or overcounts is rejected, and doctor says why" {
	for fault in "stuck:stuck at zero" "overcounts:overcounts: it counted"; do
		plug "${fault%%:*}=1"
		[[ $(diagnosis counter) == "limited: "*"${fault#*:}"* ]]
		subject interrupted floats
		replays_whole "${fault%%:*}" replay='.preemptions > 0 and .counted_preemptions == 0'
	done
}

# bats test_tags=slow
@test "losing the counter in mid-run falls back to points by state" {
	plug
	serve
	attach --epoch 1h
	[[ $(state .counter) == true ]]
	order zigzag
	order zigzag
	sleep 0.3
	tune taken 1
	sleep 0.3
	order ping
	export_ring
	replays counter-lost output=any \
		replay='.counted_preemptions > 0 and .preemptions > .counted_preemptions'
}

@test "the PT of threads, over many epochs, wraps and migrations, has exactly replay's branches" {
	plug hybrid=1
	[[ $(diagnosis pt) == "ok: "* ]]
	record --pt=256K --epoch 10ms -- "$programs/wanderers"
	replays_whole wanderers "$whole_pt" info='.epochs > 20'
	record --force --pt -- "$programs/races" queue
	replays_whole queue-pt "$whole_pt" replay='.counted_preemptions > 0'
}

# bats test_tags=slow
@test "a lap of the ring and an overflow are gaps, and the rest agrees" {
	plug
	record --pt=64K -- "$programs/wanderers"
	replays_whole laps "pt=lost a part.*$partial_pt"
	plug pt_overflow_period=100000
	record --force --pt -- "$programs/wanderers"
	replays_whole overflows "pt=overflow.*$partial_pt"
}

@test "PT follows new threads after an attach, and survives a kill" {
	plug
	serve
	attach --pt --epoch 1h
	[[ $(state .pt) == true ]]
	order ping
	order fork 0
	order zigzag
	until order ping && ((answer)); do :; done
	kill -KILL "$pid"
	wait "$pid" || true
	export_ring
	replays killed output=any "$whole_pt"
}

@test "the steps from PT are those from replay, with threads, signals and preemptions" {
	plug
	record --pt --epoch 100ms -- "$programs/races" counters
	replays_whole paths-counted paths='.threads > 1 and .preemptions > 0' replay='.counted_preemptions > 0'
	record --force --pt --no-counter -- "$programs/races" timer
	replays_whole paths-by-state paths='.signals > 0 and .preemptions > 0' replay='.counted_preemptions == 0'
}

# bats test_tags=slow
@test "the steps from PT are those from replay, with faults, traps, children and every kind of call" {
	plug
	for name in signals clocks calls-sockets rseq threads; do
		record --force --pt --epoch 50ms -- "$programs/$name"
		replays "paths-$name" paths='.turns > 0'
	done
	record --force --pt --no-counter --epoch 100ms -- "$programs/races" counters
	replays_whole paths-threads-by-state paths='.threads > 1 and .preemptions > 0'
	record --force --pt -- "$programs/races" timer
	replays_whole paths-timer-counted paths='.signals > 0' replay='.counted_preemptions > 0'
	record_secrets --pt
	replays paths-tree paths='.turns > 0'
}

@test "with PT, --branches-only holds no data in the first place" {
	plug
	record_secrets --branches-only
	[[ $(occurrences hunter2) == 0 && $(rrctl ps --json "$file" | jq length) == 2 ]]
	run -1 grep 'path of process' said

	serve env TOKEN=hunter2-of-the-environment
	order hunter2-of-the-heap
	attach --branches-only
	[[ $(state '.branches_only and .pt and (.holds_data | not)') == true ]]
	order key hunter2-of-the-keyring
	((answer == 22))
	order zigzag
	order hunter2-of-the-input
	last_order 139 crash
	"$RRCTL_BUILD/tests/tools/draft" "$pid" >draft
	[[ $(occurrences hunter2-of-the draft) == 0 ]]
	export_ring 2>said
	run -1 grep 'path of process' said
	grep -E 'with [0-9]+ events and [0-9]{4,} branches' said
	[[ $(info .outcome.signal) == 11 ]]
}

# bats test_tags=slow
@test "a path from PT begins after the last gap or irrevocable call, or is refused" {
	plug
	serve
	attach --branches-only --pt=64K --epoch 1h
	order ping
	order rewrite 1
	for ((round = 0; round < 40; round++)); do order rewrite 256; done
	run -1 export_ring
	[[ $output == *"is lost"*"has a gap"*"no path that is whole"* && ! -e $file ]]
	order ping
	export_ring 2>said
	grep 'begins only after epoch .*has a gap' said
	order hide
	order ping
	export_ring 2>said
	grep 'begins only after epoch .*what prctl stored' said
	rrctl verify "$file"
}

@test "failures are reconstructed from attach --branches-only, one of them threaded" {
	plug
	: >"$out"
	for name in bank assertion race; do
		attach_failure "$name" "$file" 0
		hand_over "traced-$name" failure="$name .from_exec | not"
	done
}
