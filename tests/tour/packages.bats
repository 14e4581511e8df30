#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The packages, on a disk with a fresh Debian 12, where each test goes on from the one before; and make install.
# shellcheck disable=SC2016,SC2154 # the scripts expand their own; "run" sets variables

bats_require_minimum_version 1.5.0
load ../harness/examples.sh

top=$BATS_TEST_DIRNAME/../..
work=$RRCTL_BUILD/soak-out/packages

setup() {
	mkdir -p "$work"
	cd "$work" || return
}

# on_disk SERIES LINE...: runs a script there, as root, under that kernel.
on_disk() {
	printf '%s\n' 'sudo() { "$@"; }' "${@:2}" >script
	run -0 rrctl-vm -k "$1" --no-module --memory 4G \
		--qemu -drive --qemu file=disk,format=raw,if=virtio,cache=unsafe -- \
		"$BATS_TEST_DIRNAME/enter" script </dev/null 3>&-
}

# Prints the lines with which the user alice uses all of it, and which show that bob cannot.
use_lines() {
	cat <<-'EOF'
		udevadm settle
		[[ $(stat -c '%U:%G %a' /dev/rrctl) == "root:rrctl 660" ]]
		[[ $(modinfo -n rrctl) == /lib/modules/$(uname -r)/updates/dkms/rrctl.ko* ]]
		runuser -l bob -c 'rrctl record -- true' && exit 1
		runuser -l alice -c 'bash -ex' <<-'END'
			rrctl record -fo date.rrctl -- date +%N >recorded
			rrctl replay date.rrctl | cmp - recorded
			bash -c 'while sleep 0.2; do date; done' >/dev/null &
			rrctl attach $!
			sleep 2
			rrctl export $! -fo loop.rrctl --last 1epochs
			rrctl detach $!
			kill $!
			rrctl replay -p bash loop.rrctl
		END
	EOF
}

@test "packages: they build, lintian has no errors, and a disk is made" {
	local releases

	MAKEFLAGS='' make -s -C "$top" deb
	read -ra releases < <(bash -c '. "$0/common.sh"; . "$0/kernels.sh"
		for series in "${kernel_series[@]}"; do kernel_require "$series"; done | xargs' "$top/cli/vm")
	rm -rf disk installed
	"$BATS_TEST_DIRNAME/make-disk" disk "$RRCTL_BUILD/deb" "${releases[@]}"
}

@test "packages: they install as the README says, and DKMS builds for both kernels" {
	on_disk 6.1 '[[ -e /srv/before ]] || { find / -xdev | sort >/tmp/before; mv /tmp/before /srv; }' \
		'cd /srv; USER=alice; sleep infinity & pid=$!' \
		"$(example README.md 'make deb' '/^make deb/d; s/PID/$pid/; s/EPOCH/$(rrctl checkpoint $pid)/')" \
		'rrctl detach $pid; kill $pid; rm crash.rrctl' \
		'[[ $(dkms status rrctl | grep -c ": installed$") == 2 ]]' \
		"$(use_lines)"
	touch installed
}

@test "packages: the other kernel, the guide's steps, the library, the manual and completion" {
	[[ -e installed ]]
	# That folder comes with systemd, which the disk lacks.
	on_disk 6.12 'cd /srv; mkdir -p /etc/modules-load.d' \
		"$(example docs/administration.md modules-load.d 's/linux-headers-amd64/linux-headers-$(uname -r)/')" \
		"$(use_lines)" \
		'apt install ./build/deb/librrctl{1,-dev}_*.deb' \
		'gcc -o /tmp/client client.c $(pkg-config --cflags --libs rrctl)' \
		'[[ $(/tmp/client ~alice/date.rrctl) == "date "* ]]' \
		'ls /usr/share/man/man{1/rrctl.1,1/rrctl-vm.1,3/librrctl.3,5/rrctl.5}.gz' \
		'. /usr/share/bash-completion/completions/rrctl; complete -p rrctl rrctl-vm' \
		'grep ExecStart=./usr/bin/rrctl /lib/systemd/system/rrctl-watch@.service'
}

@test "packages: purging leaves nothing" {
	[[ -e installed ]]
	# DKMS keeps its key, and apt and the shadow tools their records and backups.
	on_disk 6.12 'rm -r /etc/modules-load.d' \
		'apt purge --autoremove rrctl rrctl-dkms librrctl1 librrctl-dev' \
		'getent group rrctl && exit 1' \
		'modinfo rrctl && exit 1' \
		'grep -r rrctl /etc /lib/modules/*/modules.dep --exclude="*-" && exit 1' \
		'find / -xdev | sort | comm -13 /srv/before - >/tmp/new' \
		'grep -vE "^/(srv|tmp|home|var/(log|cache|lib/apt))/|^/var/lib/dkms/mok\.|-$|-old$" /tmp/new && exit 1' \
		true
	rm disk installed
}

@test "installed from a clone, which is then deleted, it records, replays and can be linked with" {
	local prefix="$BATS_TEST_TMPDIR/a prefix" flags

	cd "$BATS_TEST_TMPDIR"
	git -C "$top" rev-parse HEAD || skip "this is no git repository"
	git clone --quiet "file://$(realpath "$top")" "the clone"
	MAKEFLAGS='' make -s -C "the clone" -j"$(nproc)" install PREFIX="$prefix"
	[[ -z $(git -C "the clone" status --porcelain) ]]
	rm -rf "the clone"

	PATH=$prefix/bin:/usr/bin
	rrctl-vm -- rrctl record -o date.rrctl -- date +%N </dev/null >recorded 3>&-
	rrctl replay date.rrctl | cmp - recorded
	# pkg-config escapes for the shell.
	flags=$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs rrctl)
	eval "gcc -o client \"\$top/tests/host/client.c\" $flags"
	[[ $(LD_LIBRARY_PATH=$prefix/lib ./client date.rrctl) == "date "* ]]
}
