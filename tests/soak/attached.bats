#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What is hard to record, attached to once it is linked and has probed its CPU, or later still.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load ../guest/helpers
load go

# gated COMMAND...: launches it, and waits until it has opened the FIFO "gate" to read a line.
gated() {
	rm -f gate && mkfifo -m 666 gate
	launch "$@"
	exec {gate}>gate
	unrecorded_bytes=$(stat -c %s "$out")
}

# release: lets it run to its end, and exports that. $out keeps what it printed from the gate on.
release() {
	echo >&"$gate"
	exec {gate}>&-
	wait "${started[-1]}"
	until [[ $(rrctl status --json "$pid" | jq 'all(.threads == 0)') == true ]]; do :; done
	export_ring
	rrctl detach "$pid"
	tail -c "+$((unrecorded_bytes + 1))" "$out" >"$out.end"
	mv "$out.end" "$out"
}

# midway COMMAND...: attaches to all of it at its gate.
midway() {
	gated "$@"
	attach --tree --epoch 200ms --keep 1h
	release
}

# attached SUBJECT [MODE] [KEY=VALUE]...: before its main(), or in its checkpoint number $pass.
attached() {
	local command=("$programs/$1") name=$1
	shift

	[[ $# == 0 || $1 == *=* ]] || { command+=("$1") && name+=-$1 && shift; }
	SUBJECT_GATE=$PWD/gate SUBJECT_PASS=${pass:-0} gated "${command[@]}"
	attach --tree --epoch 10ms --keep 1h
	release
	hand_over "$name${pass:+-$pass}" "$@"
}

# at_each PASSES SUBJECT [MODE] [KEY=VALUE]...: so that it meets what was set up unrecorded.
at_each() {
	local pass

	for ((pass = 1; pass <= $1; pass++)); do
		cd "$(mktemp -d "$BATS_TEST_TMPDIR/XXXX")" || return
		attached "${@:2}"
	done
}

@test "memory, attached" {
	attached memory
	(($(stat -c %s "$file") < 4 << 20))
}

@test "heap-asan, attached" {
	attached heap-asan sound
	(($(stat -c %s "$file") < 16 << 20))
}

@test "sleepers, attached" { attached sleepers; }
@test "threads, attached" { attached threads; }
@test "family, attached" { attached family; }
@test "daemon, attached" { attached daemon; }
@test "rseq, attached" { attached rseq; }
@test "cpu, attached" { attached cpu; }
@test "futexes threads, attached" { attached futexes threads; }
@test "futexes processes, attached" { attached futexes processes; }
@test "vectors, attached" { attached vectors; }
@test "alone-static, attached" { attached alone-static; }
@test "keys, attached" { attached keys; }
@test "spin, attached" { attached spin; }
@test "interrupted increment, attached" { attached interrupted increment; }
@test "interrupted floats, attached" { attached interrupted floats; }
@test "interrupted copy, attached" { attached interrupted copy; }
@test "nested, attached" { attached nested; }
@test "signals, attached" { attached signals; }
@test "races counters, attached" { attached races counters; }
@test "races queue, attached" { attached races queue; }
@test "races spin, attached" { attached races spin; }
@test "races timer, attached" { attached races timer; }
@test "waiting, attached" { attached waiting; }
@test "calls-sockets, attached" { attached calls-sockets; }
@test "truncated, attached" { attached truncated; }
@test "jit direct, attached" { attached jit direct; }
@test "jit aliased, attached" { attached jit aliased; }
@test "plugins, attached" { attached plugins; }
@test "shared anonymous, attached" { attached shared anonymous; }
@test "shared sysv, attached" { attached shared sysv; }
@test "shared written, attached" { attached shared written; }
@test "shared twice, attached" { attached shared twice; }
@test "shared quietly, attached" { attached shared quietly; }
@test "shared traced, attached" { attached shared traced; }
@test "shared signalled, attached" { attached shared signalled; }
@test "calls-ipc, attached" { attached calls-ipc; }
@test "sandbox, attached" { attached sandbox; }
@test "letgo, attached" { attached letgo; }
@test "rdrand, attached" { attached rdrand; }
@test "unknown, attached" { attached unknown; }
@test "unseen rdrand, attached" { attached unseen rdrand diverges=rdrand; }
@test "unseen lsl, attached" { attached unseen lsl may_diverge=lsl; }
@test "unseen io_uring, attached" { attached unseen io_uring may_diverge=io_uring; }
@test "unseen aio, attached" { attached unseen aio may_diverge=AIO; }

@test "midway: memory that fork drops, that has moved, and that is vast" { at_each 9 memory; }
@test "midway: the first thread has exited" { at_each 1 threads; }
@test "midway: a thread spins on its rseq area" { at_each 1 rseq; }
@test "midway: protection keys are in force" { at_each 1 keys; }
@test "midway: signals" { at_each 2 signals; }
@test "midway: a buffer is half filled" { at_each 3 waiting; }
@test "midway: a mapped file is about to be cut short" { at_each 4 truncated; }
@test "midway: libraries have come and gone" { at_each 1 plugins; }
@test "midway: a parent spins on a file that its child will write to" { at_each 1 shared written; }
@test "midway: the same pages are mapped several times" { at_each 1 shared twice; }
@test "midway: user dispatch or a seccomp filter is in force" { at_each 2 sandbox; }
@test "midway: a lock, a memfd, a pipe or an epoll entry is held" { at_each 4 letgo; }

@test "midway: std::random_device has chosen its source" {
	midway "$programs/entropy" gate
	(($(sort -u "$out" | wc -l) == 4))
	replays entropy
}

@test "midway: process_vm_writev from an unrecorded process" {
	mkfifo requests replies
	"$programs/poked" writer 3>&- &
	started+=($!)
	attached poked target
	grep -q '^after [0-9]* spins' "$out"
}

@test "midway: a mapping that an unrecorded process writes to" {
	{ await grep -q mapped "$out" && printf x 1<>shared; } 3>&- &
	started+=($!)
	attached shared stranger may_diverge='shared memory|unrecorded process'
	grep -qx "a stranger wrote x" "$out"
}

@test "midway: a pipeline" {
	midway bash -c '{ seq 3; read -r _ <gate; seq 4 5000; } | sort -R | tee shuffled | wc -l
		head -n 1 shuffled'
	[[ $(<"$out") == $'5000\n'"$(head -n 1 shuffled)" ]]
	replays pipeline info='.processes >= 5'
}

@test "midway: a job on a terminal gets Ctrl-Z, fg and Ctrl-C" {
	gated "$programs/typist" 'prompt> ' $'cat gate - | sed -u s/ping/pong/\nping 1\n' \
		'pong 1' $'\cZ' Stopped '' 'prompt> ' $'fg\nping 2\n' 'pong 2' $'\cC' \
		'prompt> ' $'echo "status $?"; exit\n' 'status 130' ''
	attach --tree --epoch 200ms --keep 1h
	# The terminal's echo may be on its way yet.
	unrecorded_bytes=0 release
	replays job-running output=end info='.processes == 4'
}

@test "midway: a job that Ctrl-Z has stopped gets fg and Ctrl-C" {
	gated "$programs/typist" 'prompt> ' $'sed -u s/ping/pong/\nping 1\n' 'pong 1' $'\cZ' \
		Stopped '' 'prompt> ' $'read -r _ <gate; fg\nping 2\n' 'pong 2' $'\cC' \
		'prompt> ' $'echo "status $?"; exit\n' 'status 130' ''
	attach --tree --epoch 200ms --keep 1h
	unrecorded_bytes=0 release
	replays job-stopped output=end info='.processes == 3'
}

@test "midway: a setuid program gets its privileges, and the recording ends before it" {
	go_public /usr/bin/id
	chmod u+s id
	gated setpriv --reuid 1234 --regid 1234 --clear-groups \
		sh -c 'read -r _ <gate; ./id -u; echo between; exec ./id -u'
	attached+=("$pid")
	as 1234 ./rrctl attach -q "$pid"
	release
	[[ $(<"$out") == $'0\nbetween\n0' ]]
	echo between >"$out"
	replays setuid says='gained privileges'
}

contained=(unshare --map-root-user --pid --fork --mount-proc sh -c
	'mount -t tmpfs own /mnt && read -r _ <gate && cd /mnt && echo $$ && cp "$0" . && ./threads')

@test "midway: a tree that reaches into other PID, mount and user namespaces" {
	midway "${contained[@]}" "$programs/threads"
	[[ $(<"$out") == $'1\n'*order* ]]
	replays namespaces-tree
}

@test "midway: process 1 of such namespaces, from outside" {
	gated "${contained[@]}" "$programs/threads"
	pid=$(pgrep -P "$pid")
	attach --epoch 200ms
	release
	[[ $(<"$out") == $'1\n'*order* ]]
	replays namespaces-init info=".pid == $pid"
}

traced=(strace -f -qq -e 'trace=execve,read,write,exit_group' -e signal=none -o trace
	sh -c 'read -r _ <gate; date +%N; date +%N; true')

calls_traced() {
	grep -oP '^\d+ +\K\w+(?=\()' trace | sort | uniq -c
}

@test "midway: strace sees the same calls, whether it is recorded too or not" {
	echo >gate
	"${traced[@]}"
	calls_traced >plain
	grep -qx ' *2 write' plain

	# Replay prints what went to the first process's stdout, and strace gives its own up.
	midway sh -c '"$@"; exit' sh "${traced[@]}"
	calls_traced | diff plain -
	replays strace-tree

	gated "${traced[@]}"
	pid=$(pgrep -P "$pid")
	attach --epoch 200ms
	release
	calls_traced | diff plain -
	replays strace-tracee
}

@test "midway: strace attaches to a recorded process, and leaves it" {
	serve
	attach
	strace -o trace -p "$pid" 3>&- &
	started+=($!)
	await grep -q '^read' trace
	order ping
	kill -INT $!
	wait $! || true
	grep -q '^write(1, "ping' trace
	order ping
	last_order 0 exit 0
	export_ring
	replays strace-later
}

@test "midway: two processes write to SQLite in WAL mode" {
	inserts() {
		for _ in {1..20}; do echo "insert into t values ($1, random());"; done
	}
	sqlite3 app.db 'pragma journal_mode = wal; create table t(writer, r)'
	mkfifo ready go
	# Both have the log's index mapped when the second reaches the gate.
	{ inserts 1 && echo '.shell : >ready; : <go' && inserts 1; } >1.sql
	{ inserts 2 && echo '.shell : <ready; read -r _ <gate; : >go' && inserts 2; } >2.sql
	midway sh -ec 'sql() { sqlite3 -bail -cmd ".timeout 100000" app.db "$@"; }
		sql <1.sql & sql <2.sql; wait $!
		sql "pragma integrity_check; select count(*) from t; select group_concat(writer), max(r) from t"'
	[[ $(<"$out") == $'ok\n80\n'* ]]
	replays sqlite-wal translate=yes
}

@test "midway: Go, with goroutines that only a signal can preempt" {
	go_build "$BATS_TEST_DIRNAME/spinners.go"
	midway ./spinners gate
	grep -qE '^spins( [0-9]+){3}$' "$out"
	replays go info='.threads > 2'
}

@test "midway: LuaJIT runs the traces that it has, and compiles more" {
	cat >script.lua <<-'EOF'
		local traces = 0
		jit.attach(function(what) traces = traces + (what == "stop" and 1 or 0) end, "trace")
		local function summer(modulus)
			return loadstring("local s = 0 for i = 1, 2e5 do s = s + i % " .. modulus .. " end return s")
		end
		local old = summer(8)
		old()
		local before = traces
		io.open("gate"):read()
		-- Its signal lands in compiled code.
		require("jit.profile").start("i5", function() end)
		print(old())
		for modulus = 1, 4 do
			summer(modulus)()
			jit.flush()
		end
		print(before > 0 and traces >= before + 4)
		print(os.clock(), {})
	EOF
	midway luajit script.lua
	[[ $(<"$out") == $'700000\ntrue\n'* ]]
	replays luajit translate=yes
}

@test "midway: Node runs the code that it has compiled, and starts a worker" {
	cat >script.js <<-'EOF'
		const { Worker, isMainThread, parentPort } = require('worker_threads');

		function primes(limit) {
			let count = 0;
			for (let n = 2; n < limit; n++) {
				let d = 2;
				while (d * d <= n && n % d) d++;
				count += d * d > n;
			}
			return count;
		}

		if (isMainThread) {
			primes(100000);
			require('fs/promises').readFile('gate').then(() => {
				new Worker(__filename).once('message', count =>
					console.log(`${count} ${primes(100000)}\n${Math.random()} ${Date.now()}`));
			});
		} else {
			parentPort.postMessage(primes(50000));
		}
	EOF
	midway node script.js
	[[ $(<"$out") == $'5133 9592\n'* ]]
	replays node info='.threads > 4'
}

@test "midway: a 32-bit call ends the recording and says so" {
	SUBJECT_GATE=$PWD/gate midway "$programs/other-abi"
	[[ $(<"$out") == $'before\nafter' ]]
	echo before >"$out"
	replays other-abi says='32-bit code' info='.outcome.reason == "abi"'
}

@test "midway: so does a jump into 32-bit code" {
	SUBJECT_GATE=$PWD/gate midway "$programs/unseen" 32-bit
	grep -q "^counted to [0-9]" "$out"
	out=/dev/null hand_over far-jump says='32-bit code' may_diverge='32-bit code'
}

@test "midway: a 32-bit program is refused, and runs on" {
	# open(argv[1], O_RDONLY); exit(read(fd, stack, 1) - 1)
	command as --32 -o small.o <<-'EOF'
		.globl _start
		_start: mov $5, %eax; mov 8(%esp), %ebx; xor %ecx, %ecx; int $0x80
		mov %eax, %ebx; mov $3, %eax; mov %esp, %ecx; mov $1, %edx; int $0x80
		lea -1(%eax), %ebx; mov $1, %eax; int $0x80
	EOF
	ld -m elf_i386 -o small small.o
	gated ./small gate
	run ! rrctl attach "$pid"
	[[ $output == *"it is a 32-bit program"* ]]
	echo >&"$gate"
	wait "$pid"
}

# own_copies: starts a shell whose program and C library are files of this test's.
own_copies() {
	cp /bin/dash /lib/x86_64-linux-gnu/libc.so.6 .
	LD_LIBRARY_PATH=. gated ./dash -c 'read -r _ <gate; echo "$$"'
}

# As a package upgrade does it.
replace_copies() {
	for name in dash libc.so.6; do
		echo other >new && mv new "$name"
	done
}

@test "midway: the program and its library were replaced before the attach" {
	own_copies
	replace_copies
	attach
	release
	replays replaced-before
}

@test "midway: they are replaced after it" {
	own_copies
	attach
	replace_copies
	release
	replays replaced-after
}

@test "midway: they are overwritten once it has ended, though its ring is kept" {
	own_copies
	attach
	echo >&"$gate"
	wait "$pid"
	until [[ $(state .state) == dead ]]; do :; done
	export_ring
	cp /bin/true dash
	echo other >libc.so.6
	replays overwritten-after-export
	export_ring
	hand_over overwritten-before-export may_diverge='(dash|libc.so.6) was (changed|written to)'
}
