#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The branch counter of AMD's Zen.
# shellcheck disable=SC2030,SC2031,SC2154 # helpers.bash and "run" set variables

load helpers

@test "Zen's counter is used despite its long skid" {
	plug skid=9000
	races spin 1 replay='.counted_preemptions > 0'
	replay_here_says '.by_counter > 0 and .counter_setbacks == 0'
}

@test "Zen's counter is rejected while SpecLockMap is on" {
	plug speculates=1
	[[ $(diagnosis counter) == "limited: "*SpecLockMap* ]]
	serve
	attach
	[[ $(state .counter) == false ]]
}
