#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The ring's limits, and what a file holds of it.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load helpers

# bats test_tags=one-kernel
@test "--keep 3epochs replays from a checkpoint in mid-run" {
	record --keep 3epochs --epoch 10ms -- "$programs/rewrite" 2 20
	replays keep output=end says='begins in mid-run' info='.epochs == 3 and .first_epoch > 10'
}

# bats test_tags=slow
@test "--keep with a duration covers it, also in a program with threads" {
	{
		await grep -qs "tick 200 " "$out"
	} | record --keep 300ms --epoch 50ms -- "$programs/ticker"
	replays span output=end info='.first_epoch > 1 and .duration_ns >= 3e8' \
		info='[.epoch_list[1:][].duration_ns] | add < 3e8'
}

# bats test_tags=one-kernel
@test "--max-memory wins over --keep" {
	record --keep 1h --max-memory 16M --epoch 10ms -- "$programs/rewrite" 1 24
	replays budget output=end info='.first_epoch > 1' \
		info='.peak_memory_bytes / 1048576 | . > 8 and . <= 16'
}

# bats test_tags=slow
@test "without --keep, the program waits for a slow writer and no epoch is lost" {
	mkfifo pipe
	{ sleep 2 && cat; } <pipe >"$file" 3>&- &
	rrctl record -q -o pipe --max-memory 8M --epoch 10ms -- "$programs/rewrite" 2 15 >"$out"
	wait $!
	replays slow info='.peak_memory_bytes <= 8 * 1048576 and .limits == []'
}

# bats test_tags=slow
@test "a pause that has to wait for a stalled writer can be resumed" {
	mkfifo pipe
	{ await test -e flowing && cat; } <pipe >"$file" 3>&- &
	launch rrctl record -q -o pipe --max-memory 8M --epoch 10ms -- "$programs/rewrite" 2 100000000
	await pgrep -x -P "$pid" rewrite
	pid=$(pgrep -x -P "$pid" rewrite)
	started+=("$pid")
	sleep 2
	rrctl pause --recording "$pid" || true
	sleep 3
	touch flowing
	sleep 2
	rrctl resume "$pid"
	rrctl checkpoint "$pid"
}

# bats test_tags=one-kernel
@test "an unchanged page is stored once" {
	record --epoch 10ms -- "$programs/rewrite" 4 20 still
	(($(stat -c %s "$file") < 6 << 20))
	replays still info='.epochs >= 20'
}

# bats test_tags=one-kernel
@test "a read that does not fit in the log leaves a named gap" {
	head -c 8M /dev/zero >data
	record --max-memory 4M -- dd if=data of=copy bs=8M status=none
	cmp data copy
	replays shortage info='.shortages == 1 and (.limits[0] | contains("lack of memory"))'
}

# bats test_tags=one-kernel
@test "a ring refers to a file at rest, keeps it from the process's own change, and names another's" {
	head -c 1M /usr/bin/python3 | tee own >other
	touch -d yesterday own other
	serve
	attach --epoch 1h --keep 9epochs
	order study own
	order truncate own
	rrctl checkpoint "$pid"
	(($(state .memory_bytes) < 4 << 20))
	export_ring
	replays referred info='.log_bytes > 8 * 1024 * 1024'
	order study other
	echo more >>other
	export_ring
	replays referred-lost diverges='other was changed before it could be saved'
}

# bats test_tags=one-kernel
@test "a change that leaves a referred file's size and time is named too" {
	head -c 1M /usr/bin/python3 >data
	touch -d 2020-01-01 data
	serve
	attach --epoch 1h
	order study data
	echo forgery | dd of=data bs=1 seek=700000 conv=notrunc status=none
	touch -d 2020-01-01 data
	export_ring
	replays referred-forged diverges='data was changed before it could be saved'
	for command in dump 'io -o received'; do
		# shellcheck disable=SC2086 # a command and its options
		rrctl $command "$file" 2>&1 >/dev/null | grep 'data was changed before it could be saved'
	done
	[[ $(cat received/* | wc -c) -gt 1000000 ]]
	run -1 grep -r forgery received
}

# bats test_tags=one-kernel
@test "the open epochs' copies of shared memory count towards the machine's budget" {
	local share=/sys/module/rrctl/parameters/machine_percent before shortages=()

	before=$(<"$share")
	echo 1 >"$share"
	for _ in 1 2; do
		serve
		order share "$(awk '/^MemTotal/ { print int($2 / 100 * 0.7) }' /proc/meminfo)"
		attach --epoch 1h || true
		shortages+=("$(state .shortages)")
	done
	echo "$before" >"$share"
	[[ ${shortages[*]} == '0 1' ]]
}

# bats test_tags=slow
@test "a checkpoint that fits once the oldest epoch has gone is taken" {
	local share=/sys/module/rrctl/parameters/machine_percent before

	before=$(<"$share")
	echo 1 >"$share"
	serve
	order share "$(awk '/^MemTotal/ { print int($2 / 100 * 0.44) }' /proc/meminfo)"
	attach --epoch 1h
	for _ in 1 2 3; do
		order reshare
		rrctl checkpoint "$pid" || true
	done
	order reshare
	export_ring || true
	echo "$before" >"$share"
	replays reshared output=end info='.unclosed_epochs == 0 and .shortages == 0'
}

# bats test_tags=slow
@test "the duplicates of an epoll do not each cost a checkpoint all of its entries" {
	serve
	order epolls 500
	attach --epoch 1h
	rrctl checkpoint "$pid"
	(($(state .memory_bytes) < 2 << 20))
}

# bats test_tags=slow
@test "a call that would fill too much scratch is irrevocable" {
	serve
	attach --epoch 1h
	order gulp
	[[ $(rrctl status "$pid") == *recvfrom* ]]
}
