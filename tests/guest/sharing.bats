#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Memory that others write to, and code that changes.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load helpers

@test "a forked pair races on MAP_SHARED" {
	subject shared anonymous
	replays_whole shared-anonymous translate=yes
}

# bats test_tags=slow
@test "a forked pair races on a System V segment" {
	subject shared sysv
	replays_whole shared-sysv translate=yes
}

# bats test_tags=one-kernel
@test "processes die holding mutexes that they share" {
	subject futexes processes
	replays shared-futexes translate=yes
}

# bats test_tags=one-kernel
@test "a file is both mapped and written to, by the process and by its child" {
	subject shared written
	replays_whole shared-written translate=yes
}

# bats test_tags=one-kernel
@test "a process maps the same pages several times" {
	subject shared twice
	replays_whole shared-twice translate=yes
}

# bats test_tags=one-kernel
@test "stores that are protected afterwards, made past the page tables, or seen in a large file" {
	subject shared quietly
	replays_whole shared-quietly
}

# bats test_tags=one-kernel
@test "a tracer shares memory with its tracee" {
	subject shared traced
	replays_whole shared-traced info='.limits == []'
}

# bats test_tags=slow
@test "a terabyte that two processes share is emptied at once" {
	subject shared emptied
	replays shared-emptied info='.outcome.exit_status == 0'
}

# bats test_tags=slow
@test "a signal is pending while memory is first shared" {
	subject shared signalled
	replays_whole shared-signalled info='.limits == []'
}

# bats test_tags=slow
@test "a file is cut short under its mappings" {
	subject truncated
	replays_whole truncated translate=yes
}

# bats test_tags=slow
@test "two processes write to SQLite in WAL mode" {
	sqlite3 app.db 'pragma journal_mode = wal; create table t(writer, r)'
	for writer in 1 2; do
		for _ in {1..20}; do echo "insert into t values ($writer, random());"; done >"$writer.sql"
	done
	record -- sh -ec 'sql() { sqlite3 -bail -cmd ".timeout 100000" app.db "$@"; }
		sql <1.sql & sql <2.sql; wait $!
		sql "pragma integrity_check; select count(*) from t; select group_concat(writer), max(r) from t"'
	[[ $(<"$out") == $'ok\n40\n'* ]]
	replays_whole sqlite-wal translate=yes
}

# bats test_tags=one-kernel
@test "process_vm_writev from a recorded parent" {
	mkfifo requests replies
	subject poked both
	replays_whole poked-by-parent translate=yes
}

# bats test_tags=slow
@test "process_vm_writev from an unrecorded process" {
	mkfifo requests replies
	"$programs/poked" writer 3>&- &
	started+=($!)
	subject poked target
	wait $!
	replays_whole poked-by-stranger translate=yes
}

# bats test_tags=slow
@test "a vast shared file is given up on at once" {
	# Unlike /tmp, this file system cannot tell where its holes are.
	mkdir memory && mount -t ramfs ramfs memory
	(cd memory && record -- "$programs/shared" vast)
	umount memory
	replays vast info='.shortages > 0 and .outcome.exit_status == 0'
}

# bats test_tags=one-kernel
@test "code that is patched while it runs" {
	subject jit direct
	replays_whole jit translate=yes
}

# bats test_tags=slow
@test "code that is patched through a second mapping" {
	subject jit aliased
	replays_whole jit-aliased translate=yes
}

# bats test_tags=one-kernel
@test "a library is loaded, unloaded and overwritten by the program" {
	record -- "$programs/plugins"
	replays_whole plugins translate=yes
	# Now nothing is saved until every version but the last has gone.
	record --force --keep 1h -- "$programs/plugins"
	replays_whole plugins-kept
}
