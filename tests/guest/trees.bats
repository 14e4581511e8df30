#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Children, pipelines, terminals and namespaces.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load helpers

# job_control COMMAND: types it, stops it, resumes it and interrupts it. It answers ping with pong.
job_control() {
	keys=(
		'prompt> ' "$1"$'\nping 1\n' 'pong 1' $'\cZ' Stopped '' 'prompt> ' $'fg\nping 2\n'
		'pong 2' $'\cC' 'prompt> ' $'echo "status $?"; exit\n' 'status 130' ''
	)
}

@test "fork, vfork, posix_spawn, clone3, CLONE_VM, and exec from a second thread and from the last" {
	subject family
	[[ $(cut -d ' ' -f 1 "$out" | xargs) == \
		"grandchild fork vfork posix_spawn clone3 CLONE_VM exec leaderless" ]]
	replays family translate=yes says='identical: [0-9]+ processes' info='.stalls == 0'
	(($(rrctl ps --json "$file" | jq length) > 0))
}

# bats test_tags=one-kernel
@test "a daemon is recorded after the command has gone" {
	subject daemon
	grep -q "^daemon .* adopted by 1$" "$out"
	replays_whole daemon translate=yes
}

# bats test_tags=one-kernel
@test "Ctrl-Z, fg and Ctrl-C in a recorded shell" {
	job_control 'sed s/ping/pong/'
	record -- "$programs/typist" "${keys[@]}"
	replays job-control translate=yes
}

# bats test_tags=slow
@test "Ctrl-Z, fg and Ctrl-C on rrctl itself" {
	job_control "rrctl record -q -o ${file@Q} -- sed s/ping/pong/"
	"$programs/typist" "${keys[@]}" 3>&-
	printf 'pong %s\n' 1 2 >"$out"
	replays job info='.outcome.signal == 2'
}

# bats test_tags=one-kernel
@test "a program enters other PID, mount and user namespaces" {
	record -- unshare --map-root-user --pid --fork --mount-proc \
		sh -c 'echo $$; mount -t tmpfs own /mnt && cd /mnt && "$0"' "$programs/threads"
	[[ $(<"$out") == $'1\n'*order* ]]
	replays namespaces-entered
}

# bats test_tags=one-kernel
@test "rrctl itself runs in other PID and mount namespaces" {
	unshare --pid --fork --mount-proc \
		rrctl record -q -o "$file" -- sh -c 'echo $PPID; date +%N; true' >"$out" 3>&-
	[[ $(<"$out") == $'1\n'* ]]
	replays_whole namespaces-inside
}

# bats test_tags=slow
@test "strace -f works inside a recording" {
	local command=(strace -f -qq -e 'trace=execve,write,exit_group' -e signal=none -o trace
		sh -c 'date +%N; date +%N; true')

	"${command[@]}"
	mv trace plain
	record -- "${command[@]}"
	diff <(grep -oE '^[0-9]+ +\w+\(' plain | tr -d '0-9 ') <(grep -oE '^[0-9]+ +\w+\(' trace | tr -d '0-9 ')
	(($(grep -c ' write(1, ' trace) == 2))
	replays strace-inside
}

# bats test_tags=one-kernel
@test "a program that has run can be overwritten, and each version replays" {
	record --keep 1h -- sh -ec 'cp /bin/date program; ./program +%N; cp /bin/echo program; ./program echo'
	[[ $(<"$out") == [0-9]*$'\necho' ]]
	replays_whole overwritten
}

# bats test_tags=one-kernel
@test "a child of vfork is not shown with the descriptors of the one before" {
	record -- python3 -S -c 'import os
for _ in range(8):
    actions = [(os.POSIX_SPAWN_OPEN, 1, "/dev/zero", os.O_WRONLY, 0)]
    os.waitpid(os.posix_spawn("/bin/true", ["true"], {}, file_actions=actions), 0)'
	run -0 rrctl dump -e trace=close "$file"
	[[ $(grep -c 'close(1<' <<<"$output") == 8 && $output != *'close(1</dev/zero'* ]]
}
