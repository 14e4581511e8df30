#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Intel PT from real hardware, which is not ours to distribute. See docs/trace.md for its origin.

bats_require_minimum_version 1.5.0

samples=${RRCTL_PT_SAMPLES:-$BATS_TEST_DIRNAME/../../../shared/pt-samples}
packets=$RRCTL_BUILD/tests/tools/packets

setup() {
	[[ -d $samples ]] || skip "there are no samples; RRCTL_PT_SAMPLES names their folder"
	samples=$(realpath "$samples")
	cd "$BATS_TEST_TMPDIR" || return
}

# by_perf FILE: in the form of tests/tools/packets. perf shows addresses as they are compressed.
by_perf() {
	perf script -D -i "$1" 2>/dev/null | perl -ne '
		no warnings "portable";
		my ($offset, $head, $name, $value) = /^\.  (\w{8}):  (\w\w) [0-9a-f ]* ([A-Z][\w.]*) ?(\S*)/ or next;
		next if $name eq "PAD";
		$last = 0 if $name eq "PSB";
		$name =~ s/^MODE.*/MODE/;
		if ($name =~ /^(TIP|FUP)/ && $value =~ /^0x/) {
			my $form = hex($head) >> 5;
			$value = hex $value;
			$last = $form < 3 ? $last >> 16 * $form << 16 * $form | $value :
				$form == 3 && $value >> 47 ? 0xffff << 48 | $value : $value;
			$name .= sprintf " %#x", $last;
		}
		print "$offset $name", $name eq "TNT" ? " $value" : "", "\n"'
}

@test "samples: two CPUs' streams of a perf.data give perf's packets" {
	by_perf "$samples/quipper/perf.data.intel_pt-4.14" >expected
	(($(grep -c ' TNT ' expected) == 69516))
	cat <("$packets" "$samples/quipper/cpu0.pt") <("$packets" "$samples/quipper/cpu3.pt") | diff - expected
}

@test "samples: so does a stream of user mode" {
	"$packets" "$samples/keeper/traced_data.bin" perf.data >found
	(($(grep -c ' TIP 0x' found) == 1377))
	by_perf perf.data | diff found -
}

@test "samples: damage costs only the packets up to the next PSB" {
	"$packets" "$samples/quipper/cpu3.pt" >whole
	read -r second third < <(awk '$2 == "PSB" && NR > 1 { print $1 }' whole | xargs | cut -d' ' -f1,2)
	at=$(awk -v from="$second" '$1 "" > from "" && $2 == "TNT" { print $1; exit }' whole)
	install -m 600 "$samples/quipper/cpu3.pt" damaged
	printf '\002\377' | dd of=damaged bs=1 seek=$((16#$at)) conv=notrunc status=none
	"$packets" damaged | diff - <(sed "/^$at /,\$d" whole && echo "$at gap: it is damaged" && sed -n "/^$third /,\$p" whole)
}

@test "samples: a stream that begins between two PSBs is read from the next" {
	tail -c +$((0x3730 + 1)) "$samples/quipper/cpu3.pt" >slice
	run -0 "$packets" slice
	[[ ${lines[0]} == "00000000 gap: it begins without a PSB" && ${lines[1]} == "$(printf %08x 2856) PSB" ]]
	(($(grep -c gap <<<"$output") == 1))
}
