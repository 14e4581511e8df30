#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Core files, as gdb and eu-stack read them.
# shellcheck disable=SC2016,SC2154 # gdb expands its own; "run" sets variables

load recordings

unset DEBUGINFOD_URLS

# ask CORE COMMAND: the last line of gdb's answer.
ask() {
	gdb -nx -q -batch -c "$1" -ex "$2" 2>/dev/null | tail -n 1
}

@test "core: by default it is of the crash, with the code of a program that is gone" {
	rrctl core -o 'the core' crash.rrctl
	[[ $(stat -c %a 'the core') == 600 ]]
	[[ $(ask 'the core' 'x/i $pc') == *'movl   $0x0,0x0' ]]
	[[ $(ask 'the core' 'print $_siginfo.si_signo') == *"= 11" ]]
	run -1 rrctl core -o 'the core' crash.rrctl
	[[ $output == *--force* ]]
}

@test "core: at an event, the kernel has yet to act" {
	local first

	first=$(rrctl replay echo.rrctl 2>/dev/null | head -n 1)
	rrctl core --at 1 -o reading echo.rrctl
	rrctl core --at 2 -o writing echo.rrctl
	[[ $(ask reading 'x/s $rsi') == *'""' && $(ask writing 'x/s $rsi') == *"\"$first\\n\"" ]]
	rrctl core --at 0.5s -o waiting echo.rrctl
	[[ $(ask waiting 'x/s $rsi') == *'""' ]]
	for case in start/0 0.5s/1 end/9; do
		run -0 rrctl core --force --at "${case%/*}" -o core echo.rrctl
		[[ $output == *"at event ${case#*/}" ]]
	done
	[[ $(ask core 'print $rdi') == *"= 7" ]]
}

@test "core: there is none of a moment that is missing, or of an epoch that diverges" {
	run -1 rrctl core --at crash -o core echo.rrctl
	[[ $output == *"did not crash"* && ! -e core ]]
	tamper register
	run -3 rrctl core --at start -o core altered.rrctl
	[[ $output == *diverged* && ! -e core ]]
	run -2 rrctl core echo.rrctl
}

@test "core: gdb and eu-stack see every thread, and the one that crashed first" {
	from_guest talker-1
	rrctl core -o core talker-1.rrctl
	run -0 gdb -nx -q -batch "$RRCTL_BUILD/tests/programs/talker" core -ex backtrace \
		-ex 'thread apply all backtrace' -ex 'print $ymm15.v4_int64'
	[[ $output == *"signal SIGABRT"*abort*"main ()"* && ${lines[-1]} == *"= {"* ]]
	[[ $output != *"Unexpected size"* && $(grep -c "^Thread [0-9]" <<<"$output") == 5 ]]
	run -0 eu-stack --core core
	[[ $output == *"TID "*" abort"*" main"* && $(grep -c ^TID <<<"$output") == 5 ]]
}

@test "core: terabytes that were never touched are left out" {
	from_guest asan-sound
	rrctl core -o core asan-sound.rrctl
	(($(stat -c %s core) < 1 << 30))
	eu-readelf --program-headers core | awk '$1 == "LOAD" && length($6) > 12 { huge = 1 } END { exit !huge }'
}
