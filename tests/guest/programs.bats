#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Real programs replay identically after their input files are deleted.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load helpers

# bats test_tags=one-kernel
@test "ls -l" {
	touch one "two words" && mkdir three
	record -- ls -l
	grep -q "two words" "$out"
	replays_described ls
}

# bats test_tags=slow
@test "date" {
	record -- date +%s.%N
	replays_described date
	replays_here
}

# bats test_tags=one-kernel
@test "sort" {
	shuf -i 1-20000 >numbers
	record -- sort -n numbers
	seq 20000 | cmp - "$out"
	replays_described sort
}

# bats test_tags=one-kernel
@test "head /dev/urandom" {
	record -- head /dev/urandom
	[[ -s $out ]]
	replays_described head
}

# bats test_tags=one-kernel
@test "cat, whose bytes never enter its memory" {
	head -c 100000 /dev/urandom >data
	record -- cat data
	cmp data "$out"
	replays_described cat
}

# bats test_tags=one-kernel
@test "perl: hash order, time and random numbers" {
	cat >script.pl <<-'EOF'
		use Time::HiRes 'time';
		my %hash = map { $_ => 1 } 'a' .. 'z';
		print join('', keys %hash), ' ', time, ' ', rand, "\n";
	EOF
	record -- perl script.pl
	replays_described perl
}

# bats test_tags=one-kernel
@test "python3: hash order, time and random numbers" {
	cat >script.py <<-'EOF'
		import os, random, time
		print(set("abcdefghij"), hash("a"), time.time(), random.random(), os.urandom(8), id(os))
	EOF
	record -- python3 script.py
	replays_described python
}

# bats test_tags=one-kernel
@test "sqlite3 on a file" {
	sqlite3 app.db 'create table t(n, r); insert into t values (0, random())'
	record -- sqlite3 app.db "insert into t select value, random() from generate_series(1, 2000);
		create index i on t(r); select n, r, datetime() from t order by r limit 5;
		select count(*) from t"
	[[ $(tail -n 1 "$out") == 2001 ]]
	replays_described sqlite
}

# bats test_tags=slow
@test "git log" {
	git init --quiet .
	for number in 1 2; do
		echo "$RANDOM" >file && git add file
		git -c user.name=test -c user.email=test@localhost commit --quiet -m "change $number"
	done
	git repack -dq
	record -- git log --stat --patch
	grep -q "change 2" "$out"
	replays_described git
}

# bats test_tags=one-kernel
@test "curl from nginx" {
	head -c 300000 /dev/urandom >data
	cat >nginx.conf <<-EOF
		daemon off; master_process off; pid $PWD/pid; events {}
		http { access_log off; server { listen 127.0.0.1:8080; root $PWD; } }
	EOF
	nginx -e stderr -c "$PWD/nginx.conf" 3>&- &
	started+=($!)
	await test -s pid
	record -- curl -sS http://127.0.0.1:8080/data
	cmp data "$out"
	kill "${started[0]}"
	replays_described curl
}

# bats test_tags=slow
@test "pbzip2 with two threads" {
	seq 120000 >text
	record -- pbzip2 -p2 -b1 -c text
	pbzip2 -d <"$out" | cmp - text
	replays_described pbzip2 info='.threads > 2'
}

# bats test_tags=one-kernel
@test "xz with two threads" {
	seq 120000 >text
	record -- xz -T2 -1 --block-size=100k -c text
	xz -d <"$out" | cmp - text
	replays_described xz info='.threads > 2'
}

# bats test_tags=slow
@test "redis-server under redis-benchmark, over five epochs" {
	record --epoch 300ms -- redis-server --bind 127.0.0.1 --port 6390 --save '' &
	started+=($!)
	await redis-cli -p 6390 ping
	for test in set get incr lpush sadd; do
		redis-benchmark -p 6390 -q -n 600 -c 4 -r 1000 -t "$test"
		sleep 0.3
	done
	[[ $(redis-cli -p 6390 llen mylist) == 600 ]]
	redis-cli -p 6390 shutdown nosave
	wait "${started[0]}"
	replays_described redis info='[.epoch_list[] | select(.end == "time")] | length >= 5'
}

# bats test_tags=one-kernel
@test "a bash pipeline" {
	record -- bash -c 'seq 3 | wc -l; head -c 3000 /dev/urandom | od -An -tu1 -w1 -v |
		sort -n | uniq -c | sort -rn | head -n 3; echo "${PIPESTATUS[0]} $(date +%N) $RANDOM"'
	mapfile -t lines <"$out"
	[[ ${#lines[@]} == 5 && ${lines[0]} == 3 && ${lines[4]} == "0 "* ]]
	replays_described pipeline translate=yes
}

# bats test_tags=one-kernel
@test "nginx with two workers under wrk" {
	head -c 3000 /dev/urandom >data
	cat >nginx.conf <<-EOF
		daemon off; user root; worker_processes 2; pid $PWD/pid; events {}
		http {
			log_format worker \$pid:\$status; access_log /dev/stdout worker;
			server { listen 127.0.0.1:8081 reuseport; root $PWD; }
		}
	EOF
	# The workers append to it, so that none overwrites another's line.
	rrctl record -q -o "$file" -- nginx -e stderr -c "$PWD/nginx.conf" >>"$out" 3>&- &
	started+=($!)
	await curl -fsS -o fetched http://127.0.0.1:8081/data
	cmp data fetched
	until [[ $(sort -u "$out") == *:200$'\n'*:200 ]]; do
		run -0 wrk -t 1 -c 16 -d 1s --timeout 100s http://127.0.0.1:8081/data
		[[ $output != *@(Non-2xx|Socket errors)* ]]
	done
	kill -QUIT "$(<pid)"
	wait "${started[0]}"
	replays_whole nginx output=lines
}

# bats test_tags=one-kernel
@test "LuaJIT, which compiles traces and throws them away" {
	cat >script.lua <<-'EOF'
		local traces = 0
		jit.attach(function(what) traces = traces + (what == "stop" and 1 or 0) end, "trace")
		-- Its signal lands in compiled code.
		require("jit.profile").start("i5", function() end)
		for round = 1, 8 do
			local sum = loadstring("local s = 0 for i = 1, 2e5 do s = s + i % " .. round .. " end return s")()
			io.write(round == 8 and sum .. "\n" or "")
			jit.flush()
		end
		print(traces >= 8)
		print(os.clock(), {})
	EOF
	record -- luajit script.lua
	[[ $(<"$out") == $'700000\ntrue\n'* ]]
	replays_whole luajit translate=yes
}

# bats test_tags=slow
@test "python3 with threads and multiprocessing" {
	cat >script.py <<-'EOF'
		import multiprocessing, os, threading

		def append(name):
		    for _ in range(20000):
		        order.append(name)

		def add(number):
		    with total.get_lock():
		        total.value += number
		    return os.getpid()

		order, total = [], multiprocessing.Value("l")
		threads = [threading.Thread(target=append, args=(name,)) for name in range(3)]
		for thread in threads:
		    thread.start()
		for thread in threads:
		    thread.join()
		with multiprocessing.Pool(2) as pool:
		    workers = pool.map(add, range(20), chunksize=1)
		print(len(order), total.value)
		print(hash(tuple(order)), workers)
	EOF
	record -- python3 script.py
	[[ $(<"$out") == $'60000 190\n'* ]]
	replays python-parallel
}

# bats test_tags=one-kernel
@test "a program that segfaults, and whose executable and library are deleted" {
	cp "$programs/crash" /lib/x86_64-linux-gnu/libc.so.6 .
	LD_LIBRARY_PATH=. run -139 record -- ./crash
	replays_described crash info='.outcome.signal == 11 and .epoch_list[-1].end == "crash"'
	rm crash libc.so.6
	replays_here
}
