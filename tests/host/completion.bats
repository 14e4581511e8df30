#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# bash completion, called as bash would call it.

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# offers WORD...: prints what the last may become, sorted, or the kind of name that bash is to add.
# It has a shell of its own, since bats slows every line down.
offers() {
	bash -uc '. "$0"
		compopt() { echo "<$2>"; }
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) word=${*: -1}
		_rrctl "$1" "${word#=}"
		printf "%s\n" "${COMPREPLY[@]}"' "$BATS_TEST_DIRNAME/../../cli/completion.bash" "$@" 2>&1 |
		LC_ALL=C sort | grep . | paste -sd ' '
}

@test "completion: commands and options" {
	[[ $(offers rrctl re) == "reconstruct record redact replay resume" ]]
	[[ $(offers rrctl help ro) == rollback && $(offers rrctl --v) == --version ]]
	[[ $(offers rrctl rollback -) == "--allow-irreversible --help --json --to -h" ]]
	[[ $(offers rrctl record -o file --c) == "--chaos --cut" ]]
	[[ $(offers rrctl-vm -k 6.12 --i) == "--icount --isolate" ]]
	[[ -z $(offers rrctl absent -) ]]
}

@test "completion: the values of options" {
	[[ $(offers rrctl record --threads '') == "auto parallel serial sync" ]]
	[[ $(offers rrctl attach --threads = s) == serial ]]
	[[ $(offers rrctl attach --defer-close =) == "all files" ]]
	[[ $(offers rrctl trace --format '') == "calls chrome folded perf pt" ]]
	[[ $(offers rrctl core -o '') == "<default>" && $(offers rrctl watch -o '') == "<dirnames>" ]]
	[[ $(offers rrctl core --at '') == "crash end start" ]]
	[[ $(offers rrctl watch --on crash,k) == crash,kill && $(offers rrctl watch --on o) == oom ]]
	[[ -z $(offers rrctl record --timeout '') ]]
}

@test "completion: operands, and the command to run" {
	[[ $(offers rrctl replay --keep-going '') == "<default>" ]]
	[[ " $(offers rrctl attach --tree $$) " == *" $$ "* ]]
	[[ $(offers rrctl record --chaos = 7 --keep 1s rrctl-v) == rrctl-vm ]]
	[[ $(offers rrctl-vm -- rrctl-v) == rrctl-vm ]]
	[[ $(offers rrctl record ls --c) == "<default>" ]]
}
