#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# make install and uninstall. vm.bats boots an installed rrctl-vm.

load recordings

top=$BATS_TEST_DIRNAME/../..
name="a b's & 100% #1|é"

# works_in PREFIX: the commands, their companions and the library.
works_in() {
	local flags

	[[ $("$1/bin/rrctl-vm" --version) == "rrctl-vm $(<"$top/VERSION")" ]]
	run -0 "$1/bin/rrctl" replay crash.rrctl
	[[ $output == *identical* ]]
	run -1 "$1/bin/rrctl" reconstruct -o out absent
	[[ $output == *"cannot open absent"* ]]
	run -1 "$1/bin/rrctl" cut absent --target main -o out
	[[ $output == *"cannot open absent"* ]]

	# pkg-config escapes for the shell, byte by byte.
	flags=$(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags --libs rrctl)
	eval "gcc -o client \"\$BATS_TEST_DIRNAME/client.c\" $flags"
	[[ $(LD_LIBRARY_PATH=$1/lib ./client echo.rrctl) == $(about '"\(.command[0]) \(.epochs)"') ]]
}

@test "install: a prefix may have spaces and punctuation, and nothing lands outside it" {
	local prefix=$PWD/root/$name

	# What the tests are running must not be rebuilt, whatever flags it was built with.
	MAKEFLAGS='' make -s -C "$top" --assume-old=installable install PREFIX="$prefix"
	[[ $(ls -A root) == "$name" ]]
	works_in "$prefix"
	grep -F "ExecStart=\"${prefix//%/%%}/bin/rrctl\" watch" "$prefix"/lib/systemd/system/*
	cmp "$top/cli/completion.bash" "$prefix/share/bash-completion/completions/rrctl-vm"
}

@test "install: uninstall removes every file of ours, and no recording" {
	local prefix=$PWD/root/$name

	mkdir -p "$prefix/share/rrctl"
	cp crash.rrctl "$prefix/share/rrctl"
	MAKEFLAGS='' make -s -C "$top" --assume-old=installable install PREFIX="$prefix"
	MAKEFLAGS='' make -s -C "$top" MAKE='make --assume-old=installable' uninstall PREFIX="$prefix"
	[[ $(find root ! -type d) == "root/$name/share/rrctl/crash.rrctl" ]]
	[[ $(ls -A "$prefix/share/rrctl") == crash.rrctl && ! -e $prefix/lib/rrctl ]]
}
