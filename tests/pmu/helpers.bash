# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # the guests' helpers set variables
# What the tests of counters and PT share. Each plugs in a PMU of its own.

load ../guest/helpers

# For hand_over: the trace has every branch that replay takes; or it has some, and gaps.
# shellcheck disable=SC2034 # for the tests
whole_pt='pt=PT: ([1-9][0-9]*) of \1 .*; 0 gaps' partial_pt='PT: [1-9][0-9]* of .*; [1-9][0-9]* gap'


# plug [PARAMETER]...: see tests/pmu/kernel. The events of the last test may take a moment to go.
plug() {
	[[ ! -e /sys/module/test_pmu ]] || await rmmod test_pmu
	insmod "$RRCTL_BUILD/tests/pmu/$(uname -r)/test_pmu.ko" "$@"
}

# tune PARAMETER VALUE
tune() {
	echo "$2" >"/sys/module/test_pmu/parameters/$1"
}

# diagnosis CHECK: the verdict of doctor, and its words.
diagnosis() {
	rrctl doctor --json | jq -r ".[] | select(.check == \"$1\") | \"\(.verdict): \(.text)\""
}

# replay_here_says FILTER [OPTIONS]: replay in the guest is identical, and this is true of its report.
replay_here_says() {
	rrctl replay --json "${@:2}" "$file" | tee /dev/stderr | jq -e ".identical and ($1)"
}
