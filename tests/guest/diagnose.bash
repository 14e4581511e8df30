# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# shellcheck disable=SC2154 # helpers.bash sets variables
# Records planted bugs, for the host to diagnose.

# plant BUILD KIND NAME...: BUILD is one of tests/programs/bugs*, with or without -O0.
plant() {
	local name options=(--epoch 10ms)

	[[ $2 != deadlock && $2 != spin ]] || options=(--timeout 1500ms)
	for name in "${@:3}"; do
		record --force "${options[@]}" -- "$programs/$1" "$name" 2>/dev/null || true
		replays "$1-$name" bug="${1%-O0} $name $2"
	done
}

# plant_late BUILD KIND NAME: attaches once the subject has allocated its block.
plant_late() {
	local input output

	rm -f input output && mkfifo input output
	"$programs/$1" "$3" <input >output 3>&- &
	pid=$!
	started+=("$pid")
	exec {input}>input {output}<output
	read -ru "$output"
	attach
	echo >&"$input"
	read -ru "$output"
	export_ring
	exec {input}>&- {output}<&-
	replays "$1-$3" output=any bug="${1%-O0} $3 $2" diagnosis='.caveats == ["mid-run"]'
}

# plant_checked BUILD KIND NAME: under --heap-check, in a ring that has lost the allocation.
plant_checked() {
	record --force --heap-check --epoch 20ms --keep 3epochs -- "$programs/$1" "$3" 2>/dev/null || true
	replays "$1-$3" bug="${1%-O0} $3 $2" diagnosis='.findings[0].summary | startswith("--heap-check")'
}

# is_sound NAME COMMAND...: nothing is found in a correct program, whose heap was checked.
is_sound() {
	record --force -- "${@:2}"
	replays "sound-$1" diagnosis='.findings == [] and .caveats == [] and .allocations > 10'
}
