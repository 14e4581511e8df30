#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dump and io. tests/soak/forensics.bats compares dump with strace on real programs.
# shellcheck disable=SC2154 # helpers.bash and "run" set variables

load helpers
load forensics

# bats test_tags=one-kernel
@test "dump agrees with strace, io finds every byte, and names stay text" {
	agrees_on "$programs/exchanges"
	rrctl io --sent -o ../bytes ../subject.rrctl >../table 2>../messages
	cd ../bytes
	[[ $(cat ./*-__2J*.received) == onetwothreethree && $(cat ./*-__2J*.sent) == onetwothree ]]
	[[ $(cat ./*-UDP-*_8093.sent ./*-UDP-*_8093.received) == alphabetagamma ]]
	[[ $(grep -lx alphabeta ./*.received) == *-UDP-127.0.0.1_* ]]
	[[ $(cat ./*-UNIX*.received ./*-pipe*.received) == parcelpiped ]]
	[[ $(<../messages) == *"14 bytes of 2 streams are left out"* ]]
	[[ $(<../table) == *'\x1b[2J'*'UNIX-STREAM -> ../input/\x1b]0;x\x07'* ]]
	run -1 env LC_ALL=C grep '[^ -~]' ../table ../subject.json
	[[ -z $(find . -mindepth 1 ! \( -type f -perm 600 -regex '\./[0-9]+-[A-Za-z0-9._-]+' \)) ]]
}

# bats test_tags=one-kernel
@test "io: both ends of an HTTP exchange have the same bytes" {
	head -c 100000 /dev/urandom >data
	configure_nginx 8090
	launch nginx -e stderr -c "$PWD/nginx.conf"
	await test -s pid
	attach
	rrctl record -q -o client.rrctl -- curl -sS -D head -o body -A agent http://127.0.0.1:8090/data
	printf 'GET /data HTTP/1.1\r\nHost: 127.0.0.1:8090\r\nUser-Agent: agent\r\nAccept: */*\r\n\r\n' >request
	rrctl io --live "$pid" --sent -o server >table
	rrctl io -o client client.rrctl
	cmp request server/*-TCP-127.0.0.1_*.received
	cat head data | cmp - server/*-TCP-127.0.0.1_*.sent
	cat head data | cmp - client/*-TCP-127.0.0.1_8090.received
	# It was opened before the attach.
	grep -F 'TCP 127.0.0.1:8090 (listening)' table
}

# bats test_tags=one-kernel
@test "dump and io have a call whose beginning was dropped" {
	mkfifo words
	exec {words}<>words
	"$programs/exchanges" sleeper <words >"$out" 3>&- &
	pid=$!
	started+=("$pid")
	attach
	echo early >&"$words"
	await grep -q got "$out"
	await grep -q '^19 ' "/proc/$pid/syscall"
	rrctl checkpoint "$pid"
	echo late >&"$words"
	await awk 'END { exit NR < 2 }' "$out"
	export_ring --last 1epochs
	run -0 rrctl dump "$file"
	[[ ${lines[0]} == *"<... resumed> readv(0<$PWD/words>, [{iov_base=\"lat\", iov_len=3}, "*" = 5" ]]
	rrctl io -o bytes "$file"
	[[ $(<bytes/0001-words.received) == late ]]
}

@test "memory that a call does not touch is not touched for its log" {
	record -- "$programs/exchanges" untouched
	run -0 rrctl dump -e trace=connect "$file"
	[[ ${lines[0]} == *" connect(-1, 0x"*", 16) = -1 EBADF"* ]]
}
