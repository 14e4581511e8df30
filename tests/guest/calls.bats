#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The table describes what calls write, alone and among threads. The host replays the recordings.
# shellcheck disable=SC2030,SC2031,SC2154 # helpers.bash sets variables

load helpers

@test "output sizes that surprise: select, MSG_TRUNC, recvmmsg, SCM_RIGHTS, a fault halfway" {
	record -- "$programs/calls-sockets"
	replays_described calls-sockets
}

# bats test_tags=one-kernel
@test "System V's IPC, the newer futex calls and keys are described" {
	record -- "$programs/calls-ipc"
	replays_described calls-ipc
}

# bats test_tags=one-kernel
@test "queries about the system, the process and a tracee are described" {
	sleep 1000 3>&- &
	started+=($!)
	record -- "$programs/calls-system" $!
	replays_described calls-system
}

# bats test_tags=one-kernel
@test "requests on terminals, files and devices, direct I/O and AIO are described" {
	modprobe -a brd ext4
	mke2fs -q -F -t ext4 -O ^has_journal /dev/ram0 1M
	mkdir disk
	mount -t ext4 /dev/ram0 disk
	record -- "$programs/calls-files" /dev/ram0 disk
	umount --lazy disk
	replays_whole calls-files info='.irrevocable_calls | keys == ["io_setup"]'
}
