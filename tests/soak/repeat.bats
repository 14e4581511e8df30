#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each run has another schedule, and a mistake in the recorder may show in only a few.
# The host replays them afterwards, many times faster than a guest would.
# shellcheck disable=SC2154 # helpers.bash sets variables

load ../guest/helpers

runs=16

# again_and_again SUBJECT
again_and_again() {
	for ((run = 0; run < runs; run++)); do
		record --force --epoch "$((RANDOM % 20 + 5))ms" -- "$programs/$1"
		hand_over "$1-$run"
	done
}

@test "threads, again and again" {
	again_and_again threads
}

@test "waiting calls, again and again" {
	again_and_again waiting
}

@test "signals, again and again" {
	again_and_again signals
}

@test "moves between CPUs, again and again" {
	again_and_again cpu
}

@test "killing the recorder or the program at any moment harms nothing else" {
	for ((run = 0; run < runs; run++)); do
		rm -f input "$out" && mkfifo input
		rrctl record -qfo "$file" --epoch 5ms -- "$programs/ticker" <input >"$out" 3>&- &
		started=("$!")
		exec 4>input
		await grep -q "tick 1 " "$out"
		program=$(<"/proc/${started[0]}/task/${started[0]}/children")
		sleep "0.$((RANDOM % 300 + 100))"
		if ((run % 2)); then
			kill -KILL "${started[0]}"
			exec 4>&-
			await grep -q unharmed "$out"
		else
			kill -KILL "${program%% *}"
			wait "${started[0]}" || [[ $? == 137 ]]
			exec 4>&-
			rrctl replay -q --from "$(info .last_epoch)" "$file"
		fi
	done
}
