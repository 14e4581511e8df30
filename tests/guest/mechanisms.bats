#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each way in which the kernel or the CPU reaches into a process.
# shellcheck disable=SC2016,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load helpers

@test "threads that contend, exit and outlive the first" {
	subject threads
	replays_whole threads
}

@test "waiting calls write only once their thread has the token" {
	subject waiting
	grep -qx "in mid-call the buffer has 0" "$out"
	replays waiting
}

@test "signals, faults, stops and restarted calls" {
	subject signals
	replays_whole signals
}

@test "mappings that change, and memory that fork would drop" {
	subject memory
	(($(stat -c %s "$file") < 4 << 20))
	replays_whole memory
}

@test "RDTSC, CPUID, rseq and the vDSO, across CPUs" {
	subject cpu
	replays_whole cpu
	replays_here
}

@test "RDRAND is named as the cause of a divergence" {
	subject rdrand
	run -3 rrctl replay "$file"
	[[ $output == *"possible cause: rdrand cannot be trapped"* ]]
}

@test "seccomp and user dispatch act as without us" {
	subject sandbox
	replays_whole sandbox
}

@test "strace sees the calls that it would see, and none of ours" {
	# With -D the tracer is a grandchild, and the program keeps the recorded process.
	strace -D -o plain date +%N
	record -- strace -D -o traced date +%N
	await grep -q "exited with 0" plain
	await grep -q "exited with 0" traced
	diff <(cut -d '(' -f 1 plain) <(cut -d '(' -f 1 traced)
	hand_over strace
}

@test "audit sees a call once, with its result" {
	run -0 "$RRCTL_BUILD/tests/tools/audit" rrctl record -q -o "$file" -- ls -d /
	[[ $(grep -c 'success=yes exit=2 .*comm="ls"' <<<"$output") == 1 ]]
}

@test "unknown calls cost checkpoints, not correctness" {
	subject unknown
	replays unknown \
		info='.irrevocable_calls | keys == ["ioctl", "syscall_-10", "syscall_5000", "vmsplice"]'
}

@test "a loop without calls still gets its signal and lets others run; the gaps are named" {
	subject spin
	hand_over spin
	[[ $(info .stalls) -ge 2 && $(info '.limits[]') == *"had to be interrupted"* ]]
}

@test "a holder that sleeps on another thread ends the recording, not the program" {
	subject stuck
	[[ $(<"$out") == "resolved 0" ]]
	out=/dev/null replays stuck info='.outcome.reason == "stuck"'
}

@test "checkpoints hold on to no lock, seal, segment or pipe" {
	subject letgo
	replays_whole letgo
}

@test "exec is followed; children run unrecorded, which info says" {
	subject family
	replays_whole family
	rrctl info "$file" | grep -q "2 forked children ran unrecorded"
}

@test "a 32-bit call ends the recording and says so" {
	subject other-abi
	[[ $(<"$out") == $'before\nafter' ]]
	echo before >"$out"
	replays other-abi says='32-bit code' info='.outcome.reason == "abi"'
}

@test "a mapped file that changed before it was saved is not passed off as the past" {
	cp /lib/x86_64-linux-gnu/libc.so.6 .
	LD_LIBRARY_PATH=. record --keep 1h -- /usr/bin/touch libc.so.6
	run -3 rrctl replay "$file"
	[[ $output == *"libc.so.6 was changed before it could be saved"* ]]
}

@test "/proc/self/mem, sendfile from a descriptor that is replaced, and AIO" {
	rrctl record -q -o "$file" --epoch 10ms -- "$programs/sideways" 3>&- |
		{ await test -e sleeping && sleep 1 && cat; } >"$out"
	[[ $(tail -c 3 "$out") == ELF ]]
	replays sideways info='.outcome.exit_status == 0'
}

@test "memory that another process writes to is named as the cause of a divergence" {
	record -- "$programs/shared" read
	run -3 rrctl replay "$file"
	[[ $output == *"possible cause: the process had shared memory"* ]]
}

@test "a vast shared file is given up on at once" {
	# Unlike /tmp, this file system cannot tell where its holes are.
	mkdir memory && mount -t ramfs ramfs memory
	(cd memory && record -- "$programs/shared" vast)
	umount memory
	replays vast info='.shortages > 0 and .outcome.exit_status == 0'
}

@test "a tracer that follows threads holds nobody up" {
	record -- strace -D -f -e trace=none -o /dev/null "$programs/waiting"
	replays traced-threads
}

@test "a tracer cannot take a thread out of the recording" {
	run record -- "$programs/undispatched"
	((status != 77)) || skip "this kernel's tracers cannot change user dispatch"
	((status == 0))
	replays_whole undispatched
}

@test "a process that is killed on its way into a call leaves no effects without their event" {
	for round in {1..12}; do
		run -137 record --force -- "$programs/busy"
		hand_over "killed-$round"
	done
}

@test "stdout and stderr are known under any name, and a descriptor that was redirected is not" {
	record -- sh -c 'echo out >/dev/stdout; echo err >/dev/stderr; echo other >file' 2>errors
	run -0 --separate-stderr rrctl replay "$file"
	[[ $output == out && $stderr == $'err\nrrctl replay: identical'* ]]
}

@test "a program that is never rescheduled is known to be on its CPU" {
	# Nothing may make it sleep or preempt it, so it is one file, in memory.
	cp /lib64/ld-linux-x86-64.so.2 program
	for cpu in 0 1; do
		taskset -c "$cpu" chrt --fifo 1 rrctl record -qfo "$file" -- ./program --version
		rrctl replay -q "$file"
	done
}
