# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154,SC2034 # the settings are rrctl-vm's
# One run's initramfs, $work/initramfs. Its /job becomes the guest's /run/rrctl-vm.

job_in_guest=/run/rrctl-vm

# job_quote WORD...: for the guest's shell, which is not bash.
job_quote() {
	local word

	for word; do
		printf " '%s'" "${word//\'/\'\\\'\'}"
	done
}

# job_set NAME VALUE
job_set() {
	local quoted

	quoted=$(job_quote "$2")
	printf '%s=%s\n' "$1" "${quoted# }"
}

# Sets $folder, the folder to share, and $system_folders, all else that --isolate shows.
job_choose_folders() {
	local name

	folder=$(pwd -P) || return
	case $folder/ in
	/dev/shm/*) ;;
	// | /run/ | /proc/* | /sys/* | /dev/*)
		die "cannot share $folder with the guest, which needs its own" "start from another folder"
		;;
	esac
	system_folders=()
	((isolate)) || return 0
	for name in usr etc bin sbin lib lib32 lib64; do
		if [[ -L /$name ]]; then
			cp -P "/$name" "$work/root/links/" || return
		elif [[ -d /$name ]]; then
			system_folders+=("$name")
		fi
	done
}

# Sets $terminal. With no CMD, the guest runs a shell, on a terminal if we are on one.
job_choose_command() {
	local rows columns

	terminal=0
	if ((${#command[@]})); then
		return 0
	elif [[ -t 0 && -t 1 ]]; then
		terminal=1
		read -r rows columns < <(stty size)
		command=(SHELL=/bin/sh script -qec
			"stty rows $rows cols $columns; PS1='rrctl-vm:\\w# ' SHELL=/bin/bash exec bash --norc"
			/dev/null)
	else
		command=(bash)
	fi
}

job_write_settings() {
	local guest_bin=$bin guest_module=$module drivers

	drivers=$(kernel_root "$release")/lib/modules/$release
	if ((isolate)); then
		# Their own folders will be out of sight.
		guest_bin=$job_in_guest/bin guest_module=${module:+$job_in_guest/rrctl.ko}
		mkdir "$work/root/job/bin" || return
		[[ ! -e $bin/rrctl ]] || cp "$bin/rrctl" "$work/root/job/bin/" || return
		[[ -z $module ]] || cp "$module" "$work/root/job/" || return
	fi
	job_set folder "$folder"
	job_set system_folders "${system_folders[*]}"
	job_set module "$guest_module"
	job_set drivers "$drivers"
	job_set token "$token"
	echo "with_needed_paths() { \"\$1\"$(job_quote "$folder" "$top" "$bin" "$cache"); }"
	echo "run_command() { /usr/bin/env -i$(job_quote "PATH=$guest_bin:/usr/sbin:/usr/bin" \
		HOME=/run/home USER=root LANG=C.UTF-8 "TERM=${TERM:-dumb}" \
		${module:+"RRCTL_MODULE=$guest_module"} "${command[@]}"); }"
}

# Also sets $token, which ends each of the guest's streams, and is its word that all went well.
job_prepare() {
	local root=$work/root

	token=$(</proc/sys/kernel/random/uuid)
	mkdir -p "$root"/{job,links,proc} && job_choose_folders && job_choose_command &&
		job_write_settings >"$root/job/settings" &&
		install -m 755 "$top/cli/vm/guest/init" "$root/" &&
		install -m 755 "$top/cli/vm/guest/supervise" "$(command -v busybox)" "$root/job/" &&
		cp -r "$image/drivers" "$root/" &&
		{ [[ -z $stale_int3 ]] || cp "$stale_int3" "$root/drivers/0.ko"; } && chmod -R a+rX "$root" &&
		(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs"
}
