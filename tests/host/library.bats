#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# librrctl, as another program sees it.

load recordings

header=$BATS_TEST_DIRNAME/../../lib/rrctl.h

# build COMPILER...: against a lone copy of the header, as if it were installed.
build() {
	cp "$header" .
	"$@" -Wall -Wextra -Wpedantic -Werror -I. -o client "$BATS_TEST_DIRNAME/client.c" \
		-L"$RRCTL_BUILD" -Wl,-rpath,"$RRCTL_BUILD" -lrrctl
}

@test "library: a program in C or C++ opens and verifies a recording" {
	build gcc -std=c99
	[[ $(./client echo.rrctl) == $(about '"\(.command[0]) \(.epochs)"') ]]
	build g++ -x c++
	[[ $(./client echo.rrctl) == $(about '"\(.command[0]) \(.epochs)"') ]]
}

@test "library: a failure is returned, and nothing is printed" {
	build gcc
	flip echo.rrctl 2000
	run -1 ./client echo.rrctl
	[[ ${#lines[@]} == 1 && $output == "failed: echo.rrctl is damaged"* ]]
	run -1 ./client missing
	[[ ${#lines[@]} == 1 && $output == "failed: cannot open missing"* ]]
}

@test "library: the man page's examples read a file, and run unrecorded" {
	local examples=$RRCTL_BUILD/tests/examples

	[[ $("$examples/check" echo.rrctl) == "$(about .epochs) epochs" ]]
	flip echo.rrctl 2000
	run -1 "$examples/check" echo.rrctl
	[[ $output == "echo.rrctl is damaged"* ]]
	[[ $(printf '%s\n' 3 x 0.5 | "$examples/square") == $'9\n0.25' ]]
}

@test "library: it exports what the header declares, each with a version, and no more" {
	gcc -E -P "$header" | grep -oP '\brrctl_\w+(?=\()' | sort >declared
	[[ -s declared ]]
	nm -D --defined-only "$RRCTL_BUILD/librrctl.so" |
		awk '$2 != "A" { print sub(/@@RRCTL_.*/, "", $3) ? $3 : $3 " has no version" }' |
		sort | diff declared -
}

@test "library: it has its soname, and needs nothing of the replayer's" {
	run -0 readelf -d "$RRCTL_BUILD/librrctl.so"
	[[ $output == *"soname: [librrctl.so.1]"* && $output != *Zydis* && $output != *jansson* ]]
}
