#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Recordings that were altered on purpose diverge; files that are not whole are refused by name.
# shellcheck disable=SC2154 # "run --separate-stderr" sets $stderr

load recordings

# refused FILE REASON: by every command that reads one.
refused() {
	local command

	for command in replay trace dump io verify info ps; do
		run -1 --separate-stderr rrctl "$command" "$1"
		[[ $stderr == *"rrctl $command: "*"$1"*"$2"* ]]
	done
}

@test "altered: input diverges where it is written out, and is never shown" {
	tamper input=second:SECOND
	rrctl verify altered.rrctl
	run -3 --separate-stderr rrctl replay altered.rrctl
	[[ $output == "first line" ]]
	# The calls are read, write, read, write.
	epoch=$(about '[.epoch_list[] | select(.first_event <= 4)][-1].number')
	[[ $stderr == *"diverged in epoch $epoch, thread $(about .pid), at event 4 (write): "* ]]
	[[ $stderr == *"12 bytes written to descriptor 1 are not the recorded ones"* ]]
	[[ $stderr != *identical:* ]]
}

@test "altered: a register diverges at its event, with both values" {
	tamper register
	run -3 rrctl replay altered.rrctl
	[[ $output =~ "at event 1 ("[a-z]+"): register r"[a-z0-9]+" is "([0-9a-fx]+)", but was recorded as "([0-9a-fx]+) ]]
	(((BASH_REMATCH[1] ^ BASH_REMATCH[2]) == 1))
}

@test "altered: a register that only the closing checkpoint has diverges there" {
	tamper checkpoint
	run -3 rrctl replay altered.rrctl
	[[ $output == *"epoch $(about .last_epoch), "*"(the closing checkpoint): the base of FS"* ]]
}

@test "altered: memory that only the closing checkpoint has diverges there" {
	tamper memory
	run -3 rrctl replay altered.rrctl
	[[ $output == *"epoch $(about .last_epoch), "*"(the closing checkpoint): memory at 0x"* ]]
}

@test "altered: --keep-going plays the other epochs, and still ends with 3" {
	tamper input=second:SECOND
	run -3 --separate-stderr rrctl replay --keep-going altered.rrctl
	[[ $output == $'first line\nthird line' ]]
	[[ $stderr == *"1 epoch diverged, $(about '.epochs - 1') replayed identically" ]]
}

@test "altered: --json has the divergence" {
	tamper input=second:SECOND
	run -3 --separate-stderr rrctl replay --json altered.rrctl
	jq -e --argjson pid "$(about .pid)" '.identical == false and (.divergences | length == 1 and
		(.[0] | .thread == $pid and .event == 4 and .event_name == "write"))' <<<"$output"
}

@test "damaged: an empty file" {
	: >empty
	refused empty "is empty"
}

@test "damaged: a file of another kind" {
	echo x >short
	refused short "is not an rrctl recording"
	refused "$BASH" "is not an rrctl recording"
}

@test "damaged: a folder, a FIFO with no writer, or nothing at all" {
	mkdir folder
	mkfifo fifo
	refused folder "not a regular file"
	refused fifo "not a regular file"
	refused missing "No such file"
}

@test "damaged: a newer format" {
	tamper version
	refused altered.rrctl "newer than this rrctl"
	[[ $stderr == *"hint: upgrade"* ]]
}

@test "damaged: a flipped bit, wherever it is, and nothing is played" {
	size=$(stat -c %s echo.rrctl)
	for offset in 0 8 $(seq 24 $((size / 16)) $((size - 1))) $((size - 64)) $((size - 1)); do
		cp echo.rrctl flipped
		flip flipped "$offset"
		refused flipped "is damaged"
		[[ -z $(rrctl replay flipped 2>/dev/null) ]]
	done
}

@test "damaged: a truncated file, wherever it was cut" {
	size=$(stat -c %s echo.rrctl)
	for length in $(seq 1 $((size / 16)) $((size - 1))) $((size - 64)) $((size - 1)); do
		head -c "$length" echo.rrctl >part
		refused part "is incomplete"
	done
}

@test "damaged: a truncated file plays its whole epochs, and ends with 1" {
	# Past the seal, the ending and the farewell, into the entry of the last epoch.
	head -c -350 echo.rrctl >part
	run -1 --separate-stderr rrctl replay part
	[[ $output == $'first line\nsecond line\nthird line' ]]
	[[ $stderr == *"identical: $(about '.epochs - 1') epochs"*"part is incomplete"* ]]
	run -1 --separate-stderr rrctl replay --json part
	jq -e '.identical and .complete == false' <<<"$output"
}

@test "damaged: verify --json says what is wrong" {
	flip echo.rrctl 100
	run -1 --separate-stderr rrctl verify --json echo.rrctl
	jq -e '.intact == false and (.error | contains("is damaged"))' <<<"$output"
}
