# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # the settings are rrctl-vm's
# What every boot of one kernel shares, kept in $image: the kernel, and the drivers that mount
# the host's files. Both are stored uncompressed, since an emulated CPU is slow to unpack them.

# image_extract_kernel BZIMAGE: prints the ELF file inside. The offsets are the boot protocol's.
image_extract_kernel() {
	local sectors offset length unpack

	sectors=$(od -An -tu1 -j $((0x1f1)) -N 1 "$1")
	read -r offset length < <(od -An -tu4 -j $((0x248)) -N 8 "$1")
	offset=$((offset + (sectors + 1) * 512))
	case $(od -An -tx1 -j "$offset" -N 2 "$1") in
	' fd 37') unpack=xz ;;
	' 28 b5') unpack=zstd ;;
	*) return 1 ;;
	esac
	# The last four bytes hold the unpacked size.
	dd if="$1" bs=1M iflag=skip_bytes,count_bytes skip="$offset" count=$((length - 4)) status=none |
		"$unpack" -dc
}

# image_copy_drivers ROOT DIR: numbers them in the order of loading.
image_copy_drivers() {
	local list file order=10

	list=$(modprobe -C /dev/null -d "$1/" -S "$release" --show-depends -a \
		virtio_pci virtio_console 9pnet_virtio 9p overlay) && mkdir "$2" || return
	while IFS= read -r file; do
		order=$((order + 1))
		xz -dcf "$file" >"$2/$order.ko" || return
	done < <(sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' <<<"$list" | awk '!seen[$0]++')
}

image_build() (
	local root=$1 partial

	mkdir -p "$cache/boot" && partial=$(mktemp -d "$cache/boot/.partial.XXXXXX") || return
	trap 'rm -rf "$partial"' EXIT
	image_copy_drivers "$root" "$partial/drivers" || return
	# QEMU starts an ELF kernel through its PVH entry point.
	if ! grep -qsx CONFIG_PVH=y "$root/boot/config-$release" ||
		! image_extract_kernel "$root/boot/vmlinuz-$release" >"$partial/kernel"; then
		cp "$root/boot/vmlinuz-$release" "$partial/kernel" || return
	fi
	chmod 755 "$partial"
	# Another run may have got there first.
	mv -T "$partial" "$image" 2>/dev/null || [[ -d $image ]]
)

# Sets $image.
image_prepare() {
	local root

	root=$(kernel_root "$release")
	# Debian has updated kernels without changing their release.
	image=$cache/boot/$release-$(stat -c %Y "$root/boot/vmlinuz-$release")
	[[ -d $image ]] || image_build "$root"
}
