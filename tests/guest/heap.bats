#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# bats file_tags=one-kernel
# record --heap-check. tests/host/heap.bats has what the allocator finds by itself.
# shellcheck disable=SC2154 # helpers.bash sets variables

load helpers

# is_found: rrctl has told of just the findings that the vandals have printed.
is_found() {
	diff <(sort "$out") <(sed -n 's/^rrctl record: \(heap-check: .*\), in process [0-9]*$/\1/p' log | sort)
	grep -qF "rrctl diagnose $file" log
}

# only_mark: for the host, that the vandal's finding is the only mark.
only_mark() {
	echo "info=[.marks[].label] == [\"$(<"$out")\"]"
}

# traced KIND: likewise, that diagnose names the line of the vandal's write.
traced() {
	local line

	line=$(grep -n 'the culprit' "$BATS_TEST_DIRNAME/../programs/vandal.cc")
	echo "diagnosis=first(.findings[] | select(.kind != \"spin\")) | .kind == \"$1\" and
		[.stacks[] | select(.role == \"access\").place.line] == [${line%%:*}]" | tr -d '\n'
}

@test "--heap-check finds damage at an exit, an exec and a free, and not again in a child" {
	local status=0

	# shellcheck disable=SC2016 # for that shell to expand
	record --heap-check -- sh -c '"$1"/alone-static >/dev/null; v=$1/vandal
		$v overflow 3000000 exec; $v use-after-free 40 fork; $v underflow 100 free' - "$programs" 2>log || status=$?
	((status == 7))
	is_found
	[ "$(grep -c 'does not apply to process .* statically' log)" = 1 ]
	replays_whole heap-tree output=any "$(traced heap-overflow)"
}

@test "--heap-check with --keep saves the evidence, in a program that has stopped allocating" {
	local status=0

	record --heap-check --epoch 20ms --keep 2epochs -- "$programs/vandal" thread 24 idle 2>log || status=$?
	((status == 7))
	is_found
	replays heap-kept output=any info='.first_epoch > 1' "$(only_mark)" "$(traced heap-overflow)"
}

# bats test_tags=slow
@test "--heap-check finds the damage of a program that sleeps until it is killed" {
	launch rrctl record --quiet -o "$file" --heap-check --epoch 100ms -- "$programs/vandal" new 10 pause 2>log
	await grep -q diagnose log
	kill "$pid"
	wait "$pid" || (($? == 143))
	is_found
	replays heap-sleeper "$(only_mark)" "$(traced heap-overflow)"
}

# bats test_tags=slow
@test "--heap-check finds nothing wherever an epoch cuts into the allocator" {
	record --heap-check --epoch 5ms --keep 3epochs --chaos -- "$programs/allocator" 1 300 2>log
	[ ! -s log ]
	replays heap-sound output=any info='.marks == [] and .first_epoch > 1' diagnosis='.findings == []'
}

# bats test_tags=slow
@test "--heap-check sees a loop that makes no call, and a finding fails --until-fail" {
	local status=0

	record --heap-check --timeout 1s -- "$programs/vandal" grown 5000 spin 2>log || status=$?
	((status == 124))
	is_found
	replays heap-spinner "$(only_mark)" "$(traced heap-overflow)"
	# shellcheck disable=SC2016 # for that shell to expand
	record --force --heap-check --until-fail=2 -- sh -c '"$1" use-after-free 64 churn; true' - "$programs/vandal" 2>log
	is_found
	replays heap-until "$(only_mark)" "$(traced use-after-free)"
}

# bats test_tags=slow
@test "--heap-check, installed, keeps LD_PRELOAD and names another allocator and a setuid program" {
	go_public /usr/bin/id
	mkdir -p bin lib/rrctl && mv rrctl bin && chmod 4755 id
	run -125 bin/rrctl record --heap-check -o none -- true
	[[ $output == *'needs librrctl-heap.so'* && ! -e none ]]
	cp "$RRCTL_BUILD/librrctl-heap.so" lib/rrctl
	run -0 as 1000 env LD_PRELOAD=libm.so.6 bin/rrctl record -q --heap-check -o file -- \
		sh -c 'printenv LD_PRELOAD; redis-server --version; ./id -u'
	[[ $output == *"libm.so.6:$PWD/lib/rrctl/librrctl-heap.so"* ]]
	[[ $output == *'another allocator, in '*libjemalloc* && $output == *setuid* ]]
	[[ $output != *statically* ]]
}
