# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# When a test times out, bats 1.8 signals only its children, with "pkill -P". A command under "run"
# is a grandchild, so it would live on and hold up the whole suite. This stands in for that one
# call, and kills every descendant.

timeout_pkill() {
	if [[ ${FUNCNAME[1]:-} != bats_kill_childprocesses_of ]]; then
		command pkill "$@"
		return
	fi
	local self=$BASHPID generation=$2 descendants=()

	while generation=$(pgrep -P "${generation//$'\n'/,}" | grep -vx "$self"); do
		mapfile -t -O "${#descendants[@]}" descendants <<<"$generation"
	done
	kill -KILL "${descendants[@]}"
}

# timeout_environment SECONDS: sets $timeout_variables, for env to give to bats.
timeout_environment() {
	local definition

	definition=$(declare -f timeout_pkill)
	# shellcheck disable=SC2034 # read by tests/run
	timeout_variables=("BATS_TEST_TIMEOUT=$1" "BASH_FUNC_pkill%%=() {${definition#*\{}")
}
