#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Every planted bug, with and without optimisation, and correct programs.
# shellcheck disable=SC2016,SC2154 # helpers.bash sets variables; scripts expand their own

load ../guest/helpers
load ../guest/diagnose

@test "diagnose: accesses beyond a block" {
	for level in '' -O0; do
		plant "bugs$level" heap-overflow overread_{memcpy,strlen} \
			overflow_{write,read,far,inlined,memcpy,strcpy,memset,sprintf,syscall,aligned}
		plant "bugs$level" heap-underflow underflow_{write,read}
		plant "bugs-new$level" heap-overflow overflow_array
		plant_late "bugs$level" heap-overflow old_overflow
	done
}

@test "diagnose: blocks that have been freed" {
	for level in '' -O0; do
		plant "bugs$level" use-after-free stale_{read,write,realloc,string,large,thread}
		plant "bugs$level" double-free double_free
		plant "bugs$level" invalid-free free_{inside,global}
		plant "bugs-new$level" use-after-free stale_{object,element}
		plant "bugs-new$level" double-free double_delete
		plant_late "bugs$level" use-after-free old_stale
	done
}

@test "diagnose: damage that --heap-check has marked" {
	for level in '' -O0; do
		plant_checked "bugs$level" heap-overflow aged_overflow
		plant_checked "bugs$level" use-after-free aged_stale
	done
	for bug in overflow_write/heap-overflow overflow_read/heap-overflow stale_write/use-after-free \
		underflow_write/heap-underflow double_free/double-free free_inside/invalid-free; do
		record --force --heap-check -- "$programs/bugs" "${bug%/*}" || true
		replays "checked-${bug%/*}" bug="bugs ${bug/\// }" diagnosis='[.findings[].kind] - ["crash"] | length == 1'
	done
	record --force --heap-check -- perl -e '$seen{$_ % 999} .= $_ for 1 .. 20000'
	replays checked-sound diagnosis='.findings == [] and .allocations > 1000'
}

@test "diagnose: crashes" {
	for level in '' -O0; do
		plant "bugs$level" smashed-stack smash_{return,canary}
		plant "bugs$level" null-pointer null_{result,field,call}
		plant "bugs$level" wild-pointer wild_field
		plant "bugs$level" crash divide short_file
		record --force -- "$programs/bugs$level" recurse || true
		replays "bugs$level-recurse" diagnosis='.findings[0] | .kind == "stack-overflow" and .stacks[0].frames[9].function == "recurse"'
	done
}

@test "diagnose: hangs" {
	for level in '' -O0; do
		plant "bugs$level" deadlock deadlock join_cycle rwlock_cycle abandoned relock
		plant "bugs$level" spin spin spin_past
	done
}

# is_asleep: both threads of $pid are in a futex call.
is_asleep() {
	[[ $(cut -d ' ' -f 1 "/proc/$pid"/task/*/syscall | xargs) == "202 202" ]]
}

@test "diagnose: a live process that was attached to once it had hung" {
	launch "$programs/bugs" join_cycle
	await is_asleep
	attach
	run -4 rrctl diagnose --live "$pid"
	[[ $output == "deadlock in join_cycle"*"was taken before the recording began"* ]]
}

@test "diagnose: stripped and static programs" {
	strip -o stripped "$programs/bugs"
	objcopy --remove-section .note.gnu.build-id stripped
	record --force -- ./stripped overflow_strcpy
	replays stripped diagnosis='.findings[0] | .kind == "heap-overflow" and .block_size == 64 and .place.module == "stripped"'
	gcc -O2 -g -static -pthread -D_GNU_SOURCE -o static "$BATS_TEST_DIRNAME/../programs/bugs.c"
	record --force -- ./static overflow_strcpy
	replays static bug='bugs overflow_strcpy heap-overflow'
	is_sound static ./static sound
}

@test "diagnose: correct programs" {
	seq 20000 | shuf >numbers
	is_sound subject "$programs/bugs" sound
	is_sound sort sort --parallel=2 numbers
	is_sound grep grep -cE '^(12|34)+[5-9]$' numbers
	is_sound sed sed -n 's/\(.\)\1\1/<&>/p' numbers
	is_sound ls ls -lR /usr/include/linux
	is_sound tar tar -cf archive -C /usr/include linux/netfilter
	is_sound xz xz -T2 -1 -kv numbers
	is_sound pbzip2 pbzip2 -p2 -k numbers
	is_sound jq jq -s 'map(tostring) | sort | group_by(.[0:1]) | map(length)' numbers
	is_sound git git diff --no-index --stat numbers numbers
	is_sound curl curl -s "file://$PWD/numbers"
	is_sound bash bash -c 'for ((i = 0; i < 500; i++)); do a[i]=${x:=y}$i; done; echo "${a[*]}"'
	is_sound perl perl -ne '$seen{$_ % 1000} .= $_; END { print scalar keys %seen }' numbers
	is_sound python python3 -c 'import json, re; print(len(re.split(",", json.dumps([*range(9999)]))))'
	is_sound sqlite sqlite3 :memory: 'create table t (n text)' '.import numbers t' \
		'create index i on t (n)' 'select count(*) from t where n like "%12%"'
}

@test "diagnose: correct programs, from mid-run" {
	seq 20000 | shuf >numbers
	for script in 'perl -ne $seen{$_%999}.=$_;delete($seen{$_%777});END{print(scalar(%seen))}' \
		'jq -s map(tostring)|sort|length'; do
		read -ra words <<<"$script"
		record --force --epoch 20ms --keep 5epochs -- "${words[@]}" numbers
		replays "late-${words[0]}" output=any diagnosis='.findings == [] and .caveats[0] == "mid-run"'
	done
}

@test "diagnose: a server under load, from mid-run" {
	launch redis-server --port 0 --unixsocket socket --save ''
	await redis-cli -s socket ping
	redis-benchmark -s socket -n 500 -r 500 -t set,lpush -q
	attach
	redis-benchmark -s socket -n 500 -r 500 -t set,get,lpush,lpop,sadd -q
	redis-cli -s socket flushall
	export_ring
	replays sound-redis output=any diagnosis='.findings == [] and .allocations > 1000'
}
