# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # $cache is common.sh's, $top the caller's
# Builds the module from the sources under $top. kbuild writes its objects beside the sources, so
# it is given a copy of them.

# The guests and the tests have modules of their own, whose sources are laid out likewise.
module_file=rrctl.ko

# Prints a checksum and a name for each source file.
module_manifest() (
	shopt -s nullglob
	cd "$top" &&
		find Kbuild VERSION* kernel -type f \( -name '*.[chS]' -o ! -path 'kernel/*' \) -print0 |
		LC_ALL=C sort -z | xargs -0 sha256sum
)

# module_is_fresh DIR
module_is_fresh() {
	[[ -f $1/$module_file && -f $1/manifest && $(<"$1/manifest") == "$(module_manifest)" ]]
}

# kbuild passes paths through make and the shell unquoted.
module_path_suits_kbuild() {
	[[ $1 != *[[:space:]:\;,=%#\$\&\|\<\>\(\)\[\]\*\?\\\'\"\`]* ]]
}

# module_stage DIR: copies only what has changed, so that kbuild rebuilds no more than that.
module_stage() {
	local file

	while read -r _ file; do
		cmp -s "$top/$file" "$1/$file" || install -D -m 644 "$top/$file" "$1/$file" || return
	done < <(module_manifest)
	while IFS= read -r -d '' file; do
		[[ -e $top/kernel/$file ]] || rm "$1/kernel/$file"
	done < <(find "$1/kernel" -name '*.[chS]' -printf '%P\0')
}

# module_kbuild RELEASE DIR [MAKE-ARGUMENT...]: leaves $module_file in DIR.
module_kbuild() (
	local release=$1 out stage headers manifest jobs=()

	compgen -G "$top/kernel/*.c" >/dev/null ||
		die "cannot build the module: there are no sources in $top/kernel"
	headers=$(kernel_headers "$release") ||
		die "cannot build the module: kernel $release has no headers here" \
			"install linux-headers-$release"
	mkdir -p "$2" && out=$(realpath "$2") || return
	shift 2

	stage=$out/obj
	module_path_suits_kbuild "$stage" || stage=$cache/stage/$(sha256sum <<<"$out" | cut -c -16)
	module_path_suits_kbuild "$stage$headers" ||
		die "cannot build the module: kbuild cannot work in a path like '$cache'" \
			"set XDG_CACHE_HOME to a folder without spaces or punctuation in its path"

	exec 9>"$out/lock" && flock 9 && manifest=$(module_manifest) && module_stage "$stage" || return
	[[ ${MAKEFLAGS:-} == *jobserver* ]] || jobs=(-j "$(nproc)")
	# Messages should name the real sources. BTF is left out: it is slow and needs pahole.
	make --no-print-directory "${jobs[@]}" -C "$headers" M="$stage" \
		CONFIG_DEBUG_INFO_BTF_MODULES= "$@" modules 2>&1 | sed -u "s|$stage/||g" || return
	cp "$stage/$module_file" "$out/$module_file.new" && mv "$out/$module_file"{.new,} &&
		echo "$manifest" >"$out/manifest"
)

# module_build RELEASE DIR
module_build() {
	module_is_fresh "$2" || module_kbuild "$1" "$2"
}
