#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The hard subjects and the commands on a live process, under a counter and PT.
# shellcheck disable=SC2030,SC2031,SC2154 # helpers.bash and "run" set variables

load helpers
load ../guest/rollback

@test "the hard subjects replay by count, and agree with their PT" {
	plug hybrid=1
	while read -r -a words; do
		record --force --pt --epoch 10ms -- "$programs/${words[0]}" "${words[@]:1}" </dev/null
		replays "${words[0]}-${words[1]:-}" output=lines "$whole_pt"
	done <<-EOF
		cpu
		entropy
		family
		flow
		futexes threads
		interrupted copy
		interrupted floats
		interrupted increment
		jit aliased
		jit direct
		memory
		nested
		rseq
		sandbox
		shared anonymous
		signals
		spin
		threads
		vectors
	EOF
}

@test "each racy subject replays by count, ten times over" {
	plug hybrid=1
	for mode in counters queue spin timer; do
		races $mode 10 replay='.counted_preemptions > 0'
		((results > 1))
		replay_here_says '.counter_setbacks == 0'
	done
}

@test "chaos finds the ordering bug by count" {
	plug
	finds_ordering_bug
}

@test "Python and LuaJIT replay by count, and agree with their PT" {
	plug
	record --pt=16M -- python3 -c 'import threading
def work(): print(sum(len(str(n * n)) for n in range(30000)))
for thread in [threading.Thread(target=work) for _ in range(3)]: thread.start()'
	replays_whole python "$whole_pt"
	record --force --pt -- luajit -e 'local s = 0 for i = 1, 3e6 do s = s + i % 7 end print(s)'
	replays_whole luajit "$whole_pt"
}

@test "a child has PT from its exec on, also after a vfork" {
	plug
	record --pt -- dash -c '/bin/echo child; :'
	rrctl trace -p echo --format folded "$file" 2>&1 >/dev/null | grep -E "${whole_pt#pt=}"
}

@test "counts and PT stay right across a pause, a replay in place and a rollback" {
	plug hybrid=1
	begin --pt=1M
	order verify
	rrctl pause --recording "$pid"
	order verify
	rrctl resume "$pid"
	order verify
	mark
	order verify
	rrctl replay --live "$pid" --in-place --quiet
	order verify
	order spoil
	go_back
	order verify
	export_ring
	replays interfered output=any "$whole_pt"
}

@test "the rings of many threads stay within the budget, and go with the recording" {
	plug
	serve
	attach --pt --max-memory 8M --epoch 1h
	for _ in {1..80}; do order idle; done
	export_ring
	replays crowded output=any "pt=lost a part.*$partial_pt"
	rrctl detach "$pid"
	kill -KILL "$pid"
	await rmmod test_pmu
}

@test "a member of the group needs no right to use perf" {
	plug
	go_public "$programs/races"
	file=$PWD/recording.rrctl
	as 1234 ./rrctl record -q --pt -o "$file" -- ./races queue >"$out"
	replays_whole unprivileged "$whole_pt" replay='.counted_preemptions > 0'
}

@test "no epoch has the trace from before an exec or a change of confinement" {
	plug
	serve
	attach --pt --epoch 1h
	order ping
	for step in checkpoint hide exec; do
		order $step
		order ping
		export_ring --last 1epochs
		lead_in=$("$RRCTL_BUILD/tests/tools/lead-ins" "$file")
		if [[ $step == checkpoint ]]; then ((lead_in > 0)); else ((lead_in == 0)); fi
		replays "after-$step" output=any "$whole_pt"
	done
}
