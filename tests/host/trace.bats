#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# rrctl trace as a command, on programs that this machine does not have.
# shellcheck disable=SC2154 # "run --separate-stderr" sets $stderr

load recordings

unset DEBUGINFOD_URLS

# calls [OPTION]...: the system calls in a trace of echo.rrctl.
calls() {
	rrctl trace "$@" echo.rrctl | grep -o '\[.*\]' | xargs
}

@test "trace: system calls and a fatal signal are frames" {
	[[ $(calls) == "[read] [write] [read] [write] [read] [write] [read] [write] [exit_group]" ]]
	run -0 rrctl trace --since crash crash.rrctl
	[[ ${lines[0]} == *"  echo-static+0x401000" && ${lines[-1]} == *"    [SIGSEGV]" ]]
}

@test "trace: --since and --until take events and times" {
	[[ $(calls --since 2 --until 4) == "[write] [read] [write]" ]]
	[[ $(calls --since 0.5s --until 0.6s) == "[read]" ]]
	[[ $(calls --since "$(about '.epoch_list[-1].start_utc')") == *"[exit_group]" ]]
	[[ $(calls --until "$(about '.epoch_list[1].start_utc')") == "[read] [write]" ]]
}

@test "trace: a moment that the recording lacks is named" {
	for case in 'crash/did not crash' '10/has no event 10, only 1 to 9' "mark:x/has no mark 'x'"; do
		run -1 rrctl trace --since "${case%%/*}" echo.rrctl
		[[ $output == *"${case#*/}"* ]]
	done
	run -1 rrctl trace --since 2s --until 1s echo.rrctl
	[[ $output == *"--since is later than --until" ]]
}

@test "trace: an empty trace says why" {
	for case in '--since=1h/nothing is recorded' '--thread=1/no such thread' '--function=main/no such function'; do
		run -0 --separate-stderr rrctl trace "${case%/*}" echo.rrctl
		[[ -z $output && $stderr == *"the trace is empty: "*"${case#*/}"* ]]
	done
	rrctl trace --format chrome --thread 1 echo.rrctl | jq -e '.traceEvents | length == 1'
}

@test "trace: wrong usage is 2" {
	for words in --format=svg --since=1.5 --until=noon --thread=0 --thread=main --format=perf \
		'--no-replay --format=chrome' '--live 1' other.rrctl; do
		read -ra words <<<"$words"
		run -2 --separate-stderr rrctl trace "${words[@]}" echo.rrctl
		[[ -z $output && $stderr == *"hint: see 'rrctl trace --help'" ]]
	done
	run -2 script -qec 'rrctl trace --format pt echo.rrctl' /dev/null </dev/null
	[[ $output == *"not for a terminal"* ]]
}

@test "trace: of a tree it takes the process that crashed, or the one that is named" {
	run -0 --separate-stderr rrctl trace tree.rrctl
	[[ $stderr == *"tracing process "*"(spinner)"* && $output == *"[execve]"*"[SIGSEGV]" ]]
	run -0 --separate-stderr rrctl trace -p @2 tree.rrctl
	[[ -z $stderr && $output == *"[exit_group]" ]]
}

@test "trace: a file is private, and replaces another only by force" {
	rrctl trace -o calls echo.rrctl
	[[ $(stat -c %a calls) == 600 ]]
	run -1 rrctl trace --format folded -o calls echo.rrctl
	rrctl trace echo.rrctl | cmp - calls
	rrctl trace --format folded --force -o calls echo.rrctl
	rrctl trace --format folded echo.rrctl | cmp - calls
	for format in calls chrome folded pt; do
		run -1 rrctl trace --format "$format" -o /dev/full echo.rrctl
		[[ $output == *"cannot write /dev/full: No space left"* ]]
	done
}

@test "trace: a divergence ends it with 3, and leaves no file" {
	tamper input=second:SECOND
	for format in calls chrome folded perf pt; do
		run -3 rrctl trace --format "$format" -o out altered.rrctl
		[[ $output == *"diverged in epoch "*", at event 4 (write): "* && ! -e out ]]
	done
	echo old >out
	run -3 rrctl trace --force -o out altered.rrctl
	[[ $(<out) == old && -z $(find . -name '.rrctl-*') ]]
}

@test "trace: Ctrl-C leaves no file" {
	# The first word that it says blocks, once it has created the file.
	mkfifo errors
	exec {errors}<>errors
	dd if=/dev/zero of=errors oflag=nonblock bs=4096 2>/dev/null || true
	tamper register
	env --default-signal rrctl trace -o out altered.rrctl 2>errors 3>&- &
	until [[ $(cut -d" " -f1,2 "/proc/$!/syscall") == "1 0x2" ]]; do sleep 0.01; done
	[[ -e out ]]
	kill -INT $!
	wait $! || (($? == 130))
	exec {errors}<&-
	[[ ! -e out ]]
}

@test "trace: of an incomplete file, the whole epochs are traced" {
	head -c -400 echo.rrctl >part
	run -1 --separate-stderr rrctl trace part
	[[ $output == *"[write]"* && $stderr == *"is incomplete"* ]]
}

@test "trace: the recording's text is escaped" {
	tamper name=$'\e[2J";\xff' tree.rrctl
	run -0 rrctl trace --format chrome -o out altered.rrctl
	[[ $output == *'\x1b[2J";\xff'* ]]
	jq -e '.traceEvents[0].args.name == "\u001b[2J\";\ufffd"' out
}

@test "trace: perf finds every instruction, in copies of the recorded programs" {
	run -0 rrctl trace --format perf -o perf.data -p @1 tree.rrctl
	[[ $output == *"perf also needs 1 file in $PWD/perf.data.code" ]]
	[[ $(stat -c %a perf.data.code perf.data.code/* | xargs) == "700 600" ]]
	perf script -i perf.data --itrace=i0nse -F ip >instructions
	(($(wc -l <instructions) == $(rrctl replay -p @1 --translate --json tree.rrctl | jq .instructions)))
}

@test "trace: --format pt has a stretch of packets for each event" {
	rrctl trace --format pt echo.rrctl >stream
	"$RRCTL_BUILD/tests/tools/packets" stream >packets
	[[ $(head -n 4 packets | cut -d' ' -f2- | xargs) == "PSB PSBEND MODE TIP.PGE 0x401000" ]]
	(($(grep -c TIP.PGE packets) == $(about .events) && $(grep -c TIP.PGD packets) == $(about .events)))
	run -1 grep gap packets
}

@test "trace: --no-replay needs Intel PT" {
	run -1 rrctl trace --no-replay echo.rrctl
	[[ $output == *"echo.rrctl has no Intel PT"* ]]
}
