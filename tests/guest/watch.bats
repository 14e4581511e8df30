#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# watch, on cgroups that are laid out as systemd would.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load helpers

unit=/sys/fs/cgroup/system.slice/app.service

# restart: makes the unit's cgroup anew, and waits until the service in it is recorded.
restart() {
	[[ ! -e $unit ]] || rmdir "$unit"
	mkdir -p "$unit"
	# What the service answers as it starts is then in no recording.
	kill -STOP "$watcher"
	serve sh -c 'echo $$ >"$0/cgroup.procs" && exec "$1"' "$unit"
	kill -CONT "$watcher"
	await rrctl status --check "$pid"
	order ping
}

# bats test_tags=one-kernel
@test "watch exports requests and failures, follows restarts, and frees what is dead" {
	rrctl watch -o exports --unit app --on crash,request,failure --pipe gzip \
		--on-export 'echo "${1#exports/}" >>shipped' 3>&- &
	watcher=$!
	started+=("$watcher")

	restart
	order export 'too slow'
	await grep -q request shipped
	last_order 139 crash
	await grep -q SIGSEGV shipped
	gunzip <exports/service.SIGSEGV.*."$pid".rrctl >"$file"
	replays watched info='.marks[0] | .label == "too slow" and .requests_export'

	restart
	kill -TERM "$pid"
	wait "$pid" || true
	restart
	last_order 3 exit 3
	until [[ $(rrctl status --json) == "[]" ]]; do :; done

	restart
	kill -TERM "$watcher"
	wait "$watcher"
	run -1 rrctl status "$pid"
	order ping
	[[ $(cut -d . -f 2 shipped | xargs) == "request SIGSEGV exit3" ]]
	diff <(sort shipped) <(find exports -type f -printf "%f\n" | sort)
}
