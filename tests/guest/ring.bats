#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The ring's limits, and what a file holds of it.
# shellcheck disable=SC2016,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load helpers

@test "--keep 3epochs replays from a checkpoint in mid-run" {
	record --keep 3epochs --epoch 10ms -- "$programs/rewrite" 2 20
	[[ $(info '"\(.epochs) \(.first_epoch > 10)"') == "3 true" ]]
	run -0 --separate-stderr rrctl replay "$file"
	[[ $stderr == *"begins in mid-run"* && $output == *"round 20: "* && $output != *"round 1: "* ]]
	tail -n "${#lines[@]}" "$out" >"$out.end" && mv "$out.end" "$out"
	replays keep
}

@test "--keep with a duration covers it, also in a program with threads" {
	{
		await grep -qs "tick 200 " "$out"
	} | record --keep 300ms --epoch 50ms -- "$programs/ticker"
	[[ $(info '.first_epoch > 1 and .duration_ns >= 3e8') == true ]]
	[[ $(info '[.epoch_list[1:][].duration_ns] | add < 3e8') == true ]]
	rrctl replay "$file" >end
	[[ -s end ]]
	tail -c "$(stat -c %s end)" "$out" | cmp - end
}

@test "--max-memory wins over --keep" {
	record --keep 1h --max-memory 16M --epoch 10ms -- "$programs/rewrite" 4 12
	[[ $(info '.first_epoch > 1 and .peak_memory_bytes <= 16 * 1048576') == true ]]
	(($(info .peak_memory_bytes) > 8 << 20))
	rrctl replay -q "$file"
}

@test "without --keep, the program waits for a slow writer and no epoch is lost" {
	mkfifo pipe
	{ sleep 2 && cat; } <pipe >"$file" 3>&- &
	rrctl record -q -o pipe --max-memory 8M --epoch 10ms -- "$programs/rewrite" 2 15 >"$out"
	wait $!
	[[ $(info '.peak_memory_bytes <= 8 * 1048576 and .limits == []') == true ]]
	hand_over slow
}

@test "an unchanged page is stored once" {
	record --epoch 10ms -- "$programs/rewrite" 4 20 still
	(($(info .epochs) >= 20 && $(stat -c %s "$file") < 6 << 20))
	hand_over still
}

@test "a read that does not fit in the log leaves a named gap" {
	head -c 8M /dev/zero >data
	record --max-memory 4M -- dd if=data of=copy bs=8M status=none
	cmp data copy
	[[ $(info '.shortages == 1 and (.limits[0] | contains("lack of memory"))') == true ]]
	replays shortage
}
