#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The subjects that are hard to record, attached to once they are linked and have probed their CPU.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load ../guest/helpers

# attached SUBJECT [MODE] [KEY=VALUE]...
attached() {
	local command=("$programs/$1") name=$1 gate
	shift

	[[ $# == 0 || $1 == *=* ]] || { command+=("$1") && name+=-$1 && shift; }
	mkfifo gate
	SUBJECT_GATE=$PWD/gate launch "${command[@]}"
	exec {gate}>gate
	attach --epoch 10ms --keep 1h
	echo >&"$gate"
	wait "$pid"
	until [[ $(rrctl status --json "$pid" | jq 'all(.threads == 0)') == true ]]; do :; done
	export_ring
	hand_over "$name" "$@"
}

@test "memory, attached" { attached memory; }
@test "heap-asan, attached" { attached heap-asan sound; }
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
@test "sandbox, attached" { attached sandbox; }
@test "letgo, attached" { attached letgo; }
@test "rdrand, attached" { attached rdrand; }
@test "unknown, attached" { attached unknown; }
@test "unseen rdrand, attached" { attached unseen rdrand diverges=rdrand; }
@test "unseen lsl, attached" { attached unseen lsl may_diverge=lsl; }
@test "unseen io_uring, attached" { attached unseen io_uring may_diverge=io_uring; }
@test "unseen aio, attached" { attached unseen aio may_diverge=AIO; }
