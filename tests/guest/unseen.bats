#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What the recorder cannot see. The program runs unharmed; replay is identical or names the cause.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load helpers

# bats test_tags=one-kernel
@test "RDRAND in code that the program wrote" {
	subject unseen rdrand
	hand_over written-rdrand diverges='rdrand|RDRAND' translate=yes
}

# bats test_tags=one-kernel
@test "lsl" {
	subject unseen lsl
	hand_over lsl may_diverge='lsl|LSL'
}

# bats test_tags=one-kernel
@test "io_uring and AIO" {
	subject unseen io_uring
	hand_over io_uring may_diverge=io_uring
	subject unseen aio
	hand_over aio may_diverge=AIO
}

# bats test_tags=one-kernel
@test "a mapping that an unrecorded process writes to" {
	{ await grep -q mapped "$out" && printf x 1<>shared; } 3>&- &
	started+=($!)
	subject shared stranger
	grep -qx "a stranger wrote x" "$out"
	hand_over stranger may_diverge='shared memory|unrecorded process'
}

# bats test_tags=one-kernel
@test "a library that an unrecorded process changed before it was saved" {
	cp /lib/x86_64-linux-gnu/libc.so.6 .
	mkfifo running go
	{ : <running && printf x >>libc.so.6 && echo >go; } 3>&- &
	started+=($!)
	LD_LIBRARY_PATH=. record --keep 1h -- sh -c ': >running; read -r _ <go; echo "$$"'
	hand_over changed-library may_diverge='libc.so.6 was (changed|written to)'
}

# bats test_tags=one-kernel
@test "a 32-bit call ends the recording and says so" {
	subject other-abi
	[[ $(<"$out") == $'before\nafter' ]]
	echo before >"$out"
	replays other-abi says='32-bit code' info='.outcome.reason == "abi"'
}

# bats test_tags=one-kernel
@test "so does a jump into 32-bit code" {
	subject unseen 32-bit
	grep -q "^counted to [0-9]" "$out"
	out=/dev/null hand_over far-jump says='32-bit code' may_diverge='32-bit code'
}
