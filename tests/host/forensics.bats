#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dump and io. The stored recordings have neither the calls' input nor the descriptors' names.
# shellcheck disable=SC2154 # "run" sets variables

load recordings

# events ARGUMENT...: the numbers of those that dump shows of echo.rrctl.
events() {
	rrctl dump --json "$@" echo.rrctl | jq -r '[.[] | select(.call) | .event] | join(" ")'
}

# copy_folder NAME: that a guest test has left.
copy_folder() {
	local folders=("$RRCTL_TEST_OUT"/*/"$1")

	[[ -d ${folders[-1]} ]] || skip "the guest tests have not recorded it"
	cp "${folders[-1]}"/* .
}

@test "dump: calls, signals and the end, of the process that crashed or of another" {
	run -0 rrctl dump echo.rrctl
	[[ ${lines[0]} =~ ^\ +1\ 20[-0-9T:.]+Z\ +160\ read\(0,\ \"first\ line\\n\",\ 64\)\ =\ 11$ ]]
	[[ ${lines[-2]} == *" exit_group(7) = ?" && ${lines[-1]} == *" +++ exited with 7 +++" ]]
	run -0 --separate-stderr rrctl dump tree.rrctl
	[[ ${lines[0]} == *" execve("*") = 0" && $output != *preemption* && $stderr == *"-p picks"* ]]
	[[ ${lines[-2]} == *"{si_signo=SIGSEGV, si_code=SEGV_MAPERR, si_addr=NULL} ---" ]]
	rrctl dump --unseen tree.rrctl | grep -q 'preemption at 0x'
	rrctl dump -p 179 tree.rrctl | grep -q 'fork() = 184$'
	[[ $(rrctl dump --all --json tree.rrctl | jq -c '[.[].pid] | unique') == "[179,184,185]" ]]
}

@test "dump: picks calls by name and by time" {
	[[ $(events -e trace=read) == "1 3 5 7" && $(events -e 'trace=!%desc') == 9 ]]
	[[ $(events --since 3 --until 5) == "3 4 5" ]]
	# The first read was waiting all the while.
	[[ $(events --since 0.5s --until 1s) == 1 ]]
	rrctl dump -s 2 echo.rrctl | grep -qF '"fi"...'
	run -2 rrctl dump -e trace=raed echo.rrctl
	[[ $output == *"'raed'"* ]]
	run -1 rrctl dump --since 5 --until 3 echo.rrctl
}

@test "io: extracts what was received, and by replay what was sent" {
	local text=$'first line\nsecond line\nthird line'

	rrctl io -o bytes echo.rrctl
	[[ $(ls -A bytes) == 0001-fd0.received && $(<bytes/0001-fd0.received) == "$text" ]]
	run -1 rrctl io --sent -o bytes echo.rrctl
	[[ $output == *--force* && $(ls -A bytes) == 0001-fd0.received ]]
	ln -s ../elsewhere bytes/0002-fd1.sent
	rrctl io --sent --force -o bytes --json echo.rrctl |
		jq -e '.[1].sent == {bytes: 34, missing: 0, file: "0002-fd1.sent"}'
	[[ $(<bytes/0002-fd1.sent) == "$text" && ! -e elsewhere ]]
	[[ $(stat -c %a bytes bytes/0003-fd2.sent | xargs) == "700 600" ]]
}

@test "dump and io run nothing, and io --sent keeps nothing of a replay that diverges" {
	strace -f -qq -o calls -e trace=fork,vfork,clone,clone3,ptrace rrctl dump echo.rrctl
	strace -f -qq -A -o calls -e trace=fork,vfork,clone,clone3,ptrace rrctl io -o all echo.rrctl
	[[ ! -s calls ]]
	tamper register
	run -3 rrctl io --sent -o bytes altered.rrctl
	[[ $output == *diverged* && ! -e bytes ]]
	flip echo.rrctl 3000
	run -1 rrctl dump echo.rrctl
	run -1 rrctl io echo.rrctl
}

@test "dump agrees with strace, io finds every byte, and names stay text" {
	copy_folder exchanges
	rrctl dump --all --json subject.rrctl >events
	"$BATS_TEST_DIRNAME/../tools/against-strace.py" events subject.strace
	sed 's/alpha/omega/g' events >altered
	run -1 "$BATS_TEST_DIRNAME/../tools/against-strace.py" altered subject.strace
	[[ $output == *omega*" different" ]]

	rrctl io --sent -o bytes subject.rrctl >table 2>messages
	[[ $(cat bytes/*-__2J*.received) == onetwothreethree && $(cat bytes/*-__2J*.sent) == onetwothree ]]
	[[ $(cat bytes/*-UDP-*_8093.sent bytes/*-UDP-*_8093.received) == alphabetagamma ]]
	[[ $(grep -lx alphabeta bytes/*.received) == *-UDP-127.0.0.1_* ]]
	[[ $(cat bytes/*-UNIX*.received bytes/*-pipe*.received) == parcelpiped ]]
	[[ $(<messages) == *"14 bytes of 2 streams are left out"* ]]

	[[ $(<table) == *'\x1b[2J'*'UNIX-STREAM -> ../input/\x1b]0;x\x07'* ]]
	rrctl dump subject.rrctl >text
	rrctl io --json subject.rrctl >rows
	run -1 env LC_ALL=C grep '[^ -~]' table events text rows
	[[ $(rrctl dump --raw -e open,openat subject.rrctl) == *$'\e[2J'* ]]
	[[ -z $(find bytes -mindepth 1 ! \( -type f -perm 600 -regex 'bytes/[0-9]+-[A-Za-z0-9._-]+' \)) ]]
}

@test "io: both ends of an HTTP exchange have its exact bytes, both ways" {
	copy_folder http
	printf '%s\r\n' 'GET /data HTTP/1.1' 'Host: 127.0.0.1:8090' 'User-Agent: agent' 'Accept: */*' '' >request
	cat head data >response
	rrctl io --sent -o server server.rrctl >table
	rrctl io --sent -o client client.rrctl
	cmp request client/*-TCP-127.0.0.1_8090.sent
	cmp request server/*-TCP-127.0.0.1_*.received
	cmp response server/*-TCP-127.0.0.1_*.sent
	cmp response client/*-TCP-127.0.0.1_8090.received
	# It was opened before the attach.
	grep -F 'TCP 127.0.0.1:8090 (listening)' table
}
