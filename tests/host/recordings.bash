# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For tests that read tests/recordings. Each gets copies, echo.rrctl, crash.rrctl and tree.rrctl,
# in a folder of its own.

bats_require_minimum_version 1.5.0

setup() {
	export XDG_DATA_HOME=$BATS_TEST_TMPDIR/data
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_TEST_DIRNAME/../recordings/v1-echo.rrctl" echo.rrctl
	cp "$BATS_TEST_DIRNAME/../recordings/v1-crash.rrctl" crash.rrctl
	cp "$BATS_TEST_DIRNAME/../recordings/v1-tree.rrctl" tree.rrctl
}

# tamper HOW [FILE]: makes altered.rrctl, by default from echo.rrctl.
tamper() {
	"$RRCTL_BUILD/tests/tools/tamper" "$1" "${2:-echo.rrctl}" altered.rrctl
}

# about FILTER: asks jq about echo.rrctl.
about() {
	rrctl info --json --epochs echo.rrctl | jq -er "$1"
}

# flip FILE OFFSET: inverts one bit.
flip() {
	perl -e 'open my $f, "+<", shift or die $!; my $at = shift;
		seek $f, $at, 0; read $f, my $byte, 1 or die; seek $f, $at, 0; print $f $byte ^ "\x10"' "$@"
}

# from_guest NAME: copies what a guest test has recorded.
from_guest() {
	local recordings=("$RRCTL_TEST_OUT"/*/"$1.rrctl")

	[[ -e ${recordings[-1]} ]] || skip "the guest tests have not recorded it"
	cp "${recordings[-1]}" .
}
