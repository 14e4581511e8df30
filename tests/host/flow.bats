#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Traces of tests/programs/flow.cc, as tests/guest/trace.bats has recorded it.
# shellcheck disable=SC2016,SC2154 # awk and jq expand their own; "run" sets $stderr

bats_require_minimum_version 1.5.0

source_file=$BATS_TEST_DIRNAME/../programs/flow.cc
probes='catches;guarded;shapes::guard::~guard 1
catches 1
compiles;[jit] 1
escapes;faults;[SIGSEGV];on_fault 2
escapes 2
inlines 1
jumps 1
rests;naps 1
rests 1
tails;ping;pong 1
tails 1
waits;[SIGALRM];on_alarm 1
waits 1
works 1'

setup() {
	local recordings=("$RRCTL_TEST_OUT"/*/flow.rrctl)

	[[ -e ${recordings[-1]} ]] || skip "the guest tests have not recorded it"
	unset DEBUGINFOD_URLS
	cd "$BATS_TEST_TMPDIR" || return
	cp "${recordings[-1]}" "${recordings[-1]%.*}-uncut.rrctl" .
}

# probed [OPTION]...: the callers of probe() below main() or the thread's start, and how often.
probed() {
	rrctl trace --format folded "$@" |
		sed -n 's/.*;main;//; s/.*;works;/works;/; s/@0x[0-9a-f]*//; s/;probe / /p'
}

same_lines() {
	diff <(sort <<<"$1") <(sort <<<"$2")
}

# roots: how many functions are outermost in the folded stacks on stdin.
roots() {
	sed 's/[; ].*//' | sort -u | wc -l
}

# line_of TEXT
line_of() {
	grep -nF -- "$1" "$source_file" | cut -d: -f1
}

instructions() {
	rrctl trace --format folded "$@" flow.rrctl | awk '{ sum += $NF } END { print sum + 0 }'
}

# inject [HOW]...: makes pt.rrctl, and sets $altered. Only a long epoch has a middle to alter.
inject() {
	local input=flow-uncut.rrctl

	[[ ${1:-headless} != headless ]] || input=flow.rrctl
	altered=$("$RRCTL_BUILD/tests/tools/inject" "$input" pt.rrctl "$@")
	((!$# || altered))
}

@test "flow: call trees are right across longjmp, exceptions, tail calls, signals and JIT code" {
	same_lines "$(probed flow.rrctl)" "$probes"
	# Frames end at the leap itself, so where it lands is not shown a second time.
	rrctl trace --format folded flow.rrctl >stacks
	run -1 grep -E ';(jumps|catches|guarded|escapes);.*;\1[; ]' stacks
}

@test "flow: without symbols, functions are known by address, until debuginfod has them" {
	rrctl trace --format folded flow-uncut.rrctl >stacks
	grep -qE ';(moved\+0x[0-9a-f]+;){3}\[SIGSEGV\];moved\+0x[0-9a-f]+;moved\+0x[0-9a-f]+ 2$' stacks
	id=$(rrctl info --json flow-uncut.rrctl | jq -er '.build_ids[] | select(.path | endswith("/moved")).build_id')
	mkdir -p "server/buildid/$id"
	objcopy --only-keep-debug "$RRCTL_BUILD/tests/programs/flow" "server/buildid/$id/debuginfo"
	export DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache
	same_lines "$(probed flow-uncut.rrctl)" "$probes"
	rrctl trace --function inlines flow-uncut.rrctl | grep -F "from flow.cc:$(line_of 'the inlined call')"
}

@test "flow: every instruction is in one stack, wherever the time is cut" {
	all=$(rrctl replay --translate --json flow.rrctl | jq .instructions)
	half=$(rrctl info --json flow.rrctl | jq '.duration_ns / 2 | floor')ns
	(($(instructions) == all))
	for when in 30 "$half"; do
		before=$(instructions --until "$when")
		((before > 0 && before < all && before + $(instructions --since "$when") == all))
	done
}

@test "flow: a trace that begins in the middle knows the callers" {
	naps=$(rrctl trace --function naps flow.rrctl | awk '/\[clock_nanosleep/ && ++n == 3 { print $1 }')
	rrctl trace --format folded --since "${naps}s" flow.rrctl >stacks
	same_lines "$(probed --since "${naps}s" flow.rrctl)" "$(grep ^rests <<<"$probes")"
	run -1 grep -v '^_start[; ]' stacks
}

@test "flow: calls have their source lines, and inlined functions on request" {
	run -0 rrctl trace --function inlines flow.rrctl
	((${#lines[@]} == 2))
	[[ ${lines[1]} == *"    probe  from flow.cc:$(line_of 'the inlined call')" ]]
	run -0 rrctl trace --function inlines --inline flow.rrctl
	[[ ${lines[1]} == *"    folded_in (inlined)  from flow.cc:$(line_of 'folded_in();')" ]]
	[[ ${lines[2]} == *"      probe  from flow.cc:$(line_of 'the inlined call')" ]]
	(($(rrctl trace --function tails flow.rrctl | grep -c ' pong (tail call) ') == 1001))
}

@test "flow: a library's function is called directly, without its stub" {
	run -0 rrctl trace --function naps flow.rrctl
	(($(grep -cE "^ *[0-9.]+ +[0-9]+    usleep .*from flow.cc:$(line_of 'usleep(')$" <<<"$output") == 4))
}

@test "flow: --thread, --function and crash choose a part" {
	tid=$(rrctl trace --function works flow.rrctl | awk 'NR == 1 { print $2 }')
	[[ $(probed --thread "$tid" flow.rrctl) == "works 1" ]]
	same_lines "$(probed --function 'on_*' --function jumps flow.rrctl)" $'jumps 1\non_alarm 1\non_fault 2'
	same_lines "$(probed --until crash flow.rrctl)" "$(grep -E '^(jumps|catches|tails|waits)' <<<"$probes")"
}

@test "flow: chrome has a track for each thread, on which calls nest in order of time" {
	rrctl trace --format chrome -o trace.json flow.rrctl
	jq -e '.traceEvents | map(select(.tid)) | group_by(.tid) | length == 2 and all(
		.[0].name == "thread_name" and (map(.ts) | . == sort) and
		([foreach .[].ph as $ph (0; . + {B: 1, E: -1, M: 0}[$ph])] | min == 0 and last == 0))' trace.json
	jq -e '[.traceEvents[] | select(.name == "probe" and .cat == "flow")] | length == 16' trace.json
}

@test "flow: perf decodes the same calls, on both threads" {
	run -0 rrctl trace --format perf -o perf.data flow.rrctl
	[[ $output == *"no file for perf to read: 2" ]]
	perf script -i perf.data --itrace=be -F tid,flags,ip,sym >branches
	run -1 grep 'instruction trace error' branches
	(($(grep -c ' probe$' branches) == 16 && $(grep -c ' ping$' branches) == 1001))
	(($(awk '/ probe$/ { print $1 }' branches | sort -u | wc -l) == 2))
	rrctl trace --format perf --function tails -fo perf.data flow.rrctl
	perf script -i perf.data --itrace=i0nse -F ip,sym >instructions
	(($(wc -l <instructions) == $(instructions --function tails)))
}

@test "flow: its Intel PT agrees with replay, also from a later epoch" {
	inject
	for since in start crash; do
		run -0 rrctl trace --format folded --since "$since" -o /dev/null pt.rrctl
		[[ $output =~ "Intel PT: "([1-9][0-9]*)" of "([0-9]+)" ".*" agree with replay; 0 gaps"$ ]]
		((BASH_REMATCH[1] == BASH_REMATCH[2]))
	done
}

@test "flow: its Intel PT alone gives the same calls" {
	inject
	same_lines "$(probed --no-replay pt.rrctl 2>errors)" "${probes//\[SIG????\];/}"
	[[ $(rrctl trace --no-replay --format folded --function naps pt.rrctl | grep ';usleep ') == "naps;usleep "+([0-9]) ]]
	# A long stream is decoded in parts, and no branch is lost where they meet.
	"$RRCTL_BUILD/tests/tools/inject" flow-uncut.rrctl long.rrctl
	"$RRCTL_BUILD/tests/tools/decoding" long.rrctl
	[[ $(<errors) == *"which replay has not verified; 0 gaps"*"JIT code was read from checkpoints"* ]]
}

@test "flow: each gap in its Intel PT is named, and the rest still decodes" {
	for how in 'lap/the recorder lost a part' 'overflow/buffer overflowed' 'damage/it is damaged' \
		'headless/it begins without a PSB'; do
		inject "${how%/*}"
		run -0 rrctl trace --format folded -o /dev/null pt.rrctl
		(($(grep -c "gap in epoch [0-9]*, thread [0-9]*, at byte [0-9]*: .*${how#*/}$" <<<"$output") == altered))
		[[ $output =~ "Intel PT: "([0-9]+)" of "([0-9]+)" ".*"; $altered gap" ]]
		((BASH_REMATCH[1] < BASH_REMATCH[2] && BASH_REMATCH[1] > 0))
		rrctl trace --no-replay --format folded pt.rrctl >stacks 2>errors
		grep "gap in epoch " errors
		[[ $how == headless/* ]] || grep -qE '(^|;)usleep;' stacks
		# What follows a gap is not put below the callers from before it.
		[[ $how != lap/* ]] || (($(roots <stacks) > $(rrctl trace --format folded pt.rrctl | roots) + 1))
	done
}

@test "flow: Intel PT that differs from replay ends with 3, and names the place" {
	inject flip
	run -3 rrctl trace --format folded -o stacks pt.rrctl
	[[ $output =~ "differ in epoch "[0-9]+", thread "[0-9]+", by event "[0-9]+": the branch at 0x"[0-9a-f]+" (".*") led to 0x".*", but in replay to 0x" ]]
	[[ ! -e stacks ]]
	inject lap flip
	run -3 rrctl trace --format folded -o stacks pt.rrctl
	[[ $output == *"replay does not take the branches from byte "* ]]
}
