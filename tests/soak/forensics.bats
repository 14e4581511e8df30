#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dump against strace, on one and the same run of real programs; and io on their traffic.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load ../guest/helpers
load ../guest/forensics

@test "dump: ls and sort, in a pipeline of dash" {
	agrees_on sh -c 'ls -l /etc/passwd /usr /missing 2>&1 | sort'
}

@test "dump: cp, gzip, tar, find, grep and sed" {
	seq 3000 >text
	agrees_on sh -ec 'cp text copy; gzip copy; tar cf all.tar text copy.gz; find . -name "t*"
		grep -c 1 text; sed -i s/1/2/ text'
}

@test "dump: bash" {
	agrees_on bash -c 'trap "echo caught" USR1; kill -USR1 $$; read -r word <<<"$(echo a)"'
}

@test "dump: Python, with a thread" {
	agrees_on python3 -c 'import os, threading, time
thread = threading.Thread(target=time.sleep, args=(0.01,))
thread.start(); thread.join(); print(os.listdir("/"))'
}

@test "dump: Perl, interrupted in its sleep" {
	agrees_on perl -e 'system "true"; $SIG{ALRM} = sub {}; alarm 1; sleep 30'
}

@test "dump: xz with two threads" {
	seq 3000 >text
	agrees_on xz -T2 -1 --block-size=4k -c text
}

@test "dump: SQLite" {
	agrees_on sqlite3 db 'create table t(a); insert into t values (1); select * from t'
}

@test "dump: git" {
	seq 3000 >text
	agrees_on sh -ec 'git init -q .; git add text'
}

@test "dump: Redis and its client" {
	traced server redis-server --port 0 --unixsocket socket --save '' --hz 1 &
	started+=($!)
	await test -S socket
	traced client redis-cli -s socket set key value
	redis-cli -s socket shutdown nosave
	wait "${started[0]}"
	agrees server
	agrees client
}

@test "dump and io: nginx and curl" {
	head -c 300000 /dev/urandom >data
	configure_nginx 8091
	traced server nginx -e stderr -c "$PWD/nginx.conf" &
	started+=($!)
	await test -s pid
	traced client curl -sS -D head -o body --data-binary @nginx.conf -X GET http://127.0.0.1:8091/data
	kill -QUIT "$(<pid)"
	wait "${started[0]}"
	agrees server
	agrees client

	rrctl io --sent -o server ../server.rrctl
	rrctl io --sent -o client ../client.rrctl
	cmp client/*-TCP-*.sent server/*-TCP-*.received
	cmp server/*-TCP-*.sent client/*-TCP-*.received
	cat head data | cmp - server/*-TCP-*.sent
	tail -c "$(stat -c %s nginx.conf)" client/*-TCP-*.sent | cmp - nginx.conf
}

@test "io: what sendfile sent is counted, and said to be missing" {
	head -c 300000 /dev/urandom >data
	configure_nginx 8092 'sendfile on;'
	launch nginx -e stderr -c "$PWD/nginx.conf"
	await test -s pid
	attach
	curl -sS -D head -o body http://127.0.0.1:8092/data
	rrctl io --live "$pid" --sent --json -o server | jq -e '.[] | select(.peers != []) | .sent.missing == 300000'
	cmp head server/*-TCP-*.sent
}

@test "dump: a call that ends an epoch has its result" {
	agrees_on setpriv --clear-groups --regid 1 true
	rrctl dump -e trace=setgroups ../subject.rrctl | grep -E ' setgroups\(0, (NULL|0x[0-9a-f]+)\) = 0$'
}
