# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # helpers.bash sets variables
# What the tests of rollback share.

# begin [OPTIONS]: the subject "undoable", with all that it holds, at the start of $epoch.
begin() {
	service=$programs/undoable serve
	order prepare
	attach --epoch 1h --keep 50epochs "$@"
	order ping
	mark
}

mark() {
	epoch=$(rrctl checkpoint "$pid")
}

go_back() {
	rrctl rollback "$pid" --to "$epoch" --allow-irreversible "$@"
}

# What the kernel shows of the process, but for the recorder's own mappings and what cannot return.
portrait() {
	cd "/proc/$pid" || return
	cat comm task/*/comm
	readlink cwd exe
	echo task/* fd/*
	grep -hE '^(Umask|Sig(Blk|Ign|Cgt)|VmLck)' task/*/status
	awk '/^[0-9a-f]+-/ { skip = /rrctl \(deleted/; if (!skip) print $1, $2, $3, $6 }
		/^VmFlags/ && !skip { gsub(/ (ac|sd|nr)/, ""); print }' smaps
}
