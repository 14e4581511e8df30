#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The real gdb, on what tests/guest/debug.bats has recorded.
# shellcheck disable=SC2016,SC2154 # gdb expands its own; "run" sets variables

load recordings

unset DEBUGINFOD_URLS

# debug NAME WHEN COMMAND...: leaves all that gdb has said in $output.
debug() {
	local command words=()

	[[ -e $1.rrctl ]] || from_guest "$1"
	for command in "${@:3}"; do
		words+=(-ex "$command")
	done
	run -"${expected:-0}" "${prefix[@]}" rrctl debug "$1.rrctl" --at "$2" -- -nx -batch \
		-iex 'set auto-load safe-path /' "${words[@]}"
	[[ $output != *internal-error* ]]
}

# at COMMENT: how gdb names the subject's line that has it.
at() {
	echo "culprit.c:$(grep -n "/\* $1 \*/" "$BATS_TEST_DIRNAME/../programs/culprit.c" | cut -d: -f1)"
}

# without FILE...: the next debugging does not see these.
without() {
	unshare --map-root-user --mount true || skip "it cannot have a mount namespace here"
	prefix=(unshare --map-root-user --mount sh -c
		'for file in $0; do mount --bind /dev/null "$file" || exit; done; exec "$@"' "$*")
}

@test "debug: watch -l and reverse-continue find the line, in another thread and epochs earlier" {
	debug culprit-distant crash when 'watch -l setting' reverse-continue when 'print own' \
		'thread 1' 'print own' 'print errno' continue continue continue
	[[ $output == *"$(at crashes)"*"Old value = (int *) 0x0"*"spoil ("*"$(at spoils)"* ]]
	[[ $output == *'$1 = 2'*'$2 = 1'*'$3 = 0'*"New value = (int *) 0x0"*SIGSEGV*"No more reverse"* ]]
	mapfile -t epochs < <(grep -oP 'instant @\K\d+' <<<"$output")
	((epochs[0] - epochs[1] >= 3))
}

@test "debug: the program's name and output stay text, and its scripts are not run" {
	debug culprit-distant mark:ready continue 'info inferiors'
	[[ $output == *'hello \x1b[31m42'* && $output != *$'\e'* && $output != *"script ran"* ]]
	[[ ! -e $(grep -oP '/\S*/rrctl-\w+' <<<"$output") ]]
	gdb -nx -batch -iex 'set auto-load safe-path /' "$RRCTL_BUILD/tests/programs/culprit" |
		grep "script ran"
}

@test "debug: a watch sees what the kernel stores, reads, and the last of many writes" {
	expected=1 debug culprit-distant crash 'watch -l message' reverse-continue backtrace delete \
		'rwatch -l setting' reverse-continue backtrace delete "tbreak $(at prints)" continue \
		'watch -l rounds' reverse-continue reverse-continue 'watch -l *(char(*)[64])message' continue
	[[ $output == *'Old value = "hello'*read*"$(at receives)"*"read watchpoint"*"$(at crashes)"* ]]
	[[ $output == *"Old value = 301000"*"New value = 300999"*"New value = 300998"* ]]
	[[ $output == *"Could not insert hardware watchpoint"* ]]
}

@test "debug: step, next and finish go both ways, also in a thread that is not the running one" {
	debug culprit-distant start 'tbreak spoil' continue next next 'print rounds' reverse-next \
		'print rounds' step finish reverse-step reverse-finish 'print rounds' 'info threads' \
		'thread apply all frame' 'thread 1' 'thread 2' 'thread 1' reverse-stepi 'print $_thread'
	[[ $output == *'$1 = 1000'*'$2 = 0'*"work (count"*'$3 = 0'*'$4 = 1' && $output != *SIGTRAP* ]]
}

@test "debug: a called function works, and leaves the past as it was" {
	debug culprit-distant crash 'print twice(4)' 'print (char *)strdup("copied")' \
		'print (int)dprintf(1, "%g\n", 1.5)' 'set var setting = &limit' continue 'print setting' \
		'call (void)_exit(1)' 'goto crash' 'break twice' 'print twice(5)' finish
	[[ $output == *'$1 = 8'*'"copied"'*1.5*"cannot be changed"*'(int *) 0x0'* ]]
	[[ $output == *"wants to exit"*"Breakpoint 1, twice (number=5)"*"= 10" ]]
	debug culprit-distant mark:ready 'print twice(4)' 'print rounds' 'break twice' continue 'print rounds'
	[[ $output == *'$1 = 8'*'$2 = 0'*'$3 = 301000' ]]
}

# To end a segment of a parallel recording, replay denies it the page that another thread had.
@test "debug: a called function can use a page that threads were disputing" {
	local calls=()

	for _ in {1..120}; do
		calls+=(continue 'print twice(3)')
	done
	debug culprit-lively start 'break work' "${calls[@]}"
	[[ $(grep -c '^\$[0-9]* = 6$' <<<"$output") == 120 ]]
}

@test "debug: goto takes an event, a mark, a time and an instant" {
	expected=1 debug culprit-distant start 'goto mark:ready' backtrace 'goto 3' 'info sharedlibrary' 'goto 0.1s' \
		'goto mark:none' 'goto @1:10' 'goto end' 'goto sometime'
	[[ $output == *"distant ()"*"After event 3,"*", at 0."*"no mark 'none'"*"@1:10"*"$(at crashes)"* ]]
	[[ $(sed -n '/After event 3,/,/After event/p' <<<"$output") != *libc.so* ]]
	debug culprit-distant start 'handle SIGSEGV nostop' 'goto crash' 'print $_siginfo.si_signo'
	[[ $output == *"about to get SIGSEGV"*"$(at crashes)"*"= 11" && $output != *"No more"* ]]
}

@test "debug: after a goto, gdb knows a plugin from the one that was in its place" {
	mkdir "<it's &"
	TMPDIR="$PWD/<it's &" debug culprit-plugins mark:b.so 'goto mark:c.so' 'info files'
	[[ $output == *"is .text in "*/c.so* && $output != *"in "*/b.so* ]]
}

@test "debug: signals stop it in both directions, unless they are to be passed" {
	debug culprit-lively start 'handle SIGALRM stop print' continue continue stepi frame \
		reverse-stepi 'print $_siginfo.si_signo' reverse-continue 'handle SIGALRM nostop noprint' \
		continue 'print alarms > 1'
	[[ $output == *SIGTRAP*SIGALRM*"#0  count_alarm"*'$1 = 14'*SIGTRAP*"No more reverse"*'$2 = 1' ]]
}

@test "debug: N steps back and N forward, and breakpoints and watches, meet the same states" {
	from_guest culprit-lively
	"$RRCTL_BUILD/tests/tools/wander" culprit-lively.rrctl 1 12 >crossed
	jq -e '.steps > 100 and .events > 0 and .switches > 0 and .halts > 0' crossed
	"$RRCTL_BUILD/tests/tools/wander" tree.rrctl 2 20 >>crossed
	"$RRCTL_BUILD/tests/tools/wander" echo.rrctl 3 10 >>crossed
	jq -se '.[1].signals > 0 and .[2].epochs > 0' crossed
}

@test "debug: so they do where threads ran in parallel, and their faults were points" {
	from_guest parallel-crowd
	"$RRCTL_BUILD/tests/tools/wander" parallel-crowd.rrctl 4 6 | jq -e '.switches > 0'
	rrctl trace -o /dev/null parallel-crowd.rrctl
}

@test "debug: a program that has been stripped since keeps its lines" {
	local program=$RRCTL_BUILD/tests/programs/culprit

	unshare --map-root-user --mount true || skip "it cannot have a mount namespace here"
	strip -o stripped "$program"
	prefix=(unshare --map-root-user --mount sh -c 'mount --bind stripped "$0" && exec "$@"' "$program")
	debug culprit-lively start 'break main' continue
	[[ $output == *"Breakpoint 1, main (argc=2"* ]]
}

@test "debug: redis, with only its exported symbols, and without its files" {
	without "$(realpath /usr/lib/x86_64-linux-gnu/libjemalloc.so.2)"
	debug redis-crash start 'set breakpoint pending on' 'tbreak mallctl' continue continue backtrace \
		'break setCommand' reverse-continue 'print (long)dbTotalServerKeyCount()' finish \
		'print (long)dbTotalServerKeyCount()' 'info threads'
	[[ $output == *"in mallctl () from "*/rrctl-*SIGSEGV*debugCommand*aeMain*"in setCommand ()"* ]]
	[[ $output == *'$1 = 0'*'$2 = 1'*$'\n  5 '* ]]
}

@test "debug: the walk in the docs, with Python's frames also once python3 is gone" {
	local walk=$BATS_TEST_DIRNAME/../../docs/walk.md pattern='*' shown

	mapfile -t commands < <(sed -n 's/^(gdb) //p' "$walk")
	while IFS= read -r shown; do
		[[ $shown == '(gdb)'* ]] || pattern+="${shown//.../*}*"
	done < <(awk '/^\(gdb\)/ { inside = 1 } /^```/ { inside = 0 } inside' "$walk")
	debug walk crash "${commands[@]}"
	# shellcheck disable=SC2053 # it is a pattern
	[[ $output == $pattern && ${#commands[@]} -gt 5 ]]
	without /usr/bin/python3.11
	debug walk crash py-bt 'info inferiors'
	[[ $output == *"line 30, in <module>"*/rrctl-*/python3.11* ]]
}

@test "debug: an editor drives it through MI, and interrupts it" {
	from_guest culprit-lively
	coproc { exec rrctl debug culprit-lively.rrctl -e -- -nx -i=mi -iex 'set mi-async on' 3>&-; }
	# ask COMMAND ANSWER
	ask() {
		echo "$1" >&"${COPROC[1]}"
		until [[ $line == *"$2"* ]]; do read -r line <&"${COPROC[0]}"; done
		answer=$line line=''
	}
	ask '-break-insert work' '^done'
	ask '-exec-continue --reverse' 'reason="breakpoint-hit"'
	ask '-exec-finish --reverse' '*stopped'
	[[ $answer == *'func="bustle"'* ]]
	ask '-data-evaluate-expression twice(3)' '^done,value="6"'
	ask '-break-delete' '^done'
	ask '-interpreter-exec console "watch -l rounds if rounds < 0"' '^done'
	ask '-exec-continue --reverse' '^running'
	ask '-exec-interrupt' 'signal-name="SIGINT"'
	# Forwards, each run is over at once.
	for how in command command signal; do
		ask '-exec-step-instruction' '*stopped'
		[[ $answer != *SIGINT* ]]
		ask '-exec-continue' '^running'
		sleep 0.2
		if [[ $how == signal ]]; then
			kill -INT "$COPROC_PID"
		else
			echo '-exec-interrupt' >&"${COPROC[1]}"
		fi
		ask '' '*stopped'
		[[ $answer == *'signal-name="SIGINT"'* ]]
	done
	ask '-gdb-exit' '^exit'
}

@test "debug: -s waits for one gdb, and with -k for the next" {
	rrctl debug crash.rrctl -s 0 -k >path 2>log 3>&- &
	server=$!
	until [[ -s path ]]; do sleep 0.05; done
	port=$(grep -oP -m 1 '127.0.0.1:\K\d+' log)
	printf 'junk$m0,1#00$Z9,0,0#ab$qXfer:#dc' >"/dev/tcp/127.0.0.1/$port"
	gdb -nx -batch -ex "target remote 127.0.0.1:$port" -ex continue "$(<path)" 2>&1 | grep SIGSEGV
	run -0 gdb -nx -batch -ex "target remote 127.0.0.1:$port" -ex 'x/i $pc' "$(<path)"
	kill "$server"
	[[ $output == *'movl   $0x0,0x0'* ]]
	while [[ -e $(<path) ]]; do sleep 0.05; done
}

@test "debug: once the replay is gone, gdb does not run the program for real" {
	expected=1 debug culprit-lively start kill run
	[[ $output == *"Don't know how to run"* ]]
}

@test "debug: it goes no further than the recording is true" {
	tamper register
	expected=3 debug altered start continue when
	[[ $output == *diverged*"diverges from the recording after this point"* ]]
	run -1 rrctl debug --at crash echo.rrctl
	run -5 rrctl debug -d ./none echo.rrctl
	run -2 rrctl debug -k echo.rrctl
}
