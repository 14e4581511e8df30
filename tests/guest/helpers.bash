# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What the guest tests share. Each test works in a folder of its own, which is in memory.

bats_require_minimum_version 1.5.0

export PATH=/usr/sbin:/usr/bin:$RRCTL_BUILD
programs=$RRCTL_BUILD/tests/programs

setup() {
	mkdir "$BATS_TEST_TMPDIR/input"
	cd "$BATS_TEST_TMPDIR/input" || return
	file=$BATS_TEST_TMPDIR/recording.rrctl
	out=$BATS_TEST_TMPDIR/out
	started=()
}

teardown() {
	((!${#started[@]})) || kill -KILL "${started[@]}" 2>/dev/null || true
}

# record [OPTIONS] -- COMMAND...: into $file, with the command's stdout in $out.
record() {
	rrctl record --quiet -o "$file" "$@" >"$out" 3>&-
}

# info FILTER: asks jq about $file.
info() {
	rrctl info --json --epochs "$file" | jq -r "$1"
}

# hand_over NAME: the host, which is much quicker, is to replay $file and to get $out.
hand_over() {
	cp "$file" "$RRCTL_TEST_OUT/$1.rrctl"
	cp "$out" "$RRCTL_TEST_OUT/$1.out"
}

# replays NAME: with its inputs gone, $file replays and prints $out. The host does it again.
replays() {
	cd / && rm -r "$BATS_TEST_TMPDIR/input"
	hand_over "$1"
	rrctl replay "$file" >"$out.again"
	cmp "$out" "$out.again"
}

# replays_whole NAME: and every epoch of it was verified up to its closing checkpoint.
replays_whole() {
	replays "$1"
	[[ $(info '.unclosed_epochs + .first_epoch') == 1 ]]
}

# replays_described NAME: as replays_whole, and the table has a row for every call that it made.
replays_described() {
	replays "$1"
	[[ $(info '.unclosed_epochs + .first_epoch + (.irrevocable_calls | length)') == 1 ]]
}

# subject NAME: one of tests/programs, with many epochs.
subject() {
	record --epoch 10ms -- "$programs/$1"
}

# await COMMAND...: the test's own time limit ends a wait that is in vain.
await() {
	until "$@" >/dev/null 2>&1; do sleep 0.1; done
}

# as USER COMMAND...: a member of the group rrctl.
as() {
	setpriv --reuid "$1" --regid "$1" --groups rrctl "${@:2}"
}

# Makes a folder that any user can work in, with the programs that they will need.
go_public() {
	cd "$(mktemp -d /tmp/public.XXXXXX)" || return
	cp "$RRCTL_BUILD/rrctl" "$@" .
	chmod 1777 .
}
