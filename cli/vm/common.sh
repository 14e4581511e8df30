# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Messages and the cache's location, for rrctl-vm and the build scripts.

# shellcheck disable=SC2034 # read by the files that are sourced with this one
cache=${XDG_CACHE_HOME:-${HOME:-}/.cache}/rrctl

# Debian leaves depmod and modprobe off an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '%s: %s\n' "${0##*/}" "$1" >&2
}

# die MESSAGE [HINT]
die() {
	say "$1"
	[[ -z ${2:-} ]] || printf 'hint: %s\n' "$2" >&2
	exit "${failure_status:-1}"
}
