# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Runs programs that speak TAP (bats and cmocka), shows their results and keeps the score.

tap_passed=0 tap_skipped=0 tap_failures=() tap_group='' tap_lanes=()

# tap_show VERDICT SUITE TEXT
tap_show() {
	printf '%-4s  %s: %s\n' "$@"
}

# tap_fail SUITE TEXT
tap_fail() {
	tap_failures+=("$1: $2")
	tap_show FAIL "$1" "$2"
}

# tap_count SUITE LINE: adds to the caller's $planned and $seen, and keeps its $remark.
tap_count() {
	local result='^(not )?ok [0-9]+ (- )?(.*)$' text

	if [[ $2 =~ ^1\.\.([0-9]+)$ ]]; then
		planned=$((planned + BASH_REMATCH[1]))
	elif [[ $2 =~ $result ]]; then
		seen=$((seen + 1)) text=${BASH_REMATCH[3]}
		if [[ $text == '# SKIP '* ]]; then
			# cmocka's skip() takes no reason, so a test prints one just before it.
			tap_skipped=$((tap_skipped + 1))
			tap_show skip "$1" "${text#'# SKIP '} (${remark:-no reason given})"
		elif [[ $2 == not* ]]; then
			tap_fail "$1" "$text"
		elif [[ $text =~ ^(.*)\ #\ skip(\ (.*))?$ ]]; then
			tap_skipped=$((tap_skipped + 1))
			tap_show skip "$1" "${BASH_REMATCH[1]} (${BASH_REMATCH[3]:-no reason given})"
		else
			tap_passed=$((tap_passed + 1))
			tap_show ok "$1" "$text"
		fi
		remark=
	elif [[ $2 != '# ok - '* && $2 != '# not ok - '* ]]; then
		remark=$2
		printf '      %s\n' "$2"
	fi
}

tap_stop() {
	[[ -z $tap_group ]] || kill -TERM -- "-$tap_group" 2>/dev/null || true
}

# tap_run SUITE SILENCE_S COMMAND...: COMMAND is ended if it prints nothing for that long.
tap_run() {
	local suite=$1 silence_s=$2 before=${#tap_failures[@]} planned=0 seen=0 remark=''
	local output line read_status status=0
	shift 2

	# A process group of its own lets us end all of it, and nothing else.
	exec {output}< <(exec setsid env --default-signal "$@" </dev/null 2>&1)
	tap_group=$!
	trap 'tap_stop; exit 130' HUP INT TERM
	while :; do
		read_status=0
		IFS= read -r -t "$silence_s" -u "$output" line || read_status=$?
		[[ -z $line ]] || tap_count "$suite" "$line"
		((read_status == 0)) || break
	done
	if ((read_status > 128)); then
		tap_stop
		timeout 5 sed 's/^/      /' <&"$output" || kill -KILL -- "-$tap_group" 2>/dev/null || true
	fi
	wait "$tap_group" 2>/dev/null || status=$?
	tap_stop
	tap_group=
	exec {output}<&-

	if ((read_status > 128)); then
		tap_fail "$suite" "silent for $silence_s s, after $seen of $planned tests"
	elif ((planned == 0 || seen != planned)); then
		tap_fail "$suite" "reported $seen of $planned tests, and ended with status $status"
	elif ((status >= 125 || (status != 0 && ${#tap_failures[@]} == before))); then
		tap_fail "$suite" "ended with status $status"
	fi
}

tap_lane() {
	tap_passed=0 tap_skipped=0 tap_failures=()
	"${@:2}"
	printf '%s\n' "$tap_passed" "$tap_skipped" "${tap_failures[@]}" >"$1/score.$BASHPID"
}

# tap_fork FOLDER COMMAND...: runs COMMAND, which calls tap_run, in the background.
tap_fork() {
	tap_lane "$@" &
	tap_lanes+=($!)
	trap 'kill -TERM "${tap_lanes[@]}" 2>/dev/null; exit 130' HUP INT TERM
}

# tap_join FOLDER: waits for all that tap_fork began, and adds their scores to ours.
tap_join() {
	local lane score

	for lane in "${tap_lanes[@]}"; do
		if ! wait "$lane" || ! mapfile -t score <"$1/score.$lane"; then
			tap_fail tests "a suite in the background left no score"
			continue
		fi
		rm "$1/score.$lane"
		tap_passed=$((tap_passed + score[0])) tap_skipped=$((tap_skipped + score[1]))
		tap_failures+=("${score[@]:2}")
	done
	tap_lanes=()
}

# Succeeds if something ran and nothing failed.
tap_summary() {
	((tap_passed + tap_skipped + ${#tap_failures[@]})) || tap_fail tests "none was chosen"
	echo
	((!${#tap_failures[@]})) || printf 'failed: %s\n' "${tap_failures[@]}"
	echo "$tap_passed passed, ${#tap_failures[@]} failed, $tap_skipped skipped"
	((!${#tap_failures[@]}))
}
