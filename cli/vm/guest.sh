# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154,SC2034 # the settings are rrctl-vm's
# One boot: starts QEMU, joins our streams to the guest's, and follows the guest's reports.
#
# The guest reports one line at a time: "booted" before it loads the module, "running" before it
# starts the command, then "failed REASON" or, last of all, "done TOKEN STATUS".
#
# guest_run leaves:
#   guest_stage    starting, booted, running or done
#   guest_status   the command's exit status, once done
#   guest_failure  what went wrong, if the guest said so or ran out of time

guest_stage='' guest_qemu='' guest_feeder='' guest_relays=() guest_tty_settings=''

# Nothing that we start may outlive us, even if we are killed outright. Nor may it end before us, of a
# signal to the process group.
guest_tether=(setpriv --pdeathsig KILL env '--block-signal=HUP,INT,TERM')

guest_start() {
	local relay=("${guest_tether[@]}" perl "$top/cli/vm/relay.pl" "$token")

	rm -f "$work"/{stdin,signal,stdout,stderr,reports,console}
	mkfifo "$work"/{stdin,signal,stdout,stderr,reports}
	qemu_prepare
	"${relay[@]}" <"$work/stdout" &
	guest_relays=($!)
	"${relay[@]}" <"$work/stderr" >&2 &
	guest_relays+=($!)
	"${guest_tether[@]}" "${qemu[@]}" <"$work/stdin" >"$work/qemu.log" 2>&1 \
		3>"$work/stdout" 4>"$work/stderr" 5>"$work/reports" &
	guest_qemu=$!
	exec {guest_stdin}>"$work/stdin" {guest_reports}<"$work/reports"
}

# Input is left alone until the command can read it, so a failed boot consumes none.
guest_feed() {
	if ((terminal)); then
		guest_tty_settings=$(stty -g)
		stty raw -echo
	fi
	"${guest_tether[@]}" cat <&0 1>&"$guest_stdin" 2>/dev/null &
	guest_feeder=$!
	exec {guest_stdin}>&-
}

# guest_read_report DEADLINE_MS: sets $report and $detail.
guest_read_report() {
	local limit=() left_ms status=0

	if ((timeout_ms)); then
		left_ms=$(($1 - ${EPOCHREALTIME//[^0-9]/} / 1000))
		((left_ms > 0)) || left_ms=1
		printf -v 'limit[0]' -- '-t%d.%03d' $((left_ms / 1000)) $((left_ms % 1000))
	fi
	read -r "${limit[@]}" -u "$guest_reports" report detail || status=$?
	((status <= 128)) || guest_failure="the guest did not finish before the --timeout"
	return "$status"
}

guest_follow() {
	local report detail deadline_ms=$((${EPOCHREALTIME//[^0-9]/} / 1000 + timeout_ms))

	while guest_read_report "$deadline_ms"; do
		case "$guest_stage $report $detail" in
		"starting booted ")
			guest_stage=booted
			console_skip_boot
			;;
		"booted running ")
			guest_stage=running
			guest_feed
			;;
		"running done $token "*)
			guest_stage='done' guest_status=${detail#* }
			break
			;;
		*" failed "*)
			guest_failure=$detail
			break
			;;
		esac
	done
}

# guest_signal NAME: for all of the command's processes.
guest_signal() {
	echo "$1" 1<>"$work/signal"
}

# guest_await_end SECONDS: fails if the command is still running then.
guest_await_end() {
	local report='' detail

	read -r -t "$1" -u "$guest_reports" report detail || (($? <= 128)) || return 1
	[[ $report != 'done' ]] || guest_stage='done'
}

guest_kill() {
	kill -KILL "$@" 2>/dev/null || true
	wait "$@" 2>/dev/null || true
}

guest_await_output() {
	local relay

	for relay in "${guest_relays[@]}"; do
		wait "$relay" || guest_failure="the guest's output did not all arrive"
	done
	guest_relays=()
}

guest_stop() {
	local running=(${guest_qemu:+"$guest_qemu"} ${guest_feeder:+"$guest_feeder"} "${guest_relays[@]}")

	((!${#running[@]})) || guest_kill "${running[@]}"
	[[ -z $guest_tty_settings ]] || stty "$guest_tty_settings" || true
	guest_qemu='' guest_feeder='' guest_relays=() guest_tty_settings=''
}

guest_run() {
	local failure

	guest_stage=starting guest_status='' guest_failure=''
	trap 'die "cannot pass on the output of the guest"' USR1
	guest_start
	guest_follow
	if [[ $guest_stage == 'done' ]]; then
		guest_await_output
	else
		# The output is cut short, but what there is may show why.
		guest_kill "$guest_qemu"
		guest_qemu='' failure=$guest_failure
		guest_await_output
		guest_failure=$failure
	fi
	guest_stop
	exec {guest_reports}<&-
}
