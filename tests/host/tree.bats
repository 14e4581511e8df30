#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A recording of three processes, from tests/recordings/tree.c.
# shellcheck disable=SC2154 # "run --separate-stderr" sets $stderr

load recordings

whole=$'1 parent\n2 child\n3 parent\n4 child\n5 parent\n6 spinner\n7 parent'

# pid NUMBER
pid() {
	rrctl ps --json tree.rrctl | jq -e ".[$1 - 1].pid"
}

@test "tree: replay takes every process, and merges their output" {
	run -0 --separate-stderr rrctl replay tree.rrctl
	[[ $output == "$whole" && $stderr == *"process $(pid 3) (spinner) was killed by SIGSEGV"* ]]
	[[ $stderr == *"identical: 3 processes, "*"; the command exited with status 0" ]]
	rrctl replay --json tree.rrctl | jq -e --argjson info "$(rrctl info --json tree.rrctl)" \
		'.processes == 3 and .epochs == $info.epochs and .events == $info.events'
}

@test "tree: --process picks one by pid, name or number" {
	run -0 --separate-stderr rrctl replay -p "$(pid 2)" tree.rrctl
	[[ $output == $'2 child\n4 child' && $stderr == *"(tree-static) exited with status 3" ]]
	run -0 --separate-stderr rrctl replay --process spinner tree.rrctl
	[[ $output == "6 spinner" ]]
	run -0 --separate-stderr rrctl replay -p @1 tree.rrctl
	[[ $output == "$(grep parent <<<"$whole")" ]]
}

@test "tree: an ambiguous or unknown process is refused, with the candidates" {
	for command in replay info; do
		run -1 rrctl "$command" -p tree-static tree.rrctl
		[[ $output == *ambiguous*"$(pid 1) (tree-static) or @1, $(pid 2) (tree-static) or @2" ]]
		run -1 rrctl "$command" -p absent tree.rrctl
		[[ $output == *"no process 'absent'"*@1*@2*"(spinner) or @3" ]]
	done
}

@test "tree: --from is an epoch of the picked process, or of the one that crashed" {
	run -0 --separate-stderr rrctl replay --from 2 tree.rrctl
	[[ $output == "6 spinner" && $stderr == *"identical: 1 process, "* ]]
	run -1 rrctl replay -p @2 --from 9 tree.rrctl
	[[ $output == *"process $(pid 2) (tree-static) "*"has no epoch 9"* ]]
}

@test "tree: a divergence names its process, and nothing later is shown" {
	tamper 'input=4 child:4 CHILD' tree.rrctl
	run -3 --separate-stderr rrctl replay altered.rrctl
	[[ $output == $'1 parent\n2 child\n3 parent' ]]
	[[ $stderr == *"process $(pid 2) (tree-static) diverged in epoch "*"1 later process not replayed"* ]]
	run -3 --separate-stderr rrctl replay --keep-going altered.rrctl
	[[ $output == "$(grep -v ^4 <<<"$whole")" ]]
	run -3 --separate-stderr rrctl replay --json altered.rrctl
	jq -e "[.divergences[] | .process, .pid] == [2, $(pid 2)]" <<<"$output"
}

@test "tree: ps shows who started whom, and how each ended" {
	run -0 rrctl ps tree.rrctl
	((${#lines[@]} == 4))
	[[ ${lines[1]} == *" $(pid 1) "*" - "*"status 0    tree-static: ./tree-static" ]]
	[[ ${lines[2]} == *" $(pid 2) "*" $(pid 1) "*"status 3      tree-static: ./tree-static" ]]
	[[ ${lines[3]} == *SIGSEGV*"spinner: ./spinner 'two words'" ]]
	rrctl ps --json tree.rrctl >list
	jq -e 'map(.parent) == [null, 1, 1] and .[2].ppid == .[0].pid and .[1].start_utc < .[2].start_utc
		and map(.crashed) == [false, false, true] and .[2].command == ["./spinner", "two words"]
		and .[0].duration_ns > .[2].duration_ns and .[1].outcome.exit_status == 3' list
}

@test "tree: info and ls count the processes, and info turns to the one that crashed" {
	run -0 rrctl info tree.rrctl
	[[ $output == *"Processes:   3;"*"(spinner), "*"killed by SIGSEGV"*"Outcome:     exited with status 0"* ]]
	rrctl info --json --epochs tree.rrctl | jq -e '.processes == 3 and .process.name == "spinner" and
		.limits == [] and ([.epoch_list[].process] | unique) == [1, 2, 3]'
	rrctl info --json --epochs -p @2 tree.rrctl | jq -e '.processes == 1 and .outcome.exit_status == 3
		and ([.epoch_list[].pid] | unique) == [.pid]'
	rrctl ls . | grep -E ' 3  exited with status 0 .*tree.rrctl'
}

@test "tree: without its last farewell, the whole epochs still play" {
	head -c -200 tree.rrctl >part
	run -1 --separate-stderr rrctl replay part
	[[ $output == "$whole" && $stderr == *"identical: 3 processes"*"is incomplete"* ]]
	run -1 --separate-stderr rrctl ps --json part
	jq -e '.[0].outcome.reason == "unknown" and .[0].name == null and .[1].ppid == .[0].pid' <<<"$output"
}

@test "tree: names and arguments are escaped" {
	tamper name=$'\e[2J\xff' tree.rrctl
	for command in ps info replay "info -p absent"; do
		read -ra words <<<"$command"
		run rrctl "${words[@]}" altered.rrctl
		[[ $output == *'\x1b[2J\xff'* && $output != *$'\e'* ]]
	done
	rrctl ps --json altered.rrctl | jq -e '.[2] | .name == "\u001b[2J\ufffd" and (.command[0] | startswith("\u001b"))'
}
