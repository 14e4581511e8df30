#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Rings over many epochs and many processes, under budgets, and under clients that are killed.
# Also the recipes and examples of the documentation.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154 # helpers.bash and "run" share variables; scripts expand their own

load ../guest/helpers

examples=$RRCTL_BUILD/tests/examples

used_kib() {
	awk '/^MemTotal/ { total = $2 } /^MemAvailable/ { print total - $2 }' /proc/meminfo
}

# epochs COUNT: each rewrites a megabyte.
epochs() {
	for ((i = 0; i < $1; i++)); do
		order rewrite 1
		order checkpoint
	done
}

@test "over 1,000 epochs memory stays flat and within --max-memory, and status tells what is held" {
	serve
	attach --keep 1h --epoch 1h --max-memory 16M
	epochs 100
	early=$(used_kib)
	epochs 1000
	late=$(used_kib)
	echo "# in use: $early KiB after 100 epochs, $late KiB after 1,100" >&3
	((late < early + 16384))
	[[ $(state '.last_epoch > 1100 and .memory_bytes <= 16 * 1048576') == true ]]
	run -4 rrctl status --check "$pid"
	[[ $output == *"is held, for lack of memory"* ]]
	rrctl pause --recording "$pid"
	export_ring
	[[ $(state '.first_epoch, .held_ns') == $(info '.first_epoch, ([.epoch_list[].duration_ns] | add)') ]]
	replays thousand output=end
}

@test "200 processes are recorded at once" {
	for _ in {1..200}; do
		sleep 999 3>&- &
		attached+=($!)
	done
	started=("${attached[@]}")
	await grep -qx sleep "/proc/$!/comm"
	rrctl attach -q "${attached[@]}"
	[[ $(rrctl status --json | jq 'map(select(.state == "recording")) | length') == 200 ]]
	pid=$!
	kill -SEGV "$pid"
	wait "$pid" || true
	export_ring
	out=/dev/null replays many info='.outcome.signal == 11'
}

@test "a user's recordings stay within that user's share of memory" {
	local share=/sys/module/rrctl/parameters/user_percent before

	go_public "$programs/service"
	service=./service serve setpriv --reuid 1234 --regid 1234 --clear-groups
	attached+=("$pid")
	as 1234 ./rrctl attach -q --keep 1h --epoch 1h --max-memory 1G "$pid"
	epochs 100
	before=$(<$share)
	echo 1 >$share
	epochs 10
	echo "$before" >$share
	(($(state .memory_bytes) / 1024 <= $(awk '/^MemTotal/ { print $2 }' /proc/meminfo) / 100 + 2048))
	(($(state .first_epoch) > 50))
}

@test "the first preemption does not stall to hash the heap that was written before the attach" {
	serve
	order rewrite 64
	order spin
	attach --epoch 1h
	export_ring
	# Its only events are preemptions. Hashes of those pages would take 128 KiB.
	out=/dev/null replays old-heap info='.events > 0 and .log_bytes < 32768'
}

@test "an OOM kill is known as one, wherever in a call it meets a thread" {
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	for _ in {1..20}; do
		cgroup=$(mktemp -d /sys/fs/cgroup/busy.XXXX)
		serve sh -c 'echo $$ >"$0/cgroup.procs" && exec "$1"' "$cgroup"
		order rewrite 4
		order call
		attach
		echo 2M >"$cgroup/memory.max"
		wait "$pid" || (($? == 137))
		[[ $(state .oom_killed) == true ]]
		rrctl detach "$pid"
	done
}

@test "a command that is killed at any moment leaves its target running" {
	serve
	order spin
	order rewrite 16
	attached+=("$pid")
	for ((run = 0; run < 48; run++)); do
		commands=(attach "export -fo $file" checkpoint 'pause --recording' resume detach)
		# shellcheck disable=SC2086 # a command and its options
		timeout -s KILL "0.$(printf %03d $((RANDOM % 400 + 1)))" \
			rrctl ${commands[run % 6]} "$pid" >/dev/null 2>&1 || true
		order ping
	done
}

@test "the recipes for signing and encrypting work, and promtool accepts the status" {
	serve
	attach
	order ping
	ssh-keygen -q -t ed25519 -N '' -f key
	echo "admin $(<key.pub)" >allowed_signers
	rrctl export "$pid" -o - | age -R key.pub >encrypted
	age -d -i key -o "$file" encrypted
	ssh-keygen -Y sign -n rrctl -f key "$file"
	ssh-keygen -Y verify -n rrctl -f allowed_signers -I admin -s "$file.sig" <"$file"
	replays decrypted
	rrctl status --format prometheus >status.prom
	grep -q "^rrctl_recording{.*pid=\"$pid\".*} 1$" status.prom
	promtool check metrics <status.prom
}

@test "the library's example of control saves a second of a process, and detaches" {
	serve
	order spin
	attached+=("$pid")
	"$examples/sample" "$pid" 1 >"$file"
	run -1 rrctl status "$pid"
	order ping
	[[ $("$examples/check" "$file") == "$(info .epochs) epochs" ]]
	out=/dev/null replays example-sample info=".pid == $pid and .threads == 2" \
		info='[.epoch_list[].duration_ns] | add > 9e8'
	run -1 "$examples/sample" "$(</proc/sys/kernel/pid_max)" 1
	[[ $output == cannot* ]]
}

@test "the library's example of a program's own calls marks, checkpoints and gets its export" {
	mkdir /sys/fs/cgroup/square
	rrctl watch -o exports --cgroup square --epoch 1h 3>&- &
	started+=($!)
	mkfifo lines
	launch sh -c 'echo $$ >/sys/fs/cgroup/square/cgroup.procs && exec "$0" <lines' "$examples/square"
	exec {lines}>lines
	attached+=("$pid")
	await rrctl status --check "$pid"
	await grep -qx square "/proc/$pid/comm"
	printf '%s\n' 3 4 x >&"$lines"
	await compgen -G 'exports/square.request.*'
	cp exports/square.request.* "$file"
	[[ $(<"$out") == $'9\n16' ]]
	replays example-square info='.note == "not a number"' \
		info='[.marks[].label] == ["request", "request", "request", "not a number"]' \
		info='[.marks[].epoch] | unique | length == 3'
}

@test "a watch that is killed leaves its rings to the next, and a hung command does not keep it" {
	local group=/sys/fs/cgroup/relay

	rrctl watch -o exports --cgroup relay --on-export 'exec sleep 60' 2>said 3>&- &
	watcher=$!
	started+=("$watcher")
	await grep -q "waiting for the cgroup relay" said
	mkdir "$group"
	serve sh -c 'echo $$ >"$0/cgroup.procs" && exec "$1"' "$group"
	until [[ $(find exports -type l) ]]; do sleep 0.1; done
	kill -KILL "$watcher"
	wait "$watcher" || true
	last_order 139 crash

	rrctl watch -o exports --cgroup relay --on-export 'echo $$ >hook; exec sleep 600' 3>&- &
	watcher=$!
	started+=("$watcher")
	await test -s hook
	started+=("$(<hook)")
	kill -TERM "$watcher"
	wait "$watcher"
	[[ $(ls -A exports) == service.SIGSEGV.*".$pid.rrctl" && $(rrctl status --json) == "[]" ]]
}
