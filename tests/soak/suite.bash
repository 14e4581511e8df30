# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2016,SC2154 # helpers.bash sets variables; scripts expand their own
# Runs other projects' tests twice, and compares. The file that loads this defines "outcome LOG",
# which prints the lines of a log that must not depend on the run.

load ../guest/helpers

# shellcheck disable=SC2034 # for bats
BATS_TEST_TIMEOUT=300

# plainly COMMAND...: sets $plain to its outcome.
plainly() {
	local status=0

	"$@" >"$out" 2>&1 3>&- || status=$?
	plain=$(outcome "$out" && echo "status $status")
	printf 'unrecorded:\n%s\n' "$plain"
}

# recorded_alike SUITE LEAST NAME COMMAND...: the outcome must be $plain.
recorded_alike() {
	local status=0 expectations=(suite="$1 $2" output=lines) name cause

	record -- sh -c 'exec "$@" 2>&1' sh "${@:4}" || status=$?
	while read -r name cause; do
		[[ $name != "$1/$3" ]] || expectations+=(may_diverge="$cause")
	done <"$BATS_TEST_DIRNAME/divergences"
	hand_over "$3" "${expectations[@]}"
	printf 'recorded:\n%s\n' "$(tail -n 40 "$out")"
	diff - <(outcome "$out" && echo "status $status") <<<"$plain"
}
