#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The commands, as far as they need no module.
# shellcheck disable=SC2154 # "run --separate-stderr" sets $stderr

load recordings

commands=(record replay trace core dump io verify info ps ls)

# misused STATUS COMPLAINT ARGUMENT...
misused() {
	run "-$1" --separate-stderr rrctl "${@:3}"
	[[ -z $output && $stderr == *"$2"*"hint: see 'rrctl "*"--help'" ]]
}

# store NAME FILE DATE
store() {
	mkdir -p "$XDG_DATA_HOME/rrctl"
	cp "$2" "$XDG_DATA_HOME/rrctl/$1"
	touch -d "$3" "$XDG_DATA_HOME/rrctl/$1"
}

on_terminal() {
	SHELL=/bin/sh script -qec "$1" /dev/null </dev/null
}

@test "cli: --version" {
	run -0 rrctl --version
	[[ $output == "rrctl $(<"$BATS_TEST_DIRNAME/../../VERSION")" ]]
}

@test "cli: --help lists the commands, and each has its own" {
	for command in "${commands[@]}"; do
		rrctl --help | grep "^  $command "
		run -0 --separate-stderr rrctl "$command" --help
		[[ $output == "Usage: rrctl $command "* && -z $stderr ]]
		[[ $(rrctl help "$command") == "$output" ]]
	done
}

@test "cli: wrong usage is 2" {
	run -2 --separate-stderr rrctl
	[[ -z $output && $stderr == Usage:* ]]
	misused 2 "unknown command 'rewind'" rewind
	for command in replay verify info ps ls; do
		misused 2 "option --bogus" "$command" --bogus
		misused 2 "unknown option -Z" "$command" -Z
		misused 2 "unexpected value for option --json=1" "$command" --json=1
		misused 2 "unexpected argument 'two'" "$command" one two
	done
	misused 2 "-p needs a value" info -p
	misused 2 "--from needs a value" replay --from
	misused 2 "not '0'" replay --from 0 echo.rrctl
}

@test "cli: wrong usage of record is 125, since 2 may be the command's" {
	misused 125 "name a command" record
	misused 125 "option --bogus" record --bogus true
	misused 125 "--keep needs a span" record --keep 3 true
	misused 125 "--keep takes from 1" record --keep 0epochs true
	misused 125 "--epoch needs a duration" record --epoch 5 true
	misused 125 "--epoch must be from" record --epoch 1us true
	misused 125 "--chaos needs a seed" record --chaos=-1 true
	misused 125 "--until-fail needs a number" record --until-fail=0 true
	misused 125 "--timeout needs a duration" record --timeout 5 true
	misused 125 "--timeout must be more" record --timeout 0s true
	misused 125 "--max-memory needs a size" record --max-memory 512 true
	misused 125 "--max-memory must be at least" record --max-memory 1k true
}

@test "cli: output that cannot be written is a failure" {
	for command in replay verify info ps; do
		run -1 sh -c "rrctl $command echo.rrctl >/dev/full"
		[[ $output == *"cannot write"*"No space left"* ]]
	done
}

@test "without the module, a command says what to try, and doctor names a kernel that cannot have it" {
	[[ ! -e /dev/rrctl ]] || skip "the module is loaded here"
	run -5 rrctl status
	[[ $output == *"not loaded"*"modprobe rrctl"* ]]
	run -5 setarch --uname-2.6 rrctl doctor
	[[ $output == *"does not support this kernel, 2.6."* && $output != *"apt install"* ]]
}

@test "record: without the module, it runs nothing and shows what would work" {
	[[ ! -e /dev/rrctl ]] || skip "the module is loaded here"
	run -125 --separate-stderr rrctl record -o out.rrctl -- touch 'it ran'
	[[ $stderr == *"module is not loaded"*"rrctl-vm -- rrctl record -o out.rrctl -- touch 'it ran'" ]]
	[[ ! -e 'it ran' && ! -e out.rrctl ]]
}

@test "replay: format 1 plays, with each stream on ours" {
	rrctl replay echo.rrctl >out 2>err <<<"other input"
	printf '%s line\n' first second third | cmp - out
	[[ $(<err) == $'done\nrrctl replay: identical: '*"exited with status 7" ]]
}

@test "replay: a faithful crash is a success" {
	run -0 --separate-stderr rrctl replay crash.rrctl
	[[ $output == "about to crash" && $stderr == *identical:*"killed by SIGSEGV" ]]
}

@test "replay: --quiet and --json leave the program's output out" {
	run -0 rrctl replay --quiet echo.rrctl
	[[ $output == "rrctl replay: identical: "* ]]
	rrctl replay --json echo.rrctl >verdict
	jq -e --argjson info "$(about .)" '.identical and .complete and .divergences == [] and
		.epochs == $info.epochs and .events == $info.events' verdict
}

@test "replay: --from begins at a checkpoint in mid-run" {
	# The sixth call writes the third line, and is in a later epoch than the first two lines.
	epoch=$(about '[.epoch_list[] | select(.first_event <= 6)][-1].number')
	run -0 --separate-stderr rrctl replay --from "$epoch" echo.rrctl
	[[ $output == "third line" ]]
	run -1 rrctl replay --from 99 echo.rrctl
	[[ $output == *"has no epoch 99, only 1 to $(about .last_epoch)" ]]
}

@test "replay: control characters are escaped on a terminal, unless --raw" {
	tamper output=$'\e[2J\xc3\xa9\xc2\x9b\n'
	run -0 on_terminal "rrctl replay altered.rrctl"
	[[ $output == *'\x1b[2J'$'\xc3\xa9''\xc2\x9b'$'\r\n'* && $output != *$'\e[2J'* ]]
	run -0 on_terminal "rrctl replay --raw altered.rrctl"
	[[ $output == *$'\e[2J\xc3\xa9\xc2\x9b'* ]]
	run -0 --separate-stderr rrctl replay altered.rrctl
	[[ $output == $'\e[2J\xc3\xa9\xc2\x9b'* ]]
}

@test "verify: the seal is the SHA-256 of all that comes before it" {
	run -0 rrctl verify echo.rrctl
	[[ $output == "echo.rrctl: intact, $(about .epochs) epochs" ]]
	rrctl verify --json echo.rrctl >verdict
	sum=$(head -c -64 echo.rrctl | sha256sum)
	jq -e --arg sum "${sum%% *}" '.intact and .error == null and .seal == $sum' verdict
}

@test "info: tells what ran and how it ended" {
	run -0 rrctl info crash.rrctl
	[[ $output == *"Command: "*"echo-static crash"*"Outcome: "*"killed by SIGSEGV"* ]]
	run -0 rrctl info --epochs crash.rrctl
	[[ ${lines[-1]} == *"crash SIGSEGV" ]]
}

@test "info: --json agrees with the file and with itself" {
	about '.format_version == 1 and .complete and .outcome.exit_status == 7 and .epochs >= 3'
	about '.epochs == (.epoch_list | length) and .events == ([.epoch_list[].events] | add)'
	about '[.descriptors[].fd] == [0, 1, 2] and .start_utc < .end_utc'
	[[ $(about .size_bytes) == $(stat -c %s echo.rrctl) ]]
	rrctl info --json crash.rrctl | jq -e '.outcome.signal == 11 and .command[1] == "crash"'
}

@test "info, ls: a recorded command line is escaped" {
	tamper command=$'a\e[2J\xff'
	run -0 rrctl info altered.rrctl
	[[ $output == *"\$'a\\x1b[2J\\xff'"* && $output != *$'\e'* ]]
	run -0 rrctl ls .
	[[ $output == *"\$'a\\x1b[2J\\xff'"* && $output != *$'\e'* ]]
	rrctl info --json altered.rrctl | jq -e '.command == ["a\u001b[2J\ufffd"]'
}

@test "ls: lists the oldest first, and a bad file hides no other" {
	echo text >junk
	head -c -1 echo.rrctl >part
	store d.rrctl echo.rrctl 2020-01-01
	store c.rrctl junk 2020-01-02
	store b.rrctl part 2020-01-03
	store a.rrctl crash.rrctl 2020-01-04
	store notes.txt junk 2020-01-05
	run -0 rrctl ls
	((${#lines[@]} == 5))
	[[ ${lines[1]} == *"status 7"*/d.rrctl*echo-static && ${lines[2]} == *unreadable*/c.rrctl* ]]
	[[ ${lines[3]} == *incomplete*/b.rrctl* && ${lines[4]} == *SIGSEGV*/a.rrctl* ]]
	rrctl ls --json | jq -e 'map(.complete) == [true, null, false, true] and .[1].error != null'
}

@test "ls: no recordings are no failure, but a named folder has to exist" {
	run -0 --separate-stderr rrctl ls
	[[ -z $output && $stderr == *"no recording in $XDG_DATA_HOME/rrctl" ]]
	rrctl ls --json | jq -e '. == []'
	run -1 rrctl ls missing
	[[ $output == *"cannot list missing"* ]]
}

@test "cli: without a file, the newest recording is used and named" {
	run -1 rrctl replay
	[[ $output == *"there is no recording"*"hint: "* ]]
	store new.rrctl crash.rrctl 2020-01-02
	store old.rrctl echo.rrctl 2020-01-01
	for command in verify info replay; do
		run -0 --separate-stderr rrctl "$command"
		[[ $stderr == "rrctl $command: using $XDG_DATA_HOME/rrctl/new.rrctl"* ]]
	done
	[[ $output == "about to crash" ]]
}

@test "cli: without an absolute XDG_DATA_HOME, recordings are under HOME" {
	run -0 env XDG_DATA_HOME=relative HOME="$PWD" rrctl ls
	[[ $output == *" $PWD/.local/share/rrctl" ]]
}

@test "cli: names may have spaces, dashes and any script" {
	for name in 'two words' '-x' "it's" 'запись 記録 تسجيل'; do
		cp -- crash.rrctl "$name"
		rrctl replay -- "$name"
		[[ $(rrctl verify -- "$name") == "$name: intact, 1 epoch" ]]
		[[ $(rrctl info --json -- "$name" | jq -r .path) == "$name" ]]
	done
}

@test "cli: a name's control characters are escaped in messages" {
	run -1 rrctl verify $'a\e[2J\nb'
	[[ $output == *'cannot open a\x1b[2J\x0ab: '* ]]
}
