#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What the other tests need of the guest itself.
# shellcheck disable=SC2154 # helpers.bash sets variables

load helpers

# Under QEMU 7.2, one patch in fifty leaves a stale breakpoint, which would end or hang the guest.
@test "the kernel survives patching the code that another CPU is running" {
	local key=/proc/sys/kernel/sched_schedstats

	[[ -e $key ]] || skip "this kernel has no statistics of its scheduler to switch"
	(($(nproc) > 1)) || skip "there is one CPU"
	launch taskset -c 1 perl -e 'syscall 24 while 1' # sched_yield
	taskset -c 0 sh -ec "for round in \$(seq 150); do echo 1 >$key; echo 0 >$key; done"
	kill -0 "$pid"
	[[ $(<"$key") == 0 ]]
}
