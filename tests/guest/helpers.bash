# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What the guest tests share. Each test works in a folder of its own, which is in memory.

bats_require_minimum_version 1.5.0

export PATH=/usr/sbin:/usr/bin:$RRCTL_BUILD
programs=$RRCTL_BUILD/tests/programs
threading=(${RRCTL_TEST_THREADS:+"--threads=$RRCTL_TEST_THREADS"})

setup() {
	echo 2 >/proc/sys/kernel/randomize_va_space
	mkdir "$BATS_TEST_TMPDIR/input"
	cd "$BATS_TEST_TMPDIR/input" || return
	file=$BATS_TEST_TMPDIR/recording.rrctl
	out=$BATS_TEST_TMPDIR/out
	started=() attached=()
}

teardown() {
	((!${#started[@]})) || kill -KILL "${started[@]}" 2>/dev/null || true
	# A ring outlives its process, and so would outlast the test.
	for pid in "${attached[@]}"; do
		rrctl detach "$pid" 2>/dev/null || true
	done
	# bats would keep it in the guest's memory until the last test is over.
	[[ ! -e $BATS_TEST_TMPDIR/recording.rrctl ]] || rm "$BATS_TEST_TMPDIR/recording.rrctl"
	# Until the next test. QEMU translates bats anew for each address that it runs at.
	echo 0 >/proc/sys/kernel/randomize_va_space
}

# record [OPTIONS] -- COMMAND...: into $file, with the command's stdout in $out.
record() {
	rrctl record --quiet -o "$file" "${threading[@]}" "$@" >"$out" 3>&-
}

# launch COMMAND...: in the background, as $pid, with its stdout in $out.
launch() {
	"$@" >"$out" 3>&- &
	pid=$!
	started+=("$pid")
}

# attach [OPTIONS]: to $pid.
attach() {
	attached+=("$pid")
	rrctl attach --quiet "${threading[@]}" "$@" "$pid"
}

# export_ring [OPTIONS]: of $pid, into $file.
export_ring() {
	rrctl export --force -o "$file" "$@" "$pid" >"$file.sha256"
}

# state FILTER: asks jq about the status of $pid.
state() {
	rrctl status --json "$pid" | jq -r ".[0] | $1"
}

# info FILTER: asks jq about $file.
info() {
	rrctl info --json --epochs "$file" | jq -r "$1"
}

# hand_over NAME [KEY=VALUE]...: the host, which is much quicker, is to replay $file and to get $out.
#   info=FILTER        this jq filter is true of "rrctl info --json --epochs"; may be repeated
#   replay=FILTER      and this one of "rrctl replay --json"
#   diagnosis=FILTER   and this one of "rrctl diagnose --json"
#   bug="PROGRAM NAME KIND"  that names the kind, and the lines that tests/harness/diagnose expects
#   races="PROGRAM NAME"   in place of a replay: see tests/harness/races
#   cut="TARGETS: FILTER"  a cut for those replays, and this is true of "rrctl cut --json"; may be repeated
#   pt=REGEX           "rrctl trace" finds that its PT agrees with replay, and says this
#   paths=FILTER       redacting by its PT gives the same steps as by replay, and this is true of some process
#   failure="NAME FILTER"  in place of a replay: see tests/harness/reconstruct
#   output=end         replay prints the end of $out: neither all of it nor none
#   output=lines       it prints the same lines, in any order: processes wrote them at once
#   output=any         it is not known what the program printed while it was recorded
#   says=REGEX         replay prints this on stderr
#   diverges=REGEX     replay ends with status 3, and names this cause
#   may_diverge=REGEX  it does that, or is identical
#   translate=yes      the same holds for "rrctl replay --translate"
#   suite="NAME LEAST" it is one of at least so many, of which 95% are identical
hand_over() {
	local base=$RRCTL_TEST_OUT/$1 key

	for key in "${@:2}"; do
		[[ $key =~ ^(info|replay|diagnosis|bug|races|cut|pt|paths|failure|output|says|diverges|may_diverge|translate|suite)=. ]]
	done
	cp "$file" "$base.rrctl"
	cp "$out" "$base.out"
	printf '%s\n' "${@:2}" >"$base.expect"
}

# replays NAME [KEY=VALUE]...: as hand_over. The host has none of the test's input files.
replays() {
	hand_over "$@"
}

# replays_whole NAME [KEY=VALUE]...: and every epoch is verified up to its closing checkpoint.
replays_whole() {
	replays "$@" info='.unclosed_epochs == 0 and .first_epoch == 1'
}

# replays_described NAME [KEY=VALUE]...: and the table has a row for every call that it made.
replays_described() {
	replays_whole "$@" info='.irrevocable_calls | length == 0'
}

# replays_here [OPTIONS]: on the CPU that recorded it, where replay compares more. This is slow.
replays_here() {
	rrctl replay "$@" "$file" >"$out.again"
	cmp "$out" "$out.again"
}

# subject NAME [ARGUMENTS]: one of tests/programs, with many epochs.
subject() {
	record --force --epoch 10ms -- "$programs/$1" "${@:2}"
}

# subject_unless REASON NAME: for one that exits with 77 where it cannot run.
subject_unless() {
	local status=0

	subject "$2" || status=$?
	((status != 77)) || skip "$1"
	return "$status"
}

# races MODE RUNS [KEY=VALUE]...: hands over so many recordings, and sets $results to the number
# of different outputs among them.
races() {
	local run
	local -A seen=()

	for ((run = 1; run <= $2; run++)); do
		record --force -- "$programs/races" "$1"
		replays_whole "races-$1-$run" "${@:3}"
		seen[$(<"$out")]=yes
	done
	# shellcheck disable=SC2034 # for the caller
	results=${#seen[@]}
}

# finds_ordering_bug: chaos must, and the crash must replay.
finds_ordering_bug() {
	local status=0

	record --chaos --until-fail=100 -- "$programs/ordering" || status=$?
	((status == 139))
	# What was printed is from the runs that passed.
	: >"$out"
	replays_whole ordering translate=yes info='.outcome.signal == 11'
}

# occurrences TEXT [FILE]: how many lines of the decompressed file have it.
occurrences() {
	"$RRCTL_BUILD/tests/tools/inflate" "${2:-$file}" >"$out.inflated" || return
	grep -acF -- "$1" "$out.inflated" || (($? == 1))
}

# record_secrets [OPTIONS]: a tree that is given one in each of three ways, and copies two of them.
record_secrets() {
	echo input-hunter2 >secret
	# shellcheck disable=SC2016 # for that shell to expand
	TOKEN=environment-hunter2 rrctl record --force -o "$file" "$@" -- \
		sh -c 'dd status=none; echo "$0"; exit 3' argument-hunter2 <secret >"$out" 2>said 3>&- || (($? == 3))
	[[ $(xargs <"$out") == "input-hunter2 argument-hunter2" ]]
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

# serve [PREFIX]...: starts the subject "service" as $pid, and waits until it answers.
serve() {
	rm -f orders answers && mkfifo orders answers
	"$@" "${service:-$programs/service}" <orders >answers 3>&- &
	pid=$!
	started+=("$pid")
	exec {orders}>orders {answers}<answers
	order ping
	: >"$out"
}

# order WORD...: has the service do that, and sets $answer to its result.
order() {
	local line

	echo "$*" >&"$orders"
	read -r line <&"$answers"
	echo "$line" >>"$out"
	line=${line#* }
	# shellcheck disable=SC2034 # for the caller
	answer=${line%% *}
}

# last_order STATUS WORD...: the service is to end of it, with this status.
last_order() {
	echo "${*:2}" >&"$orders"
	wait "$pid" || (($? == $1))
}
