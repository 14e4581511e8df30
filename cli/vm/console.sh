# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # the guest's state is guest.sh's
# Judges a finished run by what its kernel printed.

console_trouble='^\[[ 0-9.]+\] (-+\[ cut here|WARNING:|(watchdog: )?BUG:|kernel BUG|Oops|UBSAN:'
console_trouble+='|general protection|Kernel panic|INFO: task .* blocked|(rcu: )?INFO: rcu.* stall'
console_trouble+='|int3:|unreferenced object)'

console_boot_lines=0

# Once a boot has worked, its messages would only distract from a later failure.
console_skip_boot() {
	console_boot_lines=$(wc -l <"$work/console")
}

# console_from LINE
console_from() {
	[[ ! -f $work/console ]] || tail -n "+$1" "$work/console" | tr -d '\r'
}

# On a loaded host, QEMU can let one CPU run a breakpoint that another has finished patching away.
console_shows_int3() {
	grep -qsE '^\[[ 0-9.]+\] (Oops: )?int3: ' "$work/console"
}

# Exits with 125 unless the guest finished and its kernel had no complaint.
console_judge() {
	local first

	first=$(grep -asnE -m 1 "$console_trouble" "$work/console" | cut -d : -f 1) || true
	if [[ -n $first ]]; then
		console_from $((first > 3 ? first - 3 : 1)) | sed -n 1,300p >&2
		die "kernel $release reported the trouble above${guest_failure:+, and $guest_failure}"
	fi
	[[ $guest_stage != 'done' || -n $guest_failure ]] || return 0

	console_from $((console_boot_lines + 1)) | tail -n 40 >&2
	if [[ -z $guest_failure ]]; then
		cat "$work/qemu.log" >&2
		die "the guest died before it had finished (it was $guest_stage)"
	fi
	die "$guest_failure"
}
