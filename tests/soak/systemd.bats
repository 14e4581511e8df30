#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What "make install" gives to systemd and udev, under Debian's own. systemd is process 1 of a
# namespace in the guest, and knows only the units named here: none of the host's services start.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154 # helpers.bash and "run" share variables; scripts expand their own

load ../guest/helpers
load go

units=/run/units
cgroup=/sys/fs/cgroup/booted

# inside COMMAND...: where pids are systemd's.
inside() {
	nsenter --target "$init" --pid --mount --cgroup --wd="$PWD" "$@" 3>&-
}

systemctl() {
	inside systemctl --no-pager "$@"
}

lay_out_units() {
	mkdir -p "$units" /run/no-generators /run/modprobe.d
	cp /lib/systemd/system/{modprobe@.service,systemd-journald.{service,socket}} \
		/lib/systemd/system/systemd-udevd{.service,-control.socket,-kernel.socket} "$units"
	printf '[Unit]\nDefaultDependencies=no\n' | tee "$units"/{basic,sysinit,multi-user}.target >/dev/null
	echo 'Wants=systemd-journald.service systemd-udevd.service' >>"$units/sysinit.target"
	echo 'After=systemd-journald.service systemd-udevd.service' >>"$units/sysinit.target"
	echo $'Requires=sysinit.target\nAfter=sysinit.target' >>"$units/multi-user.target"
	echo "install rrctl insmod $RRCTL_MODULE" >/run/modprobe.d/rrctl.conf
}

setup_file() {
	# The guest's writes to /usr/local and /etc stay in its memory.
	make -C "$RRCTL_BUILD/.." --assume-old=build/{rrctl,librrctl.so.1} MAN_PAGES= install
	lay_out_units
	mkdir "$cgroup"
	sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$cgroup" \
		unshare --pid --fork --kill-child --mount-proc --cgroup sh -ec '
		umount -l /sys/fs/cgroup
		mount -t cgroup2 cgroup2 /sys/fs/cgroup
		mount --bind "$0" /etc/systemd/system
		exec env -i container=test SYSTEMD_UNIT_PATH=/etc/systemd/system:/usr/local/lib/systemd/system \
			SYSTEMD_GENERATOR_PATH=/run/no-generators /lib/systemd/systemd \
			--unit=multi-user.target --show-status=no --log-target=journal' "$units" \
		</dev/null >"$BATS_FILE_TMPDIR/console" 2>&1 3>&- &
	await pgrep -P $!
	init=$(pgrep -P $!)
	export init
	until systemctl is-active --quiet multi-user.target 2>/dev/null; do
		kill -0 "$init" || { cat "$BATS_FILE_TMPDIR/console" && false; }
		sleep 0.5
	done
}

teardown_file() {
	kill -KILL "$init"
}

teardown() {
	[[ -n ${BATS_TEST_COMPLETED:-} ]] || inside journalctl --no-pager --lines 60 _TRANSPORT={journal,stdout}
	[[ -z ${name:-} ]] || systemctl stop "$name" "rrctl-watch@$name"
	rm -f /etc/default/rrctl-watch
}

# define NAME LINE...: the service that the test is about.
define() {
	name=$1 exports=/var/lib/rrctl/$1
	printf '%s\n' '[Unit]' StartLimitIntervalSec=0 '[Service]' "${@:2}" >"$units/$name.service"
}

# watch_it [OPTIONS]: as the administrator's guide says.
watch_it() {
	(($# == 0)) || echo "RRCTL_WATCH_OPTIONS=\"$*\"" >/etc/default/rrctl-watch
	systemctl enable --now "rrctl-watch@$name"
}

# define_obedient NAME LINE...: one that takes orders, also across its restarts.
define_obedient() {
	mkfifo orders answers
	exec {orders}<>orders {answers}<>answers
	: >"$out"
	define "$@" "StandardInput=file:$PWD/orders" "StandardOutput=file:$PWD/answers" \
		StandardError=journal
}

# recorded PROGRAM: sets $pid, if that is the service's main process and is being recorded.
recorded() {
	pid=$(systemctl show --property MainPID --value "$name")
	inside rrctl status --json |
		jq -e "any(.pid == $pid and .name == \"$1\" and .state == \"recording\")"
}

# exported PATTERN: waits for that export, and copies it to $file.
exported() {
	await compgen -G "$exports/$1"
	cp "$(compgen -G "$exports/$1")" "$file"
}

no_ring_is_left() {
	[[ $(rrctl status --json) == "[]" ]]
}

@test "the unit loads the module, and udev gives its device to the group" {
	rmmod rrctl
	# Without the rule, the group does not get it.
	ln -s /dev/null /etc/udev/rules.d/60-rrctl.rules
	inside udevadm control --reload
	modprobe rrctl
	inside udevadm settle
	[[ $(stat -c '%U:%G %a' /dev/rrctl) == root:root* ]]
	rmmod rrctl
	rm /etc/udev/rules.d/60-rrctl.rules
	inside udevadm control --reload

	define idle 'ExecStart=/bin/sleep 999'
	watch_it
	inside udevadm settle
	[[ $(stat -c '%U:%G %a' /dev/rrctl) == "root:rrctl 660" ]]
	systemctl is-active rrctl-watch@idle
	[[ -L $units/multi-user.target.wants/rrctl-watch@idle.service ]]
	as 1234 /usr/local/bin/rrctl status
	run -5 setpriv --reuid 1234 --regid 1234 --clear-groups /usr/local/bin/rrctl status
}

@test "a service's crash is exported, its restart is followed, and a plain stop is not exported" {
	install -m 755 "$programs/service" /usr/local/bin/service
	define_obedient app ExecStart=/usr/local/bin/service Restart=on-failure DynamicUser=yes \
		'SystemCallFilter=@system-service' MemoryDenyWriteExecute=yes
	watch_it
	systemctl start app
	for life in 1 2 3; do
		await recorded service
		: >"$out"
		order mark "life $life"
		echo crash >&"$orders"
		exported "service.SIGSEGV.*.$pid.rrctl"
		replays "app-$life" info=".outcome.signal == 11 and .pid == $pid" \
			info="[.marks[].label] == [\"life $life\"]"
	done
	await recorded service
	[[ $(systemctl show --property NRestarts --value app) == 3 ]]
	inside rrctl status --format prometheus >status.prom
	grep -q "^rrctl_recording{.*pid=\"$pid\".*} 1$" status.prom
	promtool check metrics <status.prom

	systemctl stop app
	await no_ring_is_left
	[[ $(stat -c %a "$exports" "$exports"/* | xargs) == "700 600 600 600" ]]
}

@test "a running service is taken in, and runs on when the watch stops" {
	define early 'ExecStart=/bin/sleep 999'
	systemctl start early
	before=$(systemctl show --property MainPID --value early)
	watch_it
	await recorded sleep
	systemctl stop rrctl-watch@early
	[[ $(systemctl show --property Result --value rrctl-watch@early) == success ]]
	no_ring_is_left
	[[ $pid == "$before" && $(systemctl show --property MainPID --value early) == "$pid" ]]
}

@test "a crash loop never pushes out its first export" {
	local max_bytes=$((4 << 20))

	define loop 'ExecStart=/bin/sh -c "sleep 1; kill -SEGV $$$$"' Restart=always
	watch_it --max-disk 4M --on-export "'sha256sum \$1 >>$PWD/shipped'"
	systemctl start loop
	await awk 'END { exit NR < 12 }' shipped
	systemctl stop loop rrctl-watch@loop

	head -n 1 shipped | sha256sum --check
	tail -n 1 shipped | sha256sum --check
	kept=("$exports"/*)
	((${#kept[@]} < $(wc -l <shipped) && $(cat "${kept[@]}" | wc -c) <= max_bytes))
	read -r _ file <shipped
	out=/dev/null replays loop-first info='.outcome.signal == 11'
}

# fails PROGRAM STATUS COMMAND: a service that has answers to 0 and 1, and fails at 7.
fails() {
	define_obedient "$1" "ExecStart=$3"
	watch_it --on failure
	systemctl start "$1"
	await recorded "$1"
	order 0
	order 1
	echo 7 >&"$orders"
	exported "$1.exit$2.*.$pid.rrctl"
	[[ $(systemctl show --property ExecMainStatus --value "$1") == "$2" ]]
	await no_ring_is_left
}

@test "--on failure catches a Go panic" {
	cat >panics.go <<-'EOF'
		package main

		import "fmt"

		func main() {
			for index, words := 0, []string{"zero", "one"}; ; {
				fmt.Scan(&index)
				fmt.Println(words[index], &index)
			}
		}
	EOF
	go_build panics.go
	fails panics 2 "$PWD/panics"
	replays go-panic says='panic: runtime error: index out of range \[7\]'
}

@test "--on failure catches a Python exception" {
	cat >raises.py <<-'EOF'
		import random
		while True:
		    print(["zero", "one"][int(input())], random.random(), flush=True)
	EOF
	fails python3 1 "/usr/bin/python3 $PWD/raises.py"
	replays python-exception says='IndexError: list index out of range'
}
