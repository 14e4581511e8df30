# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # $cache is common.sh's, $kernel_series kernels.sh's
# Unpacks Debian packages into the cache. Needs no root and installs nothing.

# fetch_dependencies PACKAGE PATTERN: prints PACKAGE's direct dependencies that match.
fetch_dependencies() {
	LC_ALL=C apt-cache depends "$1" 2>/dev/null | sed -n 's/^ *Depends: //p' | grep -E "$2"
}

# fetch_unpack DIR PACKAGE...
fetch_unpack() {
	local dir=$1 deb
	shift

	# As root, apt would download as a user who cannot write to our cache.
	(cd "$dir" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@") || return
	for deb in "$dir"/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --no-same-owner -C "$dir" || return
		rm "$deb"
	done
}

# fetch_kernel SERIES: the kernel and headers that Debian's metapackage points to.
fetch_kernel() (
	local meta=linux-image-$1-amd64 image release headers support work

	# Debian's default series has no number in its metapackage's name.
	[[ $1 != "${kernel_series[0]}" ]] || meta=linux-image-amd64
	if ! image=$(fetch_dependencies "$meta" "^linux-image-$1\\."); then
		say "apt knows of no $1 kernel behind $meta"
		return 1
	fi
	release=${image#linux-image-}
	headers=linux-headers-$release
	mapfile -t support < <(fetch_dependencies "$headers" '^linux-(headers|kbuild)-')

	say "unpacking $image and its headers into $cache/kernels"
	mkdir -p "$cache/kernels" && work=$(mktemp -d "$cache/kernels/.partial.XXXXXX") || return
	trap 'rm -rf "$work"' EXIT
	fetch_unpack "$work" "$image" "$headers" "${support[@]}" || return

	# This Makefile includes the common one by its installed path.
	# shellcheck disable=SC2016 # for make to expand
	printf 'include $(abspath $(dir $(lastword $(MAKEFILE_LIST)))../%s/Makefile)\n' \
		"${headers%-amd64}-common" >"$work/usr/src/$headers/Makefile" || return
	rm -f "$work/lib/modules/$release"/{build,source}
	depmod -b "$work" "$release" && chmod 755 "$work" || return
	# Another run may have got there first.
	mv -T "$work" "$cache/kernels/$release" 2>/dev/null || kernel_root "$release" >/dev/null
)

fetch_missing_kernels() {
	local series

	for series in $(kernel_missing_series); do
		fetch_kernel "$series" || return
	done
}
