#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Code in a recording opens no file, uses no socket and signals no process, whichever way it tries.
# tests/unit/confine.c has the second line of defence.

load recordings

unset DEBUGINFOD_URLS

deeds=(file socket signal)
# Natively, in a process that can be copied, and translated. The others run it in one of those ways.
usual=(replay 'debug -e -d true' diagnose)
others=('replay --translate' trace races 'io --sent' 'core --force -o out' 'redact --force -o out'
	'cut --target forged --force -o out')

intrude() {
	"$RRCTL_BUILD/tests/tools/intrude" "$@"
}

# thwarted ROUTE VERDICT [COMMAND...]: they take turns at the deeds. Replay's verdict shows that it ran.
thwarted() {
	local commands=("${usual[@]}" "${@:3}") i status said

	for i in "${!commands[@]}"; do
		status=0
		# shellcheck disable=SC2086 # it has its options
		said=$(intrude "$1" "${deeds[i % 3]}" rrctl ${commands[i]} intruder.rrctl 2>&1) || status=$?
		echo "$1, ${commands[i]}: $status: $said"
		[[ $said != *breach:* && $status == [013] ]]
		((i > 0)) || [[ $said =~ $2 ]]
	done
}

@test "confined: each deed is seen when nothing prevents it" {
	for deed in "${deeds[@]}"; do
		run intrude syscall "$deed"
		[[ $output == "breach: $deed" ]]
	done
}

@test "confined: a call that the log has is not made" {
	thwarted syscall identical: "${others[@]}"
	run -0 intrude syscall file rrctl debug intruder.rrctl -- -nx -batch -ex stepi -ex continue
	[[ $output == *"No more reverse-execution history"* && $output != *breach:* ]]
}

# deeds_of COMMAND...: which of meddle()'s it does.
deeds_of() {
	rm -f intruded
	setsid -w bash -c 'trap "echo signal" WINCH; ulimit -c 0; "$@" 9>written >&2; :' - "$@" 2>said
	[[ ! -e intruded ]] || echo file
	[[ ! -s written ]] || echo descriptor
}

@test "confined: a path that is reconstructed is followed without its deeds" {
	[[ $(deeds_of "$RRCTL_BUILD/tests/programs/failures" meddler | xargs) == "signal file descriptor" ]]
	from_guest failure-meddler
	rrctl redact -o path failure-meddler.rrctl
	[[ ! $(deeds_of rrctl reconstruct -o out path) ]]
	rrctl dump out/recording.rrctl | grep -F 'kill(0, SIGWINCH'
}

# A CPU or a kernel may lack any of these, and then it faults.
@test "confined: the 32-bit calls and the vsyscall page lead nowhere" {
	for route in int80 sysenter compat; do
		thwarted "$route" 'the thread (called|raised)'
	done
	thwarted vsyscall 'Bad system call|the thread raised'
}

@test "confined: the replayer's own code and data are of no use" {
	thwarted stub 'the thread called creat'
	thwarted annex 'the thread called creat'
	thwarted journal 'the thread called creat' "${others[@]}"
}
