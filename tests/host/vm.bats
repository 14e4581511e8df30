#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# rrctl-vm itself. A boot takes seconds, so each one checks several things.
# shellcheck disable=SC2016,SC2154 # the guest expands these scripts; "run" sets $stderr

bats_require_minimum_version 1.5.0

setup() {
	vm=$RRCTL_BUILD/rrctl-vm
	top=$BATS_TEST_DIRNAME/../..
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	[[ -z ${public:-} ]] || rm -rf "$public"
}

# The host decides whether a boot has to be repeated, and rrctl-vm then says so first.
without_boot_notice() {
	LC_ALL=C sed '1,3{/^rrctl-vm: the kernel died on an int3 .*; booting once more$/d}'
}

@test "vm: --help and --version need no guest" {
	run -0 "$vm" --help
	[[ $output == usage:* ]]
	run -0 "$vm" --version
	[[ $output == "rrctl-vm $(<"$top/VERSION")" ]]
}

@test "vm: wrong usage is 2, and an unknown kernel 125" {
	run -2 "$vm" --frobnicate
	run -2 "$vm" --timeout 5
	run -2 "$vm" --memory lots
	run -2 "$vm" --cpus 0
	run -2 "$vm" -k
	run -125 "$vm" -k 2.6 -- true
	[[ $output == *"no kernel matches '2.6'"*hint:* ]]
}

@test "vm: streams are separate and binary-clean, even for a slow reader" {
	head -c 3000000 /dev/urandom >input
	{
		"$vm" -- sh -c 'tee /tmp/copy; head -c 70000 /tmp/copy >/dev/stderr; exit 42' \
			<input 2>errors || echo $? >status
	} | perl -e 'while (sysread STDIN, $_, 65536) { print; select undef, undef, undef, 0.05 }' >copy
	[[ $(<status) == 42 ]]
	cmp input copy
	without_boot_notice <errors | cmp - <(head -c 70000 input)
}

@test "vm: odd paths and arguments, the module, and where writes go" {
	local folder="a b,c'd\"é 記録"

	mkdir "$folder" "tmp, too"
	cd "$folder"
	TMPDIR="$BATS_TEST_TMPDIR/tmp, too" run -0 --separate-stderr "$vm" -k 6.12 -- sh -ec '
		printf "[%s]" "$@" >arguments
		touch ../outside
		test -f "$RRCTL_MODULE"
		uname -r | cut -d . -f 1,2
		stat -c "%G %a" /dev/rrctl
		stat -f -c %T /tmp
		command -v rrctl
		ls /sys/class/net
		sleep 1000 </dev/rrctl &' sh "it's" '' '$x *' </dev/null
	[[ $output == $'6.12\nrrctl 660\ntmpfs\n'"$RRCTL_BUILD"$'/rrctl\nlo' ]]
	[[ -z $(without_boot_notice <<<"$stderr") ]]
	[[ $(<arguments) == "[it's][][\$x *]" && -O arguments && ! -e ../outside ]]
	[[ -z $(ls -A "../tmp, too") ]]
}

@test "vm: --isolate shows only system folders and the current one, read-only" {
	mkdir inside
	echo hidden >outside
	echo visible >inside/file
	cd inside
	run -0 --separate-stderr "$vm" --isolate -- sh -c '
		cat file ../outside
		ls -d /home /root
		touch new || echo refused
		test -x "$(command -v rrctl)" && stat -c %G /dev/rrctl' </dev/null
	[[ $output == $'visible\nrefused\nrrctl' && ! -e new ]]
}

# bats test_tags=slow
@test "vm: with no command, a shell on a terminal" {
	run -0 env VM="$vm" script -qec 'stty rows 31 cols 97; "$VM" --no-module; echo "status $?"' \
		/dev/null <<<'echo "$(tty) is $(stty size)"; exit 9'
	[[ $output == *"/dev/pts/0 is 31 97"*"status 9"* ]]
}

@test "vm: a kernel warning is shown, and makes the status 125" {
	run -125 --separate-stderr "$vm" --no-module -- \
		sh -c 'echo "<4>WARNING: CPU: 0 PID: 1 at made/up.c:1" >/dev/kmsg; echo fine' </dev/null
	[[ $output == fine && $stderr == *"WARNING: CPU: 0 PID: 1 at made/up.c:1"* ]]
}

# bats test_tags=slow
@test "vm: a guest that dies, or outlasts --timeout, is 125" {
	run -125 "$vm" --no-module -- sh -c 'echo b >/proc/sysrq-trigger' </dev/null
	[[ $output == *"the guest died"* ]]
	run -125 "$vm" --no-module --timeout 500ms -- sleep 1000 </dev/null
	[[ $output == *"did not finish"* ]]
}

@test "vm: an interrupt reaches the command, and leaves nothing behind" {
	local pid status=0

	mkdir tmp
	mkfifo started
	TMPDIR=$PWD/tmp setsid env --default-signal "$vm" --no-module -- \
		perl -e '$SIG{INT} = sub { mkdir "finished"; exit }; $| = 1; print "\n"; sleep 1000' >started 3>&- &
	pid=$!
	read -r <started
	kill -INT -- "-$pid"
	wait "$pid" || status=$?
	[[ $status == 130 && -z $(ls -A tmp) && -d finished ]]
	run -1 pgrep -g "$pid"
}

# bats test_tags=slow
@test "vm: an interrupted command can finish behind a script, and after its reader has left" {
	local pid status=0

	cat >saver <<-'EOF'
		$SIG{TERM} = sub { print "saving\n"; sleep 5; print "saved\n" x 5000000; mkdir "finished"; exit };
		$| = 1;
		print "ready\n";
		sleep 1000;
	EOF
	mkfifo started
	"$vm" --no-module -- sh -c 'perl saver; exit' >started 2>&1 3>&- &
	pid=$!
	grep -qx ready started
	kill -TERM "$pid"
	wait "$pid" || status=$?
	[[ $status == 143 && -d finished ]]
}

# bats test_tags=slow
@test "vm: a cancelled search leaves no file, and a second signal ends a stubborn command" {
	local pid status=0 line

	mkfifo started
	"$vm" -- rrctl record --until-fail -o found.rrctl -- sh -c 'echo; exec sleep 1000' >started 3>&- &
	read -r <started
	kill -TERM $!
	wait $! || status=$?
	[[ $status == 143 && $(ls -A) == started ]]

	"$vm" --no-module -- sh -c 'trap "" TERM; echo >&2; sleep 1000' 2>started 3>&- &
	pid=$! status=0
	{
		while read -r line && [[ $line ]]; do :; done
		kill -TERM "$pid"
		read -r line
		SECONDS=0
		kill -TERM "$pid"
		wait "$pid" || status=$?
	} <started
	[[ $status == 143 && $line == *"waiting up to 30 s"* && $SECONDS -lt 29 ]]
}

# bats test_tags=slow
@test "vm: installed, it builds its own module and needs no root" {
	local cache=${XDG_CACHE_HOME:-$HOME/.cache}/rrctl user=() owner=$EUID

	# bats' own folders are closed to other users.
	public=$(mktemp -d)
	chmod 755 "$public"
	MAKEFLAGS='' make -s -C "$top" install DESTDIR="$public" PREFIX=/prefix
	[[ -f $public/prefix/lib/rrctl/librrctl-heap.so ]]
	mkdir -p "$public"/{work,cache/rrctl}
	if ((EUID == 0)); then
		owner=65534
		user=(setpriv --reuid "$owner" --regid "$owner" --clear-groups)
		chown "$owner" "$public"/{work,cache/rrctl}
	fi
	if [[ -d $cache/kernels ]]; then
		cp -al "$cache/kernels" "$public/cache/rrctl/" 2>/dev/null ||
			cp -a "$cache/kernels" "$public/cache/rrctl/"
	fi
	cd "$public/work"
	run -0 --separate-stderr "${user[@]}" env -u TMPDIR XDG_CACHE_HOME="$public/cache" \
		"$public/prefix/bin/rrctl-vm" -- sh -c 'command -v rrctl >file; echo "$RRCTL_MODULE"' </dev/null
	[[ $output == "$public"/cache/rrctl/modules/*/rrctl.ko ]]
	[[ $(<file) == "$public/prefix/bin/rrctl" && $(stat -c %u file) == "$owner" ]]
}
