#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dump and io. tests/host/forensics.bats reads what the first two record, much faster.
# shellcheck disable=SC2154 # helpers.bash and "run" set variables

load helpers
load forensics

# bats test_tags=one-kernel
@test "bytes move in every way, under strace" {
	traced subject "$programs/exchanges"
	mkdir "$RRCTL_TEST_OUT/exchanges"
	cp ../subject.* "$RRCTL_TEST_OUT/exchanges"
}

# bats test_tags=one-kernel
@test "both ends of an HTTP exchange are recorded" {
	head -c 100000 /dev/urandom >data
	configure_nginx 8090
	launch nginx -e stderr -c "$PWD/nginx.conf"
	await test -s pid
	attach
	rrctl record -q -o client.rrctl -- curl -sS -D head -o body -A agent http://127.0.0.1:8090/data
	cmp data body
	export_ring
	cp "$file" server.rrctl
	mkdir "$RRCTL_TEST_OUT/http"
	cp head data ./*.rrctl "$RRCTL_TEST_OUT/http"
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
	rrctl dump --live "$pid" | grep -F "write(1<$out>, \"got\\n\", 4) = 4"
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
