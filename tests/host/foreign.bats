#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What the guest tests recorded replays here: on another CPU, without the module or root.

bats_require_minimum_version 1.5.0

setup() {
	public=$(mktemp -d)
	chmod 755 "$public"
	cp "$RRCTL_BUILD/rrctl" "$public"
	unprivileged=()
	((EUID)) || unprivileged=(setpriv --reuid 65534 --regid 65534 --clear-groups)
}

teardown() {
	rm -r "$public"
}

# replay_all SERIES
replay_all() {
	local recordings=("$RRCTL_TEST_OUT/$1".*/*.rrctl) recording failed=()

	[[ -e ${recordings[0]} ]] || skip "the guest tests have not run on $1"
	for recording in "${recordings[@]}"; do
		install -m 644 "$recording" "$public/recording"
		"${unprivileged[@]}" "$public/rrctl" verify "$public/recording" >/dev/null &&
			"${unprivileged[@]}" "$public/rrctl" replay "$public/recording" >"$public/out" &&
			cmp "$public/out" "${recording%.rrctl}.out" || failed+=("$recording")
	done
	echo "failed: ${failed[*]}"
	((!${#failed[@]}))
	[[ $("$public/rrctl" replay --json "$public/recording" | jq .same_cpu) == false ]] ||
		skip "they replay, but the guest had this machine's CPU"
}

@test "recordings from 6.1 replay on the host, as an ordinary user" {
	replay_all 6.1
}

@test "recordings from 6.12 replay on the host, as an ordinary user" {
	replay_all 6.12
}
