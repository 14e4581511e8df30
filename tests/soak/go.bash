# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash

# go_build SOURCE: into the current folder, with no C compiler and no network.
go_build() {
	CGO_ENABLED=0 GOCACHE=$BATS_TEST_TMPDIR/cache GOPROXY=off go build "$1"
}
